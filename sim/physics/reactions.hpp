#pragma once

#include <vector>

#include "sim/collisions/generated.hpp"
#include "sim/physics/species.hpp"
#include "sim/random.hpp"
#include "sim/vector.hpp"

// The ends of particles, and what comes of them.
namespace fles::sim {

struct Product {
  int pdg;
  Vector momentum;
};

/// By one of its modes, drawn with the branching ratios.
[[nodiscard]] std::vector<Product> decay(const Species& species, const Vector& momentum, Random& random);
/// In the order of its daughters.
[[nodiscard]] std::vector<Product> decay(const ForcedDecay& forced, const Vector& momentum, Random& random);

/// An electron and a positron from a photon that has the energy for them.
[[nodiscard]] std::vector<Product> convert_photon(const Vector& momentum, Random& random);

/// A hadron hits one nucleon at rest. With enough energy they make pions, and all share the phase space.
[[nodiscard]] std::vector<Product> hit_nucleus(const Species& species, const Vector& momentum, Random& random);

}  // namespace fles::sim
