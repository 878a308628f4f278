#include "reco/tracking/chain/windows.hpp"

#include <tbb/blocked_range.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "reco/detector/hit_delays.hpp"

namespace fles {
namespace {

std::vector<std::int64_t> occupied_cores(HitTimes times, const WindowGrid& grid) {
  constexpr std::int64_t kRowsPerTask = 1 << 19;
  std::vector<std::vector<std::int64_t>> parts(times.count / kRowsPerTask + 1);
  tbb::parallel_for(std::int64_t{0}, std::ssize(parts), [&](std::int64_t part) {
    const HitTimes own{times.ns, std::min(times.count, (part + 1) * kRowsPerTask)};
    for (std::int64_t row = part * kRowsPerTask; row < own.count;) {
      const std::int64_t window = parts[part].emplace_back(grid.window_at(own.ns[row]));
      row = own.next_from(row, grid.core(window).end_ns);
    }
  });
  std::vector<std::int64_t> windows;
  for (const std::vector<std::int64_t>& part : parts) windows.insert(windows.end(), part.begin(), part.end());
  windows.erase(std::unique(windows.begin(), windows.end()), windows.end());
  return windows;
}

}  // namespace

WindowGrid choose_windows(const Setup& setup, const Settings& settings) {
  constexpr std::uint64_t kMarginsPerWindow = 12;
  // The margin holds all of a track, whose hits may be both early and late.
  const HitDelays delays = HitDelays::of(setup);
  const auto margin = static_cast<std::int64_t>(std::ceil(2 * delays.error + delays.flight));
  const auto natural = static_cast<std::int64_t>(std::bit_ceil(kMarginsPerWindow * static_cast<std::uint64_t>(margin)));
  WindowGrid grid{settings.window_ns > 0 ? settings.window_ns : natural, margin};
  if (!setup.downstream.layers.empty()) {
    const HitDelays all = HitDelays::of_all(setup);
    grid.tail_ns = static_cast<std::int64_t>(std::ceil(all.error + all.flight - delays.error));
  }
  grid.halo_ns += grid.reach_ns() + grid.tail_ns;
  return grid;
}

std::vector<WindowRows> windows_between(std::span<const Border> borders) {
  std::vector<WindowRows> windows;
  const auto row = [](std::int64_t number) { return static_cast<std::size_t>(number); };
  // No hit lies between the borders around empty cores, so those drop out here too.
  for (std::size_t b = 1; b < borders.size(); ++b) {
    const Border& first = borders[b - 1];
    const Border& second = borders[b];
    if (first.row == second.row) continue;
    windows.push_back({first.window,
                       {first.ns, second.ns},
                       row(first.margin_begin),
                       row(second.margin_end),
                       row(first.row),
                       row(second.row),
                       second.last_ns});
  }
  return windows;
}

// A GPU waits for this, and each search misses the cache, so all threads help.
SliceRows lay_out_slice(const Hits& ordered, const WindowGrid& grid, TimeRange range) {
  const HitTimes times{ordered.time_ns.data(), std::ssize(ordered.time_ns)};
  const std::int64_t begin = times.first_from(range.begin_ns);
  const std::int64_t end = times.first_from(range.end_ns);
  const std::vector<std::int64_t> occupied = occupied_cores({times.ns + begin, end - begin}, grid);
  std::vector<std::int64_t> later_windows;
  for (const std::int64_t window : occupied) {
    if (later_windows.empty() || later_windows.back() != window) later_windows.push_back(window);
    later_windows.push_back(window + 1);
  }
  std::vector<Border> borders(later_windows.size());
  constexpr std::size_t kBordersPerTask = 16;
  tbb::parallel_for(tbb::blocked_range<std::size_t>(0, borders.size(), kBordersPerTask), [&](const auto& share) {
    for (std::size_t b = share.begin(); b < share.end(); ++b)
      borders[b] = Border::before(later_windows[b], times, grid);
  });
  return {windows_between(borders), occupied.size(), static_cast<std::size_t>(begin), static_cast<std::size_t>(end)};
}

}  // namespace fles
