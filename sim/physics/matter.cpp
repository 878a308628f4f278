#include "sim/physics/matter.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "sim/draws.hpp"

namespace fles::sim {
namespace {

double squared(double value) { return value * value; }

double beta_squared(const Species& species, double momentum) { return squared(momentum / species.energy(momentum)); }

}  // namespace

double landau_width(const Sheet& sheet, const Species& species, double momentum) {
  constexpr double kHalfK = 0.1535375e-3;  // GeV cm^2 / mol.
  return kHalfK * sheet.element->protons / sheet.element->nucleons * sheet.grams * squared(species.charge) /
         beta_squared(species, momentum);
}

double largest_knock_on(const Species& species, double momentum) {
  const double energy = species.energy(momentum);
  // Of two electrons, the slower counts as the one that was hit.
  if (std::abs(species.pdg) == kElectron) return (energy - kElectronMass) / 2;
  return 2 * kElectronMass * momentum * momentum /
         (squared(species.mass) + kElectronMass * (2 * energy + kElectronMass));
}

Straggling::Straggling(const Sheet& sheet, const Species& species, double momentum)
    : width(landau_width(sheet, species, momentum)) {
  const Element& element = *sheet.element;
  const double beta_gamma2 = squared(momentum / species.mass);
  // It has the right limits, and is a little low in between.
  const double density_effect =
      std::log1p(squared(element.plasma_energy / element.excitation) * beta_gamma2 / std::numbers::e);
  const double logarithm = std::log(2 * kElectronMass * beta_gamma2 * width / squared(element.excitation));
  most_probable = width * std::max(logarithm + 0.2 - beta_squared(species, momentum) - density_effect, 1.0);
}

double Straggling::draw(Random& random, int parts) const {
  // A sum of n Landau numbers peaks n ln n above the sum of their peaks.
  const double peak = (most_probable - width * std::log(parts)) / parts;
  while (true) {
    const double excess = width / parts * landau(random);
    if (excess < kDeltaThreshold) return std::max(peak + excess, 0.0);
  }
}

Vector scatter(const Sheet& sheet, const Species& species, const Vector& momentum, Random& random) {
  constexpr double kHardScatterings = 2;  // On average. It sets the border to the soft ones.
  constexpr double kFineStructure = 1 / 137.036;
  const Element& element = *sheet.element;
  const double p = length(momentum);
  const double beta2 = beta_squared(species, p);
  // Moliere's characteristic and screening angles, squared, as Lynch and Dahl give them.
  const double characteristic = 0.157e-6 * element.protons * (element.protons + 1) / element.nucleons * sheet.grams *
                                squared(species.charge / p) / beta2;
  const double screening = 2.007e-11 * squared(std::cbrt(element.protons) / p) *
                           (1 + 3.34 * squared(element.protons * species.charge * kFineStructure) / beta2);
  const double border = std::max(characteristic / kHardScatterings - screening, 0.0);
  const double soft = characteristic * (std::log1p(border / screening) - border / (border + screening));
  Vector result = deflected(momentum, std::sqrt(random.exponential(std::max(soft, 0.0))), azimuth(random));

  // The size of the nucleus suppresses larger momentum transfers; GeV.
  const double form_scale = 0.68 / std::cbrt(element.nucleons);
  for (int n = poisson(characteristic / (border + screening), random); n > 0; --n) {
    const double angle2 = (border + screening) / (1 - random.uniform()) - screening;
    if (random.chance(1 / squared(squared(1 + angle2 * squared(p / form_scale))))) {
      result = deflected(result, std::sqrt(std::max(angle2, 0.0)), azimuth(random));
    }
  }
  return result;
}

std::vector<Vector> knock_on(const Sheet& sheet, const Species& species, const Vector& momentum, Random& random) {
  const double p = length(momentum);
  const double energy = species.energy(p);
  const double largest = largest_knock_on(species, p);
  std::vector<Vector> electrons;
  if (largest <= kDeltaThreshold) return electrons;
  for (int n = poisson(landau_width(sheet, species, p) * (1 / kDeltaThreshold - 1 / largest), random); n > 0; --n) {
    const double kinetic = 1 / random.uniform(1 / largest, 1 / kDeltaThreshold);
    if (random.chance(beta_squared(species, p) * kinetic / largest)) continue;
    const double own = std::sqrt(kinetic * (kinetic + 2 * kElectronMass));
    const double cosine = std::min(kinetic * (energy + kElectronMass) / (own * p), 1.0);
    electrons.push_back(deflected(scaled(momentum, own / p), std::acos(cosine), azimuth(random)));
  }
  return electrons;
}

std::vector<double> radiate(const Sheet& sheet, Random& random) {
  constexpr double kSoftest = 1e-3;
  std::vector<double> shares;
  // Bethe and Heitler's spectrum for full screening is (4/3 - 4y/3 + y^2) / y in a radiation length.
  for (int n = poisson(-4 * std::log(kSoftest) / 3 * sheet.radiation_lengths(), random); n > 0; --n) {
    const double share = std::pow(kSoftest, 1 - random.uniform());
    if (random.chance(1 - share + 0.75 * share * share)) shares.push_back(share);
  }
  return shares;
}

double conversion_chance(const Sheet& sheet, double photon_energy) {
  // The cross-section has half of its limit at this energy.
  constexpr double kHalfway = 0.03;
  return -std::expm1(-7.0 / 9 * sheet.radiation_lengths() / (1 + std::pow(kHalfway / photon_energy, 0.85)));
}

double interaction_chance(const Sheet& sheet) { return -std::expm1(-sheet.grams / sheet.element->interaction_length); }

}  // namespace fles::sim
