#pragma once

#include "sim/collisions/generated.hpp"
#include "sim/random.hpp"

// Collisions and signal decays from parametrised yields and spectra. `beam_energy` is kinetic, in GeV per nucleon.
namespace fles::sim {

enum class Centrality { kCentral, kMinimumBias };

/// Au+Au on a fixed target, without the spectators.
[[nodiscard]] Collision collide_gold(Centrality centrality, double beam_energy, Random& random);

/// Of an embedded particle.
[[nodiscard]] Vector signal_momentum(const Species& species, double beam_energy, Random& random);

}  // namespace fles::sim
