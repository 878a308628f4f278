#include "sim/physics/reactions.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "sim/decay.hpp"
#include "sim/draws.hpp"

namespace fles::sim {
namespace {

std::vector<Product> share_phase_space(const Vector& momentum, double mass, const std::vector<int>& codes,
                                       Random& random) {
  std::vector<double> masses(codes.size());
  std::ranges::transform(codes, masses.begin(), [](int pdg) { return species_of(pdg).mass; });
  const std::vector<Vector> momenta = split(momentum, mass, masses, random);
  std::vector<Product> products(codes.size());
  for (std::size_t i = 0; i < codes.size(); ++i) products[i] = {codes[i], momenta[i]};
  return products;
}

/// The pair is light, as in the formula of Kroll and Wada.
std::vector<Product> dalitz_decay(const Vector& momentum, double mass, Random& random) {
  constexpr double kLightest = 2.0001 * kElectronMass;
  double pair = mass;
  while (!random.chance(std::pow(1 - pair * pair / (mass * mass), 3) *
                        std::sqrt(1 - kLightest * kLightest / (pair * pair)))) {
    pair = kLightest * std::pow(mass / kLightest, random.uniform());
  }
  const std::vector<Vector> momenta = split(momentum, mass, std::array{0.0, pair}, random);
  std::vector<Product> products = share_phase_space(momenta[1], pair, {kElectron, -kElectron}, random);
  products.push_back({kPhoton, momenta[0]});
  return products;
}

std::size_t draw_mode(std::span<const DecayMode> modes, Random& random) {
  double total = 0;
  for (const DecayMode& mode : modes) total += mode.share;
  double rest = random.uniform(0, total);
  for (std::size_t i = 0; i + 1 < modes.size(); ++i) {
    rest -= modes[i].share;
    if (rest < 0) return i;
  }
  return modes.size() - 1;
}

}  // namespace

std::vector<Product> decay(const Species& species, const Vector& momentum, Random& random) {
  std::vector<int> codes = species.modes.empty() ? hypernuclear_products(species.pdg)
                                                 : species.modes[draw_mode(species.modes, random)].products;
  if (codes == std::vector{kPhoton, kElectron, -kElectron}) return dalitz_decay(momentum, species.mass, random);
  if (species.pdg < 0) std::ranges::transform(codes, codes.begin(), conjugate_code);
  return share_phase_space(momentum, species.mass, codes, random);
}

std::vector<Product> decay(const ForcedDecay& forced, const Vector& momentum, Random& random) {
  std::vector<double> masses;
  masses.reserve(forced.daughters.size());
  for (const ForcedDecay& daughter : forced.daughters) masses.push_back(daughter.species.mass);
  std::vector<Product> products;
  for (const Vector& own : split(momentum, forced.species.mass, masses, random))
    products.push_back({forced.daughters[products.size()].species.pdg, own});
  return products;
}

std::vector<Product> convert_photon(const Vector& momentum, Random& random) {
  const std::vector<Vector> momenta = convert(momentum, std::array{kElectronMass, kElectronMass}, random);
  std::vector<Product> products;
  const double around = azimuth(random);
  for (const int side : {0, 1}) {
    // Each leaves at about its mass over its energy, on opposite sides.
    const double angle = kElectronMass / std::hypot(length(momenta[side]), kElectronMass);
    products.push_back(
        {side == 0 ? -kElectron : kElectron, deflected(momenta[side], side == 0 ? angle : -angle, around)});
  }
  return products;
}

std::vector<Product> hit_nucleus(const Species& species, const Vector& momentum, Random& random) {
  constexpr double kEnergyPerPion = 0.3;
  constexpr double kLeastSpare = 1e-6;  // A slower hadron is absorbed.
  std::vector<int> codes{species.pdg, random.chance(0.5) ? 2212 : 2112};
  const double nucleon = species_of(codes[1]).mass;
  const double energy = species.energy(length(momentum)) + nucleon;
  const double mass = std::sqrt(energy * energy - dot(momentum, momentum));
  const double spare = mass - species.mass - nucleon;
  if (spare < kLeastSpare) return {};
  const double pions = std::floor(spare / kEnergyPerPion);
  if (pions >= 2) codes.insert(codes.end(), {211, -211});
  if (pions == 1 || pions >= 3) codes.push_back(111);
  return share_phase_space(momentum, mass, codes, random);
}

}  // namespace fles::sim
