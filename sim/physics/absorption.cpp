#include "sim/physics/absorption.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "sim/draws.hpp"

namespace fles::sim {
namespace {

/// Sternheimer and Peierls's general formula for solids.
double density_effect(const Element& element, double beta_gamma2) {
  constexpr double kSlope = 2 * std::numbers::ln10;
  const double offset = 2 * std::log(element.excitation / element.plasma_energy) + 1;
  const bool light = element.excitation < 100e-9;
  const double onset = std::max(0.2, 0.326 * offset - (light ? 1.0 : 1.5));
  const double full = std::max(light ? 2.0 : 3.0, onset + 1);
  const double x = std::log(beta_gamma2) / kSlope;
  if (x < onset) return 0;
  const double rest = std::max(full - x, 0.0) / (full - onset);
  return kSlope * x - offset + (offset - kSlope * onset) * rest * rest * rest;
}

}  // namespace

Element element_like(const Substance& substance) {
  const double radiation_length = substance.radiation_length * substance.density;
  // Dahl's formula for the radiation length, solved for Z.
  double protons = 10;
  for (int round = 0; round < 8; ++round) {
    const double next = 716.4 / (substance.z_over_a * radiation_length * std::log(287 / std::sqrt(protons))) - 1;
    protons = std::clamp(next, 1.0, 100.0);
  }
  return {protons,
          protons / substance.z_over_a,
          substance.density,
          radiation_length,
          substance.interaction_length * substance.density,
          substance.excitation_ev * 1e-9,
          28.816e-9 * std::sqrt(substance.density * substance.z_over_a)};
}

Slowing slow_down(const Sheet& sheet, const Species& species, double momentum, Random& random) {
  constexpr double kLargestShare = 0.1;     // Of the kinetic energy, that one piece may take on average.
  constexpr double kStoppedKinetic = 0.01;  // Of a unit charge. The range is then a few millimetres at most.
  const Element& element = *sheet.element;
  const double charge2 = species.charge * species.charge;
  Slowing result{momentum, 0};
  for (double rest = sheet.grams; rest > 0;) {
    const double p = result.momentum;
    const double energy = species.energy(p);
    double kinetic = energy - species.mass;
    const double beta2 = p * p / (energy * energy);
    const double beta_gamma2 = p * p / (species.mass * species.mass);
    const double largest = largest_knock_on(species, p);
    const double width_per_gram = landau_width({&element, 1}, species, p);
    const double logarithm =
        std::log(2 * kElectronMass * beta_gamma2 * largest / (element.excitation * element.excitation));
    const double mean_over_width = std::max(logarithm - 2 * beta2 - density_effect(element, beta_gamma2), 1.0);
    const double grams = std::min(rest, kLargestShare * kinetic / (width_per_gram * mean_over_width));
    rest -= grams;

    // Collisions above `border` come one by one, and less than once on average. The others add up to a Gaussian.
    const double width = width_per_gram * grams;
    const double border = std::min(width, largest);
    const double soft = width * (mean_over_width - std::log(largest / border) + beta2 * (1 - border / largest));
    kinetic -= std::max(soft + random.gaussian(std::sqrt(width * border * (1 - beta2 * border / largest / 2))), 0.0);
    for (int n = poisson(width * (1 / border - 1 / largest), random); n > 0; --n) {
      const double transfer = 1 / random.uniform(1 / largest, 1 / border);
      if (random.chance(beta2 * transfer / largest)) continue;
      kinetic -= transfer;
      result.knock_on += transfer;
    }
    if (kinetic < kStoppedKinetic * charge2) return {0, result.knock_on};
    result.momentum = std::sqrt(kinetic * (kinetic + 2 * species.mass));
  }
  return result;
}

}  // namespace fles::sim
