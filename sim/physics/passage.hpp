#pragma once

#include <cstdint>

#include "reco/data/time.hpp"
#include "reco/detector/downstream.hpp"
#include "sim/vector.hpp"

// What the detectors behind the tracker can see of a particle.
namespace fles::sim {

/// The particle of noise, and of what a parametrised shower sends out.
inline constexpr std::int64_t kNoParticle = -1;

/// A charged particle's passage through a layer, or into a RICH.
struct Passage {
  std::int64_t particle;
  std::uint32_t layer;  ///< Index into Downstream::layers.
  Vector position;
  Vector momentum;  ///< On arrival.
  Time time;
};

/// A photon's refractive index less 1 differs from that of the Optics by up to this share.
inline constexpr double kDispersion = 0.05;

[[nodiscard]] inline bool radiates(const Optics& optics, double beta) {
  return beta * (1 + (optics.refractive_index - 1) * (1 + kDispersion)) > 1;
}

/// A nearly straight piece of a fast charged particle's way through the gas of a RICH.
struct CherenkovSegment {
  std::int64_t particle;
  Vector from, to;
  Vector first_direction, last_direction;
  Time time;  ///< At `from`.
  double beta;
  int charge;
};

}  // namespace fles::sim
