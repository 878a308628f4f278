#pragma once

#include <vector>

#include "reco/detector/downstream.hpp"
#include "sim/physics/passage.hpp"
#include "sim/physics/reactions.hpp"

// The parametrised backgrounds behind the tracker.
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
void leak(const Shower& shower, const Downstream& downstream, const Vector& target, Random& random,
          std::vector<Passage>& passages);

/// An electron or positron from the magnet or the frames, which are not simulated, at the entrance of a RICH.
struct BackgroundElectron {
  Product product;
  Vector position;
};

/// Those that come with one hadron that enters the RICH. They fill its cameras' outer parts as CBM's simulation does.
[[nodiscard]] std::vector<BackgroundElectron> stray_electrons(const DownstreamLayer& rich, const Vector& target,
                                                              Random& random);

}  // namespace fles::sim
