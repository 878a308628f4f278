#pragma once

#include "reco/detector/field_map.hpp"
#include "sim/vector.hpp"

namespace fles::sim {

/// A particle in any direction. Its parameter is the path, so that it can turn back.
struct PathState {
  Vector position;
  Vector direction;      ///< Of length 1.
  double charge_over_p;  ///< 1 / GeV.
  double path = 0;       ///< So far.
  double turned = 0;     ///< By the field so far; rad.
};

struct PropagationLimits {
  double low_z, high_z;
  double path;    ///< PathState::path goes no further.
  double turned;  ///< It is lost beyond this, or outside the half sizes.
  double half_x, half_y;
};

enum class PropagationEnd { kLow, kHigh, kEndOfPath, kLost };

/// Moves it through the field, in Runge-Kutta steps of fourth order, up to the first limit that it meets.
[[nodiscard]] PropagationEnd propagate(PathState& state, const FieldMap& field, const PropagationLimits& limits);

}  // namespace fles::sim
