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
  Sources overdue;
  std::int64_t foremost_ns = kStartOfTime;
  for (Id source = 0; source < sources_.size(); ++source) {
    if (const std::int64_t ns = slicer_.announced_until_ns(source); ns != kEndOfTime)
      foremost_ns = std::max(foremost_ns, ns);
  }

  bool any_left = false;
  for (Id source = 0; source < sources_.size(); ++source) {
    if (is_overdue(source, foremost_ns, now)) {
      overdue.insert(source);
    } else {
      any_left |= sources_[source].present;
    }
  }
  slicer_.excuse(any_left ? std::move(overdue) : Sources());
}

bool Intake::is_overdue(Id source, std::int64_t foremost_ns, double now) {
  Source& state = sources_[source];
  if (!state.present) {
    return slicer_.excused().contains(source) || now - state.behind_since >= plan_.timing.source_s;
  }
  // A replay waits for a source that lives, however slow: the result must not depend on that.
  if (!plan_.backlog_hits) return false;
  const std::int64_t own_ns = slicer_.announced_until_ns(source);
  // Build nodes take turns, so one is late only if the slices wait for it while others get their timeslices.
  const bool held_up = std::exchange(state.holds_up, own_ns <= slicer_.complete_until_ns());
  const bool is_not_missed = !held_up || !state.holds_up || foremost_ns == state.behind_ns;
  const bool keeps_up = own_ns >= state.behind_ns || (plan_.division == Division::kTimeslices && is_not_missed);
  if (keeps_up) {
    state.behind_since = now;
    state.behind_ns = std::max(state.behind_ns, foremost_ns);
  }
  return now - state.behind_since >= plan_.timing.source_s;
}

void Intake::abandon() {
  abandoned_ = true;
  Sources all;
  for (Id source = 0; source < sources_.size(); ++source) all.insert(source);
  slicer_.excuse(std::move(all));
}

void Intake::give_orders(bool hungry, double now, std::vector<Order>& orders) {
  const bool has_cut = std::exchange(cut_until_ns_, slicer_.cut_until_ns()) != slicer_.cut_until_ns();
  const bool releases = !released_.empty() && (!plan_.backlog_hits || now >= release_at_);
  const bool has_news = releases || (has_cut && !plan_.backlog_hits);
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
  if (!releases) return;
  released_.clear();
  release_at_ = now + plan_.timing.release_s;
}

}  // namespace fles::scheduler
