#pragma once

#include <limits>
#include <vector>

#include "sim/physics/species.hpp"
#include "sim/vector.hpp"

namespace fles::sim {

/// A particle whose decay is prescribed, or one of its final products. A photon converts in the first material.
struct ForcedDecay {
  Species species;
  std::vector<ForcedDecay> daughters{};
};

/// A particle as a generator gives it, in the laboratory.
struct Generated {
  int pdg;
  Vector momentum;
  const ForcedDecay* forced = nullptr;  ///< Of an embedded particle.

  // For generators that decay particles themselves.
  int parent = -1;       ///< An earlier particle of the collision.
  bool decayed = false;  ///< Its products follow, so it is only recorded.
  Vector offset{};       ///< Where it starts, from the collision.
  double delay_ns = 0;
};

/// Its particles, and what the generator knows of its geometry.
struct Collision : std::vector<Generated> {
  using vector::vector;

  double impact_parameter = std::numeric_limits<double>::quiet_NaN();  ///< fm
  double reaction_plane = 0;                                           ///< The azimuth of the impact parameter.
};

}  // namespace fles::sim
