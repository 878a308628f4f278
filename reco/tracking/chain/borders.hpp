#pragma once

#include <cstdint>

#include "reco/data/time.hpp"
#include "reco/math/search.hpp"

namespace fles {

/// The whole nanoseconds of the tracker's hits, in order.
struct HitTimes {
  const std::int64_t* ns;
  std::int64_t count;

  [[nodiscard]] FLES_INLINE std::int64_t first_from(std::int64_t from_ns) const {
    return first_row_not(std::int64_t{0}, count, [&](std::int64_t row) { return ns[row] < from_ns; });
  }

  /// The same for an answer that is `begin` or a little later.
  [[nodiscard]] FLES_INLINE std::int64_t next_from(std::int64_t begin, std::int64_t from_ns) const {
    return gallop_forward(begin, count, [&](std::int64_t row) { return ns[row] < from_ns; });
  }
};

/// The first nanosecond that `window` owns: the middle of the longest pause in `times` within reach of the start of its
/// core. The ends of the reach count as hits, and of equal pauses the first is taken. So a window whose core has no hit
/// owns none.
[[nodiscard]] FLES_INLINE std::int64_t first_border(HitTimes times, const WindowGrid& grid, std::int64_t window) {
  const std::int64_t nominal = grid.core(window).begin_ns;
  const std::int64_t last = nominal + grid.reach_ns();
  std::int64_t border = nominal;
  std::int64_t longest = 0;
  std::int64_t from = nominal - grid.reach_ns();
  for (std::int64_t row = times.first_from(from); last - from > longest;) {
    // No longer pause lies between hits that are within the longest one of `from`.
    row = times.next_from(row, from + longest + 1);
    if (row > 0 && times.ns[row - 1] > from) {
      from = times.ns[row - 1];
    } else {
      const std::int64_t to = row < times.count ? smaller(times.ns[row], last) : last;
      longest = to - from;
      // Rounded up, as the hit that starts the pause must stay before the border.
      border = from + (longest + 1) / 2;
      from = to;
    }
  }
  return border;
}

/// Where one window ends and the next begins.
struct Border {
  std::int64_t window;  ///< The later one.
  std::int64_t ns;
  std::int64_t margin_begin, row, margin_end;
  std::int64_t last_ns;   ///< Of the last hit before `margin_end`.
  std::int64_t core_row;  ///< The first hit in or behind the later window's core.

  [[nodiscard]] FLES_INLINE static Border before(std::int64_t window, HitTimes times, const WindowGrid& grid) {
    const std::int64_t ns = first_border(times, grid, window);
    const std::int64_t begin = times.first_from(ns - grid.margin_ns());
    const std::int64_t row = times.next_from(begin, ns);
    const std::int64_t end = times.next_from(row, ns + grid.margin_ns());
    return {window, ns, begin, row, end, end > 0 ? times.ns[end - 1] : 0, times.first_from(grid.core(window).begin_ns)};
  }
};

/// For each of some consecutive windows.
struct FindBorders {
  HitTimes times;
  WindowGrid grid;
  std::int64_t first_window;
  Border* borders;

  FLES_INLINE void operator()(int i) const { borders[i] = Border::before(first_window + i, times, grid); }
};

}  // namespace fles
