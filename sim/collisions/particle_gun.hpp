#pragma once

#include <array>
#include <cmath>
#include <numbers>
#include <vector>

#include "sim/collisions/generated.hpp"
#include "sim/draws.hpp"

namespace fles::sim {

/// Chosen primaries, even in momentum, polar angle and azimuth.
struct ParticleGun {
  std::vector<int> pdg;  ///< Each collision has one particle for each entry.
  std::array<double, 2> momentum{1, 10};
  std::array<double, 2> polar_deg{7, 22};
  bool with_collisions = false;  ///< They are added to the collisions of the options, or else replace them.

  void shoot(Random& random, Collision& collision) const {
    for (const int code : pdg) {
      const double p = random.uniform(momentum[0], momentum[1]);
      const double polar = random.uniform(polar_deg[0], polar_deg[1]) * std::numbers::pi / 180;
      collision.push_back({code, deflected({0, 0, p}, polar, azimuth(random))});
    }
  }
};

}  // namespace fles::sim
