#pragma once

#include "reco/detector/field_map.hpp"
#include "sim/particle.hpp"
#include "sim/random.hpp"

// The physics of a particle's flight. It shares no code with the Kalman filter, which it is there to test.
namespace fles::sim {

/// Moves the particle through the field to `z`. False if it curls up before.
[[nodiscard]] bool fly_to(double z, const FieldMap& field, Particle& particle);

/// Scatters and slows the particle in a thin sheet of silicon across the beam. False if it stops or turns back there.
[[nodiscard]] bool cross_silicon(double radiation_lengths, Random& random, Particle& particle);

}  // namespace fles::sim
