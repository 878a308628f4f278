#pragma once

#include "calib/geometry.hpp"
#include "calib/recording.hpp"

namespace fles::calib {

/// By how much each station's clock is ahead of the others, in ns, from coincidences of hits and without tracks. It is
/// zero for a station that tracks can reach with widened errors.
[[nodiscard]] std::vector<double> station_clocks(const Recording& recording, const Geometry& geometry);

}  // namespace fles::calib
