#include "scheduler/skipped_time.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace fles::scheduler {

using Effect = Loss::Effect;

void SkippedTime::add(Id source, const Loss& loss) {
  if (std::optional<Loss> rest = loss.within({judged_until_ns_, kEndOfTime}))
    pending_.emplace_back(source, std::move(*rest));
}

std::vector<Loss> SkippedTime::judge_until(std::int64_t until_ns, std::span<const std::int64_t> announced_ns) {
  const TimeRange range{judged_until_ns_, std::min(until_ns, kMaxTimeNs)};
  if (range.begin_ns >= range.end_ns) return {};
  std::set<std::int64_t> changes{range.end_ns};
  const auto note = [&](std::int64_t ns) {
    if (ns > range.begin_ns && ns < range.end_ns) changes.insert(ns);
  };
  std::ranges::for_each(announced_ns, note);
  for (const auto& [source, loss] : pending_) {
    note(loss.time.begin_ns);
    note(loss.time.end_ns);
  }
  std::vector<Loss> losses;
  for (const std::int64_t ns : changes) judge({std::exchange(judged_until_ns_, ns), ns}, announced_ns, losses);
  std::erase_if(pending_, [&](const auto& item) { return item.second.time.end_ns <= range.end_ns; });
  return losses;
}

void SkippedTime::judge(TimeRange time, std::span<const std::int64_t> announced_ns, std::vector<Loss>& losses) {
  std::map<Id, Loss> by_source;
  for (const auto& [source, loss] : pending_) {
    const std::optional<Loss> part = loss.within(time);
    if (!part) continue;
    Loss& known = by_source.try_emplace(source, *part).first->second;
    if (part->effect > known.effect) known = *part;
  }
  const auto present = static_cast<std::size_t>(
      std::ranges::count_if(announced_ns, [&](std::int64_t ns) { return ns > time.begin_ns; }));
  std::optional<Loss> whole;
  if (by_source.size() >= present) {
    // The timeslice may have been that of a build node that is gone.
    if (plan_.division == Division::kTimeslices && present < announced_ns.size())
      whole = {time, Effect::kMissing, kSourceMissing};
    std::uint64_t amount = 0;
    for (const auto& [source, loss] : by_source) {
      if (!whole || loss.effect > whole->effect) whole = loss;
      amount += loss.amount;
    }
    if (whole) losses.emplace_back(*whole).amount = amount;
  } else if (plan_.division == Division::kLinks) {
    for (const auto& [source, loss] : by_source) book_links(source, loss, losses);
  }
  if (plan_.division == Division::kTimeslices) book_edge(time.begin_ns, whole, losses);
}

void SkippedTime::book_links(Id source, const Loss& loss, std::vector<Loss>& losses) const {
  const std::vector<std::uint16_t>& links = plan_.links.at(source);
  const std::string reason = loss.effect == Effect::kNotOffered ? "components_missing" : loss.reason;
  for (const std::uint16_t link : links)
    losses.push_back({loss.time, Effect::kIncomplete, reason, link, loss.amount / links.size()});
}

/// Build nodes leave the overlaps to each other, so the windows beside an absent timeslice lack a part of their halo.
void SkippedTime::book_edge(std::int64_t ns, const std::optional<Loss>& whole, std::vector<Loss>& losses) {
  const std::optional<Effect> before = std::exchange(last_effect_, whole ? std::optional(whole->effect) : std::nullopt);
  const WindowGrid& grid = plan_.grid;
  TimeRange edge{};
  if (whole && !before) edge = {grid.core(grid.window_at(ns - plan_.halo_ns())).begin_ns, grid.start_from(ns)};
  if (!whole && before == Effect::kMissing) edge = {ns, grid.start_from(ns + plan_.halo_ns())};
  if (edge.begin_ns < edge.end_ns) losses.push_back({edge, Effect::kIncomplete, "neighbour_missing"});
}

}  // namespace fles::scheduler
