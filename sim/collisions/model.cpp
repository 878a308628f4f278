#include "sim/collisions/model.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "sim/draws.hpp"
#include "sim/physics/species.hpp"

namespace fles::sim {
namespace {

constexpr double kTunedEnergy = 25;

/// A gamma distribution in the transverse momentum, and a Gaussian in the rapidity.
struct Shape {
  int order;
  double mean_pt;
  double width;      ///< At the tuned energy.
  double shift = 0;  ///< From the centre of mass, likewise.
};

constexpr Shape kPions{2, 0.335, 0.98};
constexpr Shape kKaons{3, 0.49, 0.80};
constexpr Shape kNucleons{3, 0.72, 1.0};
constexpr Shape kHyperons{3, 0.70, 0.75};
constexpr Shape kDeuterons{3, 0.85, 0.80, -0.4};
constexpr Shape kHeavy{3, 0.90, 0.45};
constexpr Shape kCharmonium{3, 1.0, 0.25};  // Near its threshold, it has little energy to spare.
constexpr Shape kHardPhotons{3, 0.45, 0.60};

/// How a yield grows with the energy.
enum class Growth { kNone, kLikePions, kAboveThreshold };

struct Yield {
  int pdg;
  double central;  ///< In a central collision at the tuned energy.
  Shape shape;
  Growth growth;
  double threshold = 0;  ///< The mass that must be made beyond two nucleons.
};

constexpr std::array kYields{
    Yield{211, 251, kPions, Growth::kLikePions},
    Yield{-211, 277, kPions, Growth::kLikePions},
    Yield{111, 265, kPions, Growth::kLikePions},
    Yield{221, 22, kKaons, Growth::kAboveThreshold, 0.55},
    Yield{331, 12, kHyperons, Growth::kAboveThreshold, 0.96},
    Yield{321, 9.5, kKaons, Growth::kAboveThreshold, 0.67},
    Yield{-321, 4.3, kKaons, Growth::kAboveThreshold, 0.99},
    Yield{311, 8.5, kKaons, Growth::kAboveThreshold, 0.67},
    Yield{-311, 4, kKaons, Growth::kAboveThreshold, 0.99},
    Yield{2212, 152, kNucleons, Growth::kNone},
    Yield{2112, 180, kNucleons, Growth::kNone},
    Yield{-2212, 0.45, kHyperons, Growth::kAboveThreshold, 1.88},
    Yield{3122, 5.2, kHyperons, Growth::kAboveThreshold, 0.67},
    Yield{-3122, 0.15, kHyperons, Growth::kAboveThreshold, 2.23},
    Yield{3112, 1.6, kHyperons, Growth::kAboveThreshold, 0.75},
    Yield{3212, 1.6, kHyperons, Growth::kAboveThreshold, 0.75},
    Yield{3222, 1.2, kHyperons, Growth::kAboveThreshold, 0.75},
    Yield{1000010020, 12, kDeuterons, Growth::kNone},
};

Shape shape_of(const Species& signal) {
  constexpr double kLambdaMass = 1.11;
  constexpr double kCharmMass = 1.8;
  if (signal.pdg == kPhoton) return kHardPhotons;
  if (signal.pdg % 1000 / 10 == 44 && signal.pdg < 1'000'000) return kCharmonium;
  if (signal.mass < kLambdaMass) return kKaons;
  return signal.mass < kCharmMass ? kHyperons : kHeavy;
}

/// Of a pair of nucleons.
double centre_of_mass_energy(double beam_energy) {
  return std::sqrt(2 * kNucleonMass * (beam_energy + 2 * kNucleonMass));
}
double middle_rapidity(double beam_energy) { return std::acosh(1 + beam_energy / kNucleonMass) / 2; }

double growth_of(const Yield& yield, double beam_energy) {
  const double energy = centre_of_mass_energy(beam_energy);
  const double spare = energy - 2 * kNucleonMass;
  // Fermi's measure of the entropy that is made.
  const double fermi = std::pow(spare * spare * spare / energy, 0.25);
  if (yield.growth == Growth::kNone) return 1;
  if (yield.growth == Growth::kLikePions) return fermi;
  return fermi * std::pow(std::max(1 - yield.threshold / spare, 0.0), 3);
}

/// The size of a collision, where a central one is 1. `percentile` runs from 0 (head-on) to 1.
double participation(double percentile) {
  constexpr std::array<std::array<double, 2>, 9> kCurve{{{0, 1.03},
                                                         {0.02, 0.97},
                                                         {0.1, 0.70},
                                                         {0.25, 0.41},
                                                         {0.375, 0.26},
                                                         {0.5, 0.15},
                                                         {0.75, 0.033},
                                                         {0.9, 0.009},
                                                         {1, 0.003}}};
  std::size_t i = 1;
  while (i + 1 < kCurve.size() && kCurve[i][0] < percentile) ++i;
  const auto& [low, high] = std::pair(kCurve[i - 1], kCurve[i]);
  return low[1] * std::pow(high[1] / low[1], (percentile - low[0]) / (high[0] - low[0]));
}

Vector draw_momentum(const Shape& shape, double mass, double beam_energy, Random& random) {
  double pt = 0;
  for (int i = 0; i < shape.order; ++i) pt += random.exponential(shape.mean_pt / shape.order);
  const double middle = middle_rapidity(beam_energy);
  const double rapidity =
      middle + (shape.shift + random.gaussian(shape.width)) * middle / middle_rapidity(kTunedEnergy);
  const double around = azimuth(random);
  return {pt * std::cos(around), pt * std::sin(around), std::hypot(pt, mass) * std::sinh(rapidity)};
}

}  // namespace

Collision collide_gold(Centrality centrality, double beam_energy, Random& random) {
  constexpr double kCentralShare = 0.018, kCentralFm = 2;
  const double percentile = random.uniform(0, centrality == Centrality::kCentral ? kCentralShare : 1);
  const double size = participation(percentile);
  Collision collision;
  collision.impact_parameter = kCentralFm * std::sqrt(percentile / kCentralShare);
  for (const Yield& yield : kYields) {
    const double mass = species_of(yield.pdg).mass;
    const double mean = yield.central * size * growth_of(yield, beam_energy) / growth_of(yield, kTunedEnergy);
    for (int n = poisson(mean, random); n > 0; --n) {
      collision.push_back({yield.pdg, draw_momentum(yield.shape, mass, beam_energy, random)});
    }
  }
  return collision;
}

Vector signal_momentum(const Species& species, double beam_energy, Random& random) {
  return draw_momentum(shape_of(species), species.mass, beam_energy, random);
}

}  // namespace fles::sim
