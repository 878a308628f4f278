#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "reco/detector/field_map.hpp"
#include "sim/particle.hpp"
#include "sim/random.hpp"
#include "sim/vector.hpp"

// Decays, as particles for the Gun to fire.
namespace fles::sim {

/// A sort of particle, with one way to decay.
struct Kind {
  double mass = 0;
  int charge = 0;
  /// The mean of its life times the speed of light, in its own frame. For a photon, its mean path until it converts.
  double ctau = 0;
  std::vector<Kind> daughters{};  ///< None: it is stable. A photon has two.
};

/// The same with all charges reversed.
[[nodiscard]] Kind conjugate(Kind kind);

/// The true state of a particle of any charge, in any direction.
struct ParticleState {
  Vector position{};
  Vector momentum{};
  std::int64_t time_ns = 0;  ///< As in Particle.
  double flight_ns = 0;
};

/// What became of a particle.
struct DecayTree {
  double mass;
  int charge;
  ParticleState start, end;  ///< The same if it is stable.
  double path = 0;
  std::vector<DecayTree> daughters{};
};

/// The daughters' momenta, evenly spread over phase space. Throws std::invalid_argument for fewer than two daughters,
/// or if they are too heavy.
[[nodiscard]] std::vector<Vector> split(const Vector& momentum, double mass, std::span<const double> daughter_masses,
                                        Random& random);

/// The momenta of a photon's pair, along its own. The energy is shared as Bethe and Heitler found for full screening,
/// and the nucleus takes the momentum that is left. Throws std::invalid_argument if it lacks the energy.
[[nodiscard]] std::vector<Vector> convert(const Vector& photon, std::span<const double> masses, Random& random);

/// Flies a particle and its descendants through the field until each has decayed. They cross no material. A photon's
/// pair keeps its direction. Nothing if a charged one does not fly forward, which a Particle cannot describe.
/// Throws std::invalid_argument for a decay that is impossible, or a particle at rest.
[[nodiscard]] std::optional<DecayTree> simulate_decays(const Kind& kind, const ParticleState& start,
                                                       const FieldMap& field, Random& random);

/// Its stable charged descendants where they start, in the order of the daughters.
[[nodiscard]] std::vector<Particle> final_particles(const DecayTree& life);

}  // namespace fles::sim
