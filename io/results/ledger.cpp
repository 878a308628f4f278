#include "io/results/ledger.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <tuple>
#include <utility>

namespace fles::io {
namespace {

using Effect = Loss::Effect;

std::uint64_t duration_of(TimeRange time) {
  return static_cast<std::uint64_t>(time.end_ns) - static_cast<std::uint64_t>(time.begin_ns);
}

/// The loss that decides comes first.
struct ByPrecedence {
  bool operator()(const Loss* a, const Loss* b) const {
    return std::tie(b->effect, a->reason, a) < std::tie(a->effect, b->reason, b);
  }
};
using ActiveLosses = std::set<const Loss*, ByPrecedence>;

LedgerPart part_of(const LedgerEntry& entry, TimeRange time, const ActiveLosses& active) {
  const Loss* const worst = active.empty() ? nullptr : *active.begin();
  if (worst != nullptr && worst->effect == Effect::kNotOffered) return {time, Outcome::kIdle};
  if (entry.outcome != Outcome::kDone)
    return {time, entry.outcome, worst != nullptr && worst->is_skipped() ? worst->reason : entry.reason};
  if (worst == nullptr) return {time, Outcome::kDone};
  if (worst->effect != Effect::kIncomplete) return {time, Outcome::kLost, worst->reason};
  std::set<std::uint32_t> links;

  for (const Loss* const loss : active) {
    if (loss->link != kNoLink) links.insert(static_cast<std::uint32_t>(loss->link));
  }
  return {time, Outcome::kIncomplete, worst->reason, {links.begin(), links.end()}};
}

}  // namespace

std::string_view name_of(Outcome outcome) {
  constexpr std::array kNames{"done", "dropped", "failed", "incomplete", "lost", "idle"};
  return kNames.at(static_cast<std::size_t>(outcome));
}

std::vector<LedgerPart> parts_of(const LedgerEntry& entry, std::int64_t begin_ns) {
  const TimeRange span{begin_ns, entry.core.end_ns};
  const Loss without_source{span, Effect::kIncomplete, kSourceMissing};
  // Each loss stands at its start and at its end.
  std::multimap<std::int64_t, const Loss*> edges;
  const auto add = [&](const Loss& loss) {
    const std::optional<Loss> own = loss.effect == Effect::kCount ? std::nullopt : loss.within(span);
    if (own) edges.insert({{own->time.begin_ns, &loss}, {own->time.end_ns, &loss}});
  };
  std::ranges::for_each(entry.losses, add);
  if (!entry.missing_sources.empty()) add(without_source);

  std::vector<LedgerPart> parts;
  ActiveLosses active;
  auto edge = edges.begin();
  for (std::int64_t ns = span.begin_ns; ns < span.end_ns;) {
    for (; edge != edges.end() && edge->first == ns; ++edge) {
      if (active.erase(edge->second) == 0) active.insert(edge->second);
    }
    LedgerPart part = part_of(entry, {ns, edge == edges.end() ? span.end_ns : edge->first}, active);
    ns = part.time.end_ns;
    if (part.outcome == Outcome::kIdle) continue;
    const auto fate_of = [](const LedgerPart& each) { return std::tie(each.outcome, each.reason, each.links); };
    if (!parts.empty() && parts.back().time.end_ns == part.time.begin_ns && fate_of(parts.back()) == fate_of(part)) {
      parts.back().time.end_ns = ns;
    } else {
      parts.push_back(std::move(part));
    }
  }
  return parts;
}

LedgerEntry entry_of(const SliceOutput& slice) {
  return {.core = slice.core,
          .rows = slice.rows,
          .losses = slice.losses,
          .rows_not_live = slice.rows_not_live,
          .rows_skipped = slice.rows_skipped};
}

/// An event belongs to its window, even if its time lies just beside the core.
std::vector<std::uint8_t> liveness_of(const Events& events, const WindowGrid& windows,
                                      const std::vector<LedgerRow>& rows) {
  std::vector<std::uint8_t> live;
  for (const Event& event : events.events) {
    const TimeRange core = windows.core(event.window);
    const std::int64_t ns = std::clamp(event.time_ns, core.begin_ns, core.end_ns - 1);
    const auto row =
        std::ranges::upper_bound(rows, ns, {}, [](const LedgerRow& each) { return each.part.time.end_ns; });
    live.push_back(row != rows.end() && row->part.time.contains(ns) && row->part.outcome == Outcome::kDone ? 1 : 0);
  }
  return live;
}

void BeamAccount::add(const LedgerEntry& entry, const std::vector<LedgerPart>& parts) {
  for (const LedgerPart& part : parts) {
    const std::uint64_t ns = duration_of(part.time);
    if (part.outcome == Outcome::kDone) {
      live_ns += ns;
      continue;
    }
    (part.outcome == Outcome::kIncomplete ? incomplete_ns : dead_ns) += ns;
    lost_ns_by_reason[part.reason] += ns;
    for (const std::uint32_t link : part.links) incomplete_ns_by_link[link] += ns;
  }
  const auto rows_but = [&](std::uint64_t others) {
    return static_cast<double>(entry.rows - std::min(others, entry.rows));
  };
  if (entry.outcome == Outcome::kDone && entry.missing_sources.empty()) rows_live += rows_but(entry.rows_not_live);
  rows_offered += rows_but(entry.rows_skipped);
  for (const Loss& loss : entry.losses) {
    if (loss.effect == Effect::kCount) {
      counts[loss.reason] += loss.amount;
    } else {
      rows_offered += static_cast<double>(loss.amount);
    }
  }
}

double BeamAccount::live_fraction() const {
  const std::uint64_t lost_ns = dead_ns + incomplete_ns;
  return lost_ns == 0 ? 1 : static_cast<double>(live_ns) / static_cast<double>(live_ns + lost_ns);
}

double BeamAccount::live_beam_fraction() const {
  return rows_offered == 0 ? live_fraction() : rows_live / rows_offered;
}

std::vector<LedgerRow> LedgerTotals::enter(const LedgerEntry& entry, const SelectionCounts* counts) {
  const auto [slice, since_ns] =
      entry.place.value_or(LedgerEntry::Place{slices(), last_slice ? end_ns : entry.core.begin_ns});
  std::vector<LedgerPart> parts = parts_of(entry, since_ns);
  end_ns = entry.core.end_ns;
  beam.add(entry, parts);
  if (std::exchange(last_slice, slice) != slice) {
    retried += entry.attempts > 1 ? 1 : 0;
    if (entry.outcome == Outcome::kDone) {
      ++done;
      incomplete += entry.missing_sources.empty() ? 0 : 1;
    } else {
      ++(entry.outcome == Outcome::kDropped ? dropped : failed);
    }
  }

  std::vector<LedgerRow> rows;
  std::uint64_t data_rows = entry.rows;
  for (LedgerPart& part : parts) {
    const TimeRange idle{last_row_ns.value_or(part.time.begin_ns), part.time.begin_ns};
    if (idle.begin_ns < idle.end_ns) rows.push_back({slice, {idle, Outcome::kIdle, kNoInput}, 0, entry});
    last_row_ns = part.time.end_ns;
    rows.push_back({slice, std::move(part), std::exchange(data_rows, 0), entry, std::exchange(counts, nullptr)});
  }
  return rows;
}

}  // namespace fles::io
