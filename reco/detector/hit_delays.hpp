#pragma once

#include <algorithm>

#include "reco/data/units.hpp"
#include "reco/detector/setup.hpp"

namespace fles {

/// How far in time a collision's hits may lie from it; ns.
struct HitDelays {
  double error;   ///< Either way, on the worst clock.
  double flight;  ///< Of a slow proton through the whole detector.

  [[nodiscard]] static HitDelays of(const Setup& setup) {
    constexpr double kSigmas = 3.5;
    constexpr double kSlowestBeta = 0.1;
    double largest_dt = 0;
    for (const Station& station : setup.stations) {
      if (!station.masked) largest_dt = std::max(largest_dt, station.largest_dt());
    }
    return {kSigmas * largest_dt, (setup.stations.back().z - setup.target.position[2]) / (kSlowestBeta * kLightSpeed)};
  }
};

}  // namespace fles
