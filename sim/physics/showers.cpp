#include "sim/physics/showers.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "reco/data/units.hpp"
#include "sim/apparatus.hpp"
#include "sim/draws.hpp"
#include "sim/physics/cascade.hpp"

namespace fles::sim {
namespace {

constexpr double kLeakedMomentum = 0.02;  // It only sets the deposit in a TRD.

Vector at_z(const Vector& position, const Vector& direction, double z) {
  return sum(position, scaled(direction, (z - position[2]) / direction[2]));
}

Vector scattered_about(const Vector& position, double sigma, Random& random) {
  return sum(position, {random.gaussian(sigma), random.gaussian(sigma), 0});
}

/// The path of the shower's axis in the part of the absorber that lies between its start and `z`.
double path_in(const Absorber& absorber, const Shower& shower, double z) {
  const double depth = std::min(absorber.z + absorber.thickness, z) - std::max(absorber.z, shower.position[2]);
  return std::max(depth, 0.0) * length(shower.momentum) / shower.momentum[2];
}

void add_passage(const Shower& shower, const Downstream& downstream, std::uint32_t layer, const Vector& position,
                 const Vector& direction, double delay_ns, std::vector<Passage>& passages) {
  if (!covers(downstream.layers[layer], position)) return;
  const double flight_ns = length(difference(position, shower.position)) / kLightSpeed;
  passages.push_back({kNoParticle, layer, position, scaled(direction, kLeakedMomentum / length(direction)),
                      later(shower.time, flight_ns + delay_ns)});
}

/// Rossi's: what an electron loses by ionisation in one radiation length.
double critical_energy(const Substance& substance) {
  constexpr double kLossPerElectron = 3.6e-3;  // GeV cm^2 / mol.
  return kLossPerElectron * substance.z_over_a * substance.density * substance.radiation_length;
}

/// The mean number of electrons after `depth` radiation lengths. Longo's profile is a gamma distribution, and all
/// electrons together have one radiation length of path for each critical energy.
double shower_size(double critical_energies, double depth) {
  constexpr double kFall = 0.5;
  const double order = std::max(1 + kFall * std::log(critical_energies), 1.0);
  return critical_energies * kFall * std::pow(kFall * depth, order - 1) * std::exp(-kFall * depth) / std::tgamma(order);
}

/// One electron from the back of an absorber, straight through the layers before `end_z`.
void leak_electron(const Shower& shower, const Downstream& downstream, const Absorber& absorber, double end_z,
                   Random& random, std::vector<Passage>& passages) {
  constexpr double kAngle = 0.5;           // rad; its root mean square.
  constexpr double kSurvival = 0.8;        // In each layer.
  constexpr double kScaleEnergy = 0.0212;  // Of Moliere's radius.
  const double back = absorber.z + absorber.thickness;
  const double radius = absorber.substance.radiation_length * kScaleEnergy / critical_energy(absorber.substance);
  const Vector start = scattered_about(at_z(shower.position, shower.momentum, back), radius / 2, random);
  const double angle = kAngle * std::sqrt(random.exponential(1));
  const Vector direction = deflected(shower.momentum, angle, azimuth(random));
  if (!(direction[2] > 0)) return;
  for (std::uint32_t layer = 0; layer < downstream.layers.size(); ++layer) {
    const double z = downstream.layers[layer].z;
    if (z < back) continue;
    if (z > end_z) return;
    add_passage(shower, downstream, layer, at_z(start, direction, z), direction, 0, passages);
    if (!random.chance(kSurvival)) return;
  }
}

void leak_electrons(const Shower& shower, const Downstream& downstream, Random& random,
                    std::vector<Passage>& passages) {
  constexpr double kSpent = 40;  // Radiation lengths.
  // For the soft photons that come with the electrons. It is tuned to 0.5 hits in a cm^2 near the beam in CBM.
  constexpr double kExcess = 1.8;
  const std::vector<Absorber>& absorbers = downstream.absorbers;
  double depth = 0;
  for (std::size_t a = 0; a < absorbers.size(); ++a) {
    const Absorber& absorber = absorbers[a];
    depth += path_in(absorber, shower, HUGE_VAL) / absorber.substance.radiation_length;
    if (depth > kSpent) return;
    if (depth == 0) continue;
    const double end_z = a + 1 < absorbers.size() ? absorbers[a + 1].z : HUGE_VAL;
    const double size = shower_size(length(shower.momentum) / critical_energy(absorber.substance), depth);
    for (int n = poisson(kExcess * size, random); n > 0; --n)
      leak_electron(shower, downstream, absorber, end_z, random, passages);
  }
}

void leak_neutrals(const Shower& shower, const Downstream& downstream, Random& random, std::vector<Passage>& passages) {
  constexpr double kHitsPerGev = 0.05;  // In a layer right behind the start.
  constexpr double kReach = 1.2;        // Interaction lengths.
  constexpr double kSpread = 20;        // cm.
  constexpr double kDelayNs = 20;
  for (std::uint32_t layer = 0; layer < downstream.layers.size(); ++layer) {
    const double z = downstream.layers[layer].z;
    if (z < shower.position[2]) continue;
    double depth = 0;
    for (const Absorber& absorber : downstream.absorbers) {
      depth += path_in(absorber, shower, z) / absorber.substance.interaction_length;
    }
    for (int n = poisson(kHitsPerGev * length(shower.momentum) * std::exp(-depth / kReach), random); n > 0; --n) {
      const Vector position = scattered_about(at_z(shower.position, shower.momentum, z), kSpread, random);
      add_passage(shower, downstream, layer, position, shower.momentum, random.exponential(kDelayNs), passages);
    }
  }
}

/// A shower beside the absorbers' opening sends particles down it, which fan out behind the last absorber.
void leak_along_beam(const Shower& shower, const Downstream& downstream, const Vector& target, Random& random,
                     std::vector<Passage>& passages) {
  constexpr double kPerGev = 0.03;  // At the very edge. It is tuned to Geant4's hits in a TRD behind CBM's MuCh.
  constexpr double kReach = 10;     // cm
  constexpr double kAngle = 0.1;    // rad; its root mean square.
  const Absorber& last = downstream.absorbers.back();
  const Vector from_target = difference(shower.position, target);
  const double radius = std::hypot(from_target[0], from_target[1]);
  if (!(last.hole_slope > 0) || !(radius > 0)) return;
  const double depth = std::max(radius - last.hole_slope * from_target[2], 0.0);
  const Vector edge{last.hole_slope * from_target[0] / radius, last.hole_slope * from_target[1] / radius, 1};
  const Vector start = at_z(target, edge, last.z + last.thickness);
  for (int n = poisson(kPerGev * length(shower.momentum) * std::exp(-depth / kReach), random); n > 0; --n) {
    const double angle = kAngle * std::sqrt(random.exponential(1));
    const Vector direction = deflected(edge, angle, azimuth(random));
    for (std::uint32_t layer = 0; layer < downstream.layers.size(); ++layer) {
      const double z = downstream.layers[layer].z;
      if (z > start[2]) add_passage(shower, downstream, layer, at_z(start, direction, z), direction, 0, passages);
    }
  }
}

}  // namespace

void leak(const Shower& shower, const Downstream& downstream, const Vector& target, Random& random,
          std::vector<Passage>& passages) {
  leak_along_beam(shower, downstream, target, random, passages);
  if (shower.kind == Shower::Kind::kNuclear) return leak_neutrals(shower, downstream, random, passages);
  leak_electrons(shower, downstream, random, passages);
}

std::vector<BackgroundElectron> stray_electrons(const DownstreamLayer& rich, const Vector& target, Random& random) {
  constexpr double kPerHadron = 0.024;
  constexpr double kMeanSlopeX = 0.45;        // Of an exponential distribution.
  constexpr std::array kSlopesY{0.15, 0.47};  // Evenly between these.
  constexpr std::array kMomenta{0.03, 1.0};   // Evenly in the logarithm.
  constexpr double kMiss = 15;                // By so much they fail to point to the target; cm.
  const auto sign = [&] { return random.chance(0.5) ? 1 : -1; };
  std::vector<BackgroundElectron> strays;
  for (int n = poisson(kPerHadron, random); n > 0; --n) {
    Vector direction{random.exponential(kMeanSlopeX), random.uniform(kSlopesY[0], kSlopesY[1]), 1};
    for (const std::size_t axis : {0, 1}) direction[axis] *= sign();
    Vector position = scattered_about(at_z(target, direction, rich.z), kMiss, random);
    position[2] = rich.z;  // Rounding must not leave it outside the gas.
    if (!covers(rich, position)) continue;
    const double p = kMomenta[0] * std::pow(kMomenta[1] / kMomenta[0], random.uniform());
    strays.push_back({{kElectron * sign(), scaled(direction, p / length(direction))}, position});
  }
  return strays;
}

}  // namespace fles::sim
