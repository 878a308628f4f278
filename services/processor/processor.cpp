#include "services/processor/processor.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "services/transport/ticker.hpp"

namespace fles::farm {
namespace {

/// The hits that lie in any of the ranges, in order of time and id.
Hits cut_out(const Hits& hits, std::vector<TimeRange> ranges) {
  const auto first_row_from = [&](std::int64_t ns) {
    return static_cast<std::size_t>(std::ranges::lower_bound(hits.time_ns, ns) - hits.time_ns.begin());
  };
  std::ranges::sort(ranges, {}, &TimeRange::begin_ns);
  Hits kept;
  std::size_t end = 0;
  for (const TimeRange range : ranges) {
    const std::size_t begin = std::max(end, first_row_from(range.begin_ns));
    end = std::max(begin, first_row_from(range.end_ns));
    kept.append(hits, begin, end);
  }
  return sorted_by_time(kept);
}

}  // namespace

Processor::Processor(const Setup& setup, const Menu& menu, const Settings& settings, const Resources& resources)
    : reconstructor_(setup, settings, resources), selector_(setup, menu, settings, resources), keep_(menu.keep) {}

void Processor::track(const Hits& hits, TimeRange core, proto::SliceOutput& output) {
  output.core = core;
  const Stopwatch watch;
  reconstructor_.run(hits, core, output.tracks);
  output.tracking_seconds = watch.seconds();

  const WindowGrid& windows = reconstructor_.windows();
  std::vector<TimeRange> ranges;
  for (const auto [window] : output.tracks.flagged) ranges.push_back(windows.with_halo(windows.core(window)));
  output.flagged_hits = cut_out(hits, std::move(ranges));
}

void Processor::select(const Hits& hits, proto::SliceOutput& output) {
  const Stopwatch watch;
  selector_.run(output.tracks, {}, output.events);
  output.selection_seconds = watch.seconds();
  output.decays_found = output.events.decays.size();

  std::vector<TimeRange> ranges;
  for (const Event& event : output.events.events) {
    if (event.selected()) ranges.push_back(event.hit_times);
  }
  output.selected_hits = cut_out(hits, std::move(ranges));
  if (keep_ == Keep::kSelected) keep_selected(output.tracks, output.events);
}

}  // namespace fles::farm
