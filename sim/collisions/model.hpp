#pragma once

#include <string>
#include <vector>

#include "sim/collisions/generated.hpp"
#include "sim/options.hpp"
#include "sim/random.hpp"

// Collisions and signal decays from parametrised yields and spectra. `beam_energy` is kinetic, in GeV per nucleon.
namespace fles::sim {

enum class Centrality { kCentral, kMinimumBias };

/// Au+Au on a fixed target, without the spectators.
[[nodiscard]] Collision collide_gold(Centrality centrality, double beam_energy, Random& random);

/// The names that an Embedding may have.
[[nodiscard]] std::vector<std::string> embedding_channels();

/// Adds particles that will decay into the channel's products. The channel must be known.
void embed(const Embedding& embedding, double beam_energy, Random& random, Collision& collision);

}  // namespace fles::sim
