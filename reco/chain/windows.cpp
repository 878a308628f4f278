#include "reco/chain/windows.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "reco/data/units.hpp"

namespace fles {

WindowGrid choose_windows(const Setup& setup, const Settings& settings) {
  // The halo holds all of a track: its hits may be early and late by their errors, and it may be a slow proton.
  constexpr double kSigmas = 3.5;
  constexpr double kSlowestBeta = 0.1;
  constexpr std::uint64_t kHalosPerWindow = 12;
  double largest_dt = 0;
  for (const Station& station : setup.stations) {
    if (!station.masked) largest_dt = std::max(largest_dt, station.largest_dt());
  }
  const double flight = (setup.stations.back().z - setup.target.position[2]) / (kSlowestBeta * kLightSpeed);
  const auto halo = static_cast<std::int64_t>(std::ceil(2 * kSigmas * largest_dt + flight));
  const auto natural = static_cast<std::int64_t>(std::bit_ceil(kHalosPerWindow * static_cast<std::uint64_t>(halo)));
  return {settings.window_ns > 0 ? settings.window_ns : natural, halo};
}

std::vector<WindowRows> occupied_windows(const Hits& ordered, const WindowGrid& grid, TimeRange range) {
  const auto first_row_from = [&](std::int64_t ns) {
    return static_cast<std::size_t>(std::lower_bound(ordered.time_ns.begin(), ordered.time_ns.end(), ns) -
                                    ordered.time_ns.begin());
  };
  std::vector<WindowRows> windows;
  const std::size_t last = first_row_from(range.end_ns);
  for (std::size_t row = first_row_from(range.begin_ns); row < last; row = windows.back().core_end) {
    const std::int64_t window = grid.window_at(ordered.time_ns[row]);
    const TimeRange core = grid.core(window);
    const TimeRange all = grid.with_halo(core);
    windows.push_back(
        {window, first_row_from(all.begin_ns), first_row_from(all.end_ns), row, first_row_from(core.end_ns)});
  }
  return windows;
}

}  // namespace fles
