#pragma once

#include <algorithm>
#include <cmath>

#include "reco/data/units.hpp"
#include "reco/detector/layout.hpp"
#include "reco/detector/setup.hpp"

namespace fles {

/// How far in time a collision's hits may lie from it; ns.
struct HitDelays {
  static constexpr double kSigmas = 3.5;
  static constexpr double kSlowestInTracker = 0.1;  ///< In units of the speed of light.
  static constexpr double kSlowestBehind = 0.2;     ///< A slower particle does not get through the tracker.

  double error;   ///< Either way, on the worst clock.
  double flight;  ///< Of a slow proton through the whole detector.

  /// Of the tracker alone.
  [[nodiscard]] static HitDelays of(const Setup& setup) {
    double largest_dt = 0;
    for (const Station& station : setup.stations) {
      if (!station.masked) largest_dt = std::max(largest_dt, station.largest_dt());
    }
    double largest_offset = 0;
    for (const Alignment& row : setup.alignment) largest_offset = std::max(largest_offset, std::abs(row.time_offset));
    return {kSigmas * largest_dt + largest_offset, flight_to(setup, setup.stations.back().z, kSlowestInTracker)};
  }

  [[nodiscard]] static HitDelays of_all(const Setup& setup) {
    HitDelays all = of(setup);
    for (const DownstreamLayer& layer : setup.downstream.layers) {
      if (layer.masked) continue;
      all.error = std::max(all.error, kSigmas * layer.largest_dt());
      all.flight = std::max(all.flight, flight_to(setup, layer.z, kSlowestBehind));
    }
    return all;
  }

 private:
  static double flight_to(const Setup& setup, double z, double beta) {
    return (z - start_z_of(setup)) / (beta * kLightSpeed);
  }
};

}  // namespace fles
