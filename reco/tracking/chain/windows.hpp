#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "reco/data/hits.hpp"
#include "reco/detector/setup.hpp"
#include "reco/settings.hpp"

namespace fles {

/// A window's rows in a time-ordered table of hits.
struct WindowRows {
  std::int64_t window;
  TimeRange own;           ///< From its first border to its second.
  std::size_t begin, end;  ///< With the margins.
  std::size_t own_begin, own_end;

  [[nodiscard]] std::size_t size() const { return end - begin; }
};

/// The windows of a slice.
struct SliceRows {
  std::vector<WindowRows> windows;  ///< Those that own a hit. Their own rows follow each other without a gap.
  std::size_t occupied_cores;
  std::size_t core_begin, core_end;
};

/// For a valid setup and valid settings.
[[nodiscard]] WindowGrid choose_windows(const Setup& setup, const Settings& settings);

/// The first nanosecond that `window` owns: the middle of the longest pause in `times`, which are in order, within
/// reach of the start of its core. The ends of the reach count as hits, and of equal pauses the first is taken. So a
/// window whose core has no hit owns none.
[[nodiscard]] std::int64_t first_border(std::span<const std::int64_t> times, const WindowGrid& grid,
                                        std::int64_t window);

/// The windows whose cores make up `range`. Empty time costs nothing.
[[nodiscard]] SliceRows lay_out_slice(const Hits& ordered, const WindowGrid& grid, TimeRange range);

}  // namespace fles
