#pragma once

#include <array>
#include <cstdint>

#include "reco/data/time.hpp"
#include "reco/exec/group.hpp"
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

struct Pause {
  std::int64_t from_ns, length_ns;

  /// Rounded up, as the hit that starts the pause must stay before it.
  [[nodiscard]] FLES_INLINE std::int64_t middle_ns() const { return from_ns + (length_ns + 1) / 2; }
};

/// The first of the longest pauses that start at `from`, or at a hit before `until`. None lasts beyond `last`.
[[nodiscard]] FLES_INLINE Pause longest_pause(HitTimes times, std::int64_t from, std::int64_t until,
                                              std::int64_t last) {
  Pause longest{from, 0};
  for (std::int64_t row = times.first_from(from); from < until && last - from > longest.length_ns;) {
    // No longer pause lies between hits that are within the longest one of `from`.
    row = times.next_from(row, from + longest.length_ns + 1);
    if (row > 0 && times.ns[row - 1] > from) {
      from = times.ns[row - 1];
    } else {
      const std::int64_t to = row < times.count ? smaller(times.ns[row], last) : last;
      longest = {from, to - from};
      from = to;
    }
  }
  return longest;
}

/// The first nanosecond that `window` owns: the middle of the longest pause in `times` within reach of the start of its
/// core. The ends of the reach count as hits, and of equal pauses the first is taken. So a window whose core has no hit
/// owns none.
[[nodiscard]] FLES_INLINE std::int64_t first_border(HitTimes times, const WindowGrid& grid, std::int64_t window) {
  const std::int64_t nominal = grid.core(window).begin_ns;
  return longest_pause(times, nominal - grid.reach_ns(), nominal + grid.reach_ns(), nominal + grid.reach_ns())
      .middle_ns();
}

/// Where one window ends and the next begins.
struct Border {
  std::int64_t window;  ///< The later one.
  std::int64_t ns;
  std::int64_t margin_begin, row, margin_end;
  std::int64_t last_ns;   ///< Of the last hit before `margin_end`.
  std::int64_t core_row;  ///< The first hit in or behind the later window's core.

  [[nodiscard]] FLES_INLINE static Border before(std::int64_t window, HitTimes times, const WindowGrid& grid) {
    return at(first_border(times, grid, window), window, times, grid);
  }

  [[nodiscard]] FLES_INLINE static Border at(std::int64_t ns, std::int64_t window, HitTimes times,
                                             const WindowGrid& grid) {
    const std::int64_t begin = times.first_from(ns - grid.margin_ns());
    const std::int64_t row = times.next_from(begin, ns);
    const std::int64_t end = times.next_from(row, ns + grid.margin_ns());
    return {window, ns, begin, row, end, end > 0 ? times.ns[end - 1] : 0, times.first_from(grid.core(window).begin_ns)};
  }
};

/// For each of some consecutive windows.
struct FindBorders {
  static constexpr int kGroupThreads = 32;
  using Shared = std::array<Pause, kGroupThreads>;
  HitTimes times;
  WindowGrid grid;
  std::int64_t first_window;
  Border* borders;

  /// Each thread takes a part of the reach. The start of a part is no hit, but only shortens a pause of an earlier
  /// part.
  template <class L, class Threads>
  FLES_INLINE void operator()(L /*lanes*/, Group<Threads> group, Shared& pauses, int i) const {
    const std::int64_t first = grid.core(first_window + i).begin_ns - grid.reach_ns();
    const auto start_of = [&](int part) { return first + 2 * grid.reach_ns() * part / Threads::kSize; };
    group.for_each(Threads::kSize, [&](int part) {
      pauses[part] = longest_pause(times, start_of(part), start_of(part + 1), start_of(Threads::kSize));
    });
    group.once([&] {
      Pause longest = pauses[0];
      for (int part = 1; part < Threads::kSize; ++part) {
        if (pauses[part].length_ns > longest.length_ns) longest = pauses[part];
      }
      borders[i] = Border::at(longest.middle_ns(), first_window + i, times, grid);
    });
  }
};

}  // namespace fles
