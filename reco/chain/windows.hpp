#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "reco/data/hits.hpp"
#include "reco/detector/setup.hpp"
#include "reco/settings.hpp"

namespace fles {

/// A window's rows in a time-ordered table of hits.
struct WindowRows {
  std::int64_t window;
  std::size_t begin, end;  ///< With the halo.
  std::size_t core_begin, core_end;

  [[nodiscard]] std::size_t size() const { return end - begin; }
};

/// For a valid setup and valid settings.
[[nodiscard]] WindowGrid choose_windows(const Setup& setup, const Settings& settings);

/// The windows of `range` that have a hit in their core. Empty time costs nothing.
[[nodiscard]] std::vector<WindowRows> occupied_windows(const Hits& ordered, const WindowGrid& grid, TimeRange range);

}  // namespace fles
