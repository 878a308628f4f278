#include "scheduler/intake.hpp"

#include <algorithm>
#include <utility>

namespace fles::scheduler {

Intake::Intake(const Plan& plan, Slicer& slicer, const Ledger& ledger, double now)
    : plan_(plan), slicer_(slicer), ledger_(ledger), sources_(plan.sources, {.behind_since = now}) {}

void Intake::joined(Id source, double now) {
  sources_.at(source) = {.present = true, .behind_since = now, .repeat_at = now};
  check(now);
}

void Intake::lost(Id source, double now) {
  if (std::exchange(sources_.at(source).present, false)) sources_[source].behind_since = now;
}

void Intake::release(const Stretch& settled) {
  const TimeRange range = unneeded_in(settled);
  if (range.begin_ns >= range.end_ns) return;
  if (!released_.empty() && range.contains(released_.back().begin_ns)) released_.pop_back();
  released_.push_back(range);
}

TimeRange Intake::unneeded_in(const Stretch& settled) const {
  return {settled.span.begin_ns + (settled.first == 0 ? 0 : plan_.margin_ns()),
          settled.span.end_ns - plan_.margin_ns()};
}

void Intake::check(double now) {
  if (abandoned_) return;
  SourceMask overdue = 0;
  bool any_left = false;
  for (Id source = 0; source < sources_.size(); ++source) {
    if (is_overdue(source, now)) {
      overdue |= bit_of(source);
    } else {
      any_left |= sources_[source].present;
    }
  }
  slicer_.excuse(any_left ? overdue : 0);
}

bool Intake::is_overdue(Id source, double now) {
  Source& state = sources_[source];
  if (!state.present) {
    return (slicer_.excused() & bit_of(source)) != 0 || now - state.behind_since >= plan_.timing.source_s;
  }
  // A replay waits for a source that lives, however slow: the result must not depend on that.
  if (!plan_.backlog_hits) return false;
  if (slicer_.announced_until_ns(source) >= state.behind_ns) {
    state.behind_since = now;
    for (Id other = 0; other < sources_.size(); ++other) {
      const std::int64_t until_ns = slicer_.announced_until_ns(other);
      if (until_ns != kEndOfTime) state.behind_ns = std::max(state.behind_ns, until_ns);
    }
  }
  return now - state.behind_since >= plan_.timing.source_s;
}

void Intake::abandon() {
  abandoned_ = true;
  slicer_.excuse(~SourceMask{0});
}

void Intake::give_orders(bool hungry, double now, std::vector<Order>& orders) {
  const bool has_cut = std::exchange(cut_until_ns_, slicer_.cut_until_ns()) != slicer_.cut_until_ns();
  const bool has_news = !released_.empty() || (has_cut && !plan_.backlog_hits);
  const std::int64_t complete_ns = slicer_.complete_until_ns();
  for (Id id = 0; id < sources_.size(); ++id) {
    Source& source = sources_[id];
    const std::int64_t announced_ns = slicer_.announced_until_ns(id);
    // The source that holds up the next slice reads on in any case: one window may exceed the read-ahead.
    const bool holds_up = hungry && !plan_.backlog_hits && announced_ns == complete_ns && complete_ns != kEndOfTime;
    const std::int64_t needed_ns = announced_ns + (holds_up ? 1 : 0);
    const bool again = now >= source.repeat_at;
    if (!source.present || !(again || has_news || (holds_up && needed_ns > source.needed_until_ns))) continue;

    source.needed_until_ns = needed_ns;
    ReadOrder order{id, announced_ns, needed_ns, cut_until_ns_, released_, again};
    if (again) {
      source.repeat_at = now + plan_.timing.repeat_s;
      order.unneeded.clear();
      for (const Stretch& settled : ledger_.stretches()) order.unneeded.push_back(unneeded_in(settled));
      std::erase_if(order.unneeded, [](TimeRange range) { return range.begin_ns >= range.end_ns; });
    }
    orders.emplace_back(std::move(order));
  }
  released_.clear();
}

}  // namespace fles::scheduler
