#pragma once

#include <cstdint>
#include <vector>

#include "sim/apparatus.hpp"
#include "sim/collisions/generated.hpp"
#include "sim/physics/passage.hpp"
#include "sim/random.hpp"
#include "sim/truth.hpp"

namespace fles::sim {

/// No particle is followed for longer after its collision.
inline constexpr double kLongestFlightNs = 500;

/// All that a collision sets off. Ids are rows of these lists.
struct Cascade {
  std::vector<TrueParticle> particles;
  std::vector<Species> species;     ///< Of each of them.
  std::vector<Crossing> crossings;  ///< In order of particle.
  std::vector<Passage> passages;
  std::vector<CherenkovSegment> cherenkov_segments;
};

/// Follows the particles of a collision, and their descendants, through the field and the material. It leaves
/// TrueParticle::first unset.
[[nodiscard]] Cascade transport(const Collision& collision, const TrueEvent& event, const Apparatus& apparatus,
                                const Processes& processes, Random& random);

/// The moment `delay_ns` after `time`.
[[nodiscard]] Time later(Time time, double delay_ns);
/// The same for a wait of any length. It ends at kMaxTimeNs.
[[nodiscard]] Time after_wait(Time time, double wait_ns);

}  // namespace fles::sim
