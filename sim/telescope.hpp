#pragma once

#include "reco/detector/setup.hpp"

namespace fles::sim {

/// A simple detector behind a thin target at the origin. The defaults are close to CBM's silicon tracker.
struct Telescope {
  int strips = 8;  ///< Stations, evenly spaced from `first_z` to `last_z`.
  int pixels = 0;  ///< Stations, evenly spaced between the target and the strips.
  double first_z = 30;
  double last_z = 100;
  /// Tesla, along y at the centre of a dipole that falls to about half at the target and the last station. Zero: none.
  double field = 1;
  double radiation_lengths = 0.01;  ///< Of a strip station. A pixel station has a third.
};

/// Throws SetupError if the telescope is impossible.
[[nodiscard]] Setup make_setup(const Telescope& telescope = {});

}  // namespace fles::sim
