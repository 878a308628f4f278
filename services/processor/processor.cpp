#include "services/processor/processor.hpp"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "io/slices/rows.hpp"
#include "services/runtime/ticker.hpp"

namespace fles::farm {
namespace {

using Ranges = std::vector<TimeRange>;

/// The rows that lie in any of the ranges or within `margin_ns` of it, in the order of sorted_by_time().
template <class Table>
Table cut_out(const Table& rows, Ranges ranges, std::int64_t margin_ns = 0) {
  std::ranges::sort(ranges, {}, &TimeRange::begin_ns);
  Table kept;
  std::size_t end = 0;
  for (const TimeRange range : ranges) {
    const std::size_t begin = std::max(end, io::first_row_from(rows, range.begin_ns - margin_ns));
    end = std::max(begin, io::first_row_from(rows, range.end_ns + margin_ns));
    kept.append(rows, begin, end);
  }
  return sorted_by_time(kept);
}

Ranges flagged_ranges(const Tracks& tracks, const WindowGrid& windows) {
  Ranges ranges;
  for (const auto [window] : tracks.flagged) ranges.push_back(windows.with_halo(windows.core(window)));
  return ranges;
}

Ranges selected_ranges(const Events& events) {
  Ranges ranges;
  for (const Event& event : events.events) {
    if (event.selected()) ranges.push_back(event.hit_times);
  }
  return ranges;
}

/// The hits with these ids, in order of time and id. A standard hash set would take a good part of the tracking's time.
Hits hits_named(const Column<std::uint64_t>& ids, const Hits& hits) {
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  const int bits = static_cast<int>(std::bit_width(ids.size())) + 2;
  std::vector<std::uint32_t> slots(std::size_t{1} << bits);  // An index into `ids` plus one, or zero.
  const auto slot_of = [&](std::uint64_t id) -> std::uint32_t& {
    std::size_t slot = (id * kGoldenRatio) >> (64 - bits);
    while (slots[slot] != 0 && ids[slots[slot] - 1] != id) slot = (slot + 1) & (slots.size() - 1);
    return slots[slot];
  };
  for (std::size_t index = 0; index < ids.size(); ++index) slot_of(ids[index]) = static_cast<std::uint32_t>(index + 1);

  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < hits.size(); ++row) {
    if (slot_of(hits.id[row]) != 0) rows.push_back(row);
  }
  Hits named;
  named.resize(rows.size());
  Hits::for_each_column(
      [&](auto& to, const auto& from) {
        std::ranges::transform(rows, to.begin(), [&](auto row) { return from[row]; });
      },
      named, hits);
  return sorted_by_time(named);
}

}  // namespace

Processor::Processor(const Setup& setup, const Menu& menu, const Settings& settings, const Resources& resources)
    : setup_(setup),
      resources_(resources),
      reconstructor_(setup, settings, resources),
      selector_(setup, menu, settings, resources),
      keep_(menu.keep) {
  if (!setup.downstream.layers.empty()) identifier_.emplace(setup, menu, settings, resources);
}

std::size_t Processor::preferred_hits() const {
  // A GPU would take gigabytes at once. But it waits for its input, and shorter slices let reading, moving and tracking
  // overlap.
  constexpr std::size_t kHitsPerThread = 1 << 18;
  constexpr int kLeastThreads = 16;
  return std::min(reconstructor_.preferred_hits(), kHitsPerThread * std::max(reconstructor_.threads(), kLeastThreads));
}

void Processor::track(const Hits& hits, TimeRange core, SliceOutput& output) {
  output.core = core;
  const Stopwatch watch;
  reconstructor_.run(hits, core, output.tracks);
  output.tracking_seconds = watch.seconds();
  // A result counts the hits of all detectors, and a worker checks that count before it selects.
  if (identifier_) output.tracks.hits = io::first_row_from(hits, core.end_ns) - io::first_row_from(hits, core.begin_ns);
}

void Processor::identify(const Hits& hits, SliceOutput& output) {
  const Stopwatch watch;
  Identities& identities = output.identities ? *output.identities : output.identities.emplace();
  identifier_.value().run(hits, output.core, output.tracks, identities);
  output.identification_seconds = watch.seconds();

  // A result counts the crowded windows of all detectors as one.
  Column<FlaggedWindow>& flagged = output.tracks.flagged;
  for (const std::int64_t window : identities.flagged_windows) flagged.push_back({window});
  std::ranges::sort(flagged, {}, &FlaggedWindow::window);
  flagged.erase(std::unique(flagged.begin(), flagged.end()), flagged.end());
  identities.flagged_windows.clear();
}

void Processor::select(const Hits& hits, SliceOutput& output, const Inspector& inspect) {
  if (identifier_) identify(hits, output);
  const Stopwatch watch;
  if (output.identities) {
    selector_.run(output.tracks, *output.identities, output.events);
  } else {
    selector_.run(output.tracks, {}, output.events);
  }
  output.selection_seconds = watch.seconds();
  output.decays_found = output.events.decays.size();
  output.selected_hits = cut_out(hits, selected_ranges(output.events));
  output.flagged_hits = cut_out(hits, flagged_ranges(output.tracks, reconstructor_.windows()));
  if (inspect) inspect(output);
  if (keep_ == Keep::kAll) return;
  if (output.identities) return keep_selected(output.tracks, *output.identities, output.events);
  keep_selected(output.tracks, output.events);
}

void Processor::track(const Digis& digis, TimeRange core, Hits& hits, SliceOutput& output) {
  DigiOutput& found = output.from_digis.emplace();
  const Stopwatch watch;
  found.counts = finder_.value().run(digis, reconstructor_.windows().with_halo(core), core, hits);
  found.seconds = watch.seconds();
  track(hits, core, output);
}

void Processor::select(const Digis& digis, const Hits& hits, SliceOutput& output, const Inspector& inspect) {
  select(hits, output, inspect);
  DigiOutput& found = output.from_digis.value();
  const std::int64_t halo_ns = finder_.value().halo_ns();
  found.track_hits = hits_named(output.tracks.hit_ids, hits);
  found.flagged_digis = cut_out(digis, flagged_ranges(output.tracks, reconstructor_.windows()), halo_ns);
  found.selected_digis = cut_out(digis, selected_ranges(output.events), halo_ns);
}

}  // namespace fles::farm
