#pragma once

#include <cmath>
#include <cstdlib>
#include <limits>
#include <optional>
#include <span>
#include <vector>

namespace fles::sim {

inline constexpr int kPhoton = 22;
inline constexpr int kElectron = 11;
inline constexpr double kElectronMass = 0.51099895e-3;
inline constexpr double kNucleonMass = 0.9389;

struct DecayMode {
  double share;
  std::vector<int> products;  ///< Of the particle; the antiparticle has their conjugates.
};

struct Species {
  int pdg;
  double mass;
  int charge;
  double ctau = std::numeric_limits<double>::infinity();  ///< cm.
  std::span<const DecayMode> modes{};  ///< A heavier hypernucleus has none; see hypernuclear_products().

  [[nodiscard]] bool is_hadron() const { return std::abs(pdg) > 100; }
  [[nodiscard]] double energy(double momentum) const { return std::sqrt(momentum * momentum + mass * mass); }
};

/// By the code of the Particle Data Group. Every nucleus and hypernucleus is known, and of the hadrons the common ones.
[[nodiscard]] std::optional<Species> find_species(int pdg);
/// The same; throws std::invalid_argument for an unknown code.
[[nodiscard]] Species species_of(int pdg);
/// What a hypernucleus, or the antiparticle of this one, becomes when one of its Lambdas decays.
[[nodiscard]] std::vector<int> hypernuclear_products(int pdg);
/// The code of the antiparticle, which may be the same.
[[nodiscard]] int conjugate_code(int pdg);

}  // namespace fles::sim
