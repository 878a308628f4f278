#pragma once

#include <vector>

#include "reco/detector/downstream.hpp"
#include "sim/physics/passage.hpp"
#include "sim/random.hpp"

// The parametrised background behind absorbers.
namespace fles::sim {

/// Energy that goes into an absorber, and whose particles are not followed.
struct Shower {
  enum class Kind {
    kElectromagnetic,  ///< Electrons leak from the back of the absorbers, and cross the layers up to the next.
    kNuclear,          ///< Neutrons and soft photons make single late hits, also far behind.
  };

  Kind kind;
  Vector position;
  Vector momentum;  ///< Its length is the energy. It points downstream.
  Time time;
};

/// Appends what the layers see of it, as passages of kNoParticle.
void leak(const Shower& shower, const Downstream& downstream, Random& random, std::vector<Passage>& passages);

}  // namespace fles::sim
