#pragma once

#include "reco/detector/downstream.hpp"
#include "sim/physics/matter.hpp"

// Charged particles in steps through thick material, where Landau's distribution does not hold.
namespace fles::sim {

/// The element that has the substance's radiation length and electrons.
[[nodiscard]] Element element_like(const Substance& substance);

struct Slowing {
  double momentum;  ///< Zero if it has stopped.
  double knock_on;  ///< The part of the loss that went to fast electrons.
};

/// For a particle heavier than an electron. The mean loss is Bethe's.
[[nodiscard]] Slowing slow_down(const Sheet& sheet, const Species& species, double momentum, Random& random);

}  // namespace fles::sim
