#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "sim/vector.hpp"

namespace fles::sim {

/// A particle as a generator gives it, in the laboratory.
struct Generated {
  int pdg;
  Vector momentum;
  /// Of an embedded particle: its index into Species::modes. A photon with one converts in the first material.
  std::optional<std::size_t> forced_mode{};

  // For generators that decay particles themselves.
  int parent = -1;       ///< An earlier particle of the collision.
  bool decayed = false;  ///< Its products follow, so it is only recorded.
  Vector offset{};       ///< Where it starts, from the collision.
  double delay_ns = 0;
};

using Collision = std::vector<Generated>;

}  // namespace fles::sim
