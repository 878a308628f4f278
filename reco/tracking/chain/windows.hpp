#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "reco/data/hits.hpp"
#include "reco/detector/setup.hpp"
#include "reco/settings.hpp"
#include "reco/tracking/chain/borders.hpp"

namespace fles {

/// A window's rows in a time-ordered table of hits.
struct WindowRows {
  std::int64_t window;
  TimeRange own;           ///< From its first border to its second.
  std::size_t begin, end;  ///< With the margins.
  std::size_t own_begin, own_end;
  std::int64_t last_ns;  ///< Of the last row.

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

/// Those of the windows between borders in order that own a hit.
[[nodiscard]] std::vector<WindowRows> windows_between(std::span<const Border> borders);

/// The windows whose cores make up `range`. Empty time costs nothing.
[[nodiscard]] SliceRows lay_out_slice(const Hits& ordered, const WindowGrid& grid, TimeRange range);

}  // namespace fles
