#pragma once

#include "sim/collisions/generated.hpp"
#include "sim/collisions/word_reader.hpp"

// Each reads the collision on whose first line the reader stands, and leaves it on that of the next, or at the end.
namespace fles::sim {

[[nodiscard]] Collision read_particle_list(WordReader& reader);
[[nodiscard]] Collision read_urqmd(WordReader& reader);
[[nodiscard]] Collision read_hepmc(WordReader& reader);

/// Moves on to the next line that starts an event.
void skip_hepmc_header(WordReader& reader);

}  // namespace fles::sim
