#include "reco/tracking/chain/windows.hpp"

#include <tbb/blocked_range.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "reco/detector/hit_delays.hpp"

namespace fles {
namespace {

using Times = std::span<const std::int64_t>;

std::size_t first_row_from(Times times, std::int64_t ns) {
  return static_cast<std::size_t>(std::ranges::lower_bound(times, ns) - times.begin());
}

/// The same for an answer that is known to be `row` or a little later. It gallops, and so stays in nearby memory.
std::size_t next_row_from(Times times, std::size_t row, std::int64_t ns) {
  std::size_t stride = 8;
  for (; row + stride < times.size() && times[row + stride] < ns; stride *= 2) row += stride;
  return row + first_row_from(times.subspan(row, std::min(stride, times.size() - row)), ns);
}

std::vector<std::int64_t> occupied_cores(Times times, const WindowGrid& grid) {
  constexpr std::size_t kRowsPerTask = 1 << 19;
  std::vector<std::vector<std::int64_t>> parts(times.size() / kRowsPerTask + 1);
  tbb::parallel_for(std::size_t{0}, parts.size(), [&](std::size_t part) {
    const Times own = times.first(std::min(times.size(), (part + 1) * kRowsPerTask));
    for (std::size_t row = part * kRowsPerTask; row < own.size();) {
      const std::int64_t window = parts[part].emplace_back(grid.window_at(own[row]));
      row = next_row_from(own, row, grid.core(window).end_ns);
    }
  });
  std::vector<std::int64_t> windows;
  for (const std::vector<std::int64_t>& part : parts) windows.insert(windows.end(), part.begin(), part.end());
  windows.erase(std::unique(windows.begin(), windows.end()), windows.end());
  return windows;
}

/// Where one window ends and the next begins.
struct Border {
  std::int64_t window;  ///< The later one.
  std::int64_t ns = 0;
  std::size_t margin_begin = 0, row = 0, margin_end = 0;

  void find(Times times, const WindowGrid& grid) {
    ns = first_border(times, grid, window);
    margin_begin = first_row_from(times, ns - grid.margin_ns());
    row = next_row_from(times, margin_begin, ns);
    margin_end = next_row_from(times, row, ns + grid.margin_ns());
  }
};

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

std::int64_t first_border(Times times, const WindowGrid& grid, std::int64_t window) {
  const std::int64_t nominal = grid.core(window).begin_ns;
  const std::int64_t last = nominal + grid.reach_ns();
  std::int64_t border = nominal;
  std::int64_t longest = 0;
  std::int64_t from = nominal - grid.reach_ns();
  for (std::size_t row = first_row_from(times, from); last - from > longest;) {
    // No longer pause lies between hits that are within the longest one of `from`.
    row = next_row_from(times, row, from + longest + 1);
    if (row > 0 && times[row - 1] > from) {
      from = times[row - 1];
    } else {
      const std::int64_t to = row < times.size() ? std::min(times[row], last) : last;
      longest = to - from;
      // Rounded up, as the hit that starts the pause must stay before the border.
      border = from + (longest + 1) / 2;
      from = to;
    }
  }
  return border;
}

// A GPU waits for this, and each search misses the cache, so all threads help.
SliceRows lay_out_slice(const Hits& ordered, const WindowGrid& grid, TimeRange range) {
  const Times times(ordered.time_ns.data(), ordered.size());
  SliceRows slice{{}, 0, first_row_from(times, range.begin_ns), first_row_from(times, range.end_ns)};
  const std::vector<std::int64_t> occupied =
      occupied_cores(times.first(slice.core_end).subspan(slice.core_begin), grid);
  slice.occupied_cores = occupied.size();
  std::vector<Border> borders;
  for (const std::int64_t window : occupied) {
    if (borders.empty() || borders.back().window != window) borders.push_back({window});
    borders.push_back({window + 1});
  }

  constexpr std::size_t kBordersPerTask = 16;
  tbb::parallel_for(tbb::blocked_range<std::size_t>(0, borders.size(), kBordersPerTask), [&](const auto& share) {
    for (std::size_t b = share.begin(); b < share.end(); ++b) borders[b].find(times, grid);
  });

  // No hit lies between the borders around empty cores, so those drop out here too.
  for (std::size_t b = 1; b < borders.size(); ++b) {
    const Border& first = borders[b - 1];
    const Border& second = borders[b];
    if (first.row == second.row) continue;
    slice.windows.push_back(
        {first.window, {first.ns, second.ns}, first.margin_begin, second.margin_end, first.row, second.row});
  }
  return slice;
}

}  // namespace fles
