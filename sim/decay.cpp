#include "sim/decay.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <stdexcept>

#include "sim/transport.hpp"

// NOLINTBEGIN(misc-no-recursion): a decay is a tree.
namespace fles::sim {
namespace {

double energy_of(const Vector& momentum, double mass) { return std::hypot(length(momentum), mass); }

/// Of either daughter, in the mother's frame.
double breakup_momentum(double mother, double a, double b) {
  return std::sqrt(std::max((mother - a - b) * (mother + a + b) * (mother - a + b) * (mother + a - b), 0.0)) /
         (2 * mother);
}

Vector any_direction(Random& random) {
  const double cosine = random.uniform(-1, 1);
  const double sine = std::sqrt(1 - cosine * cosine);
  const double azimuth = random.uniform(0, 2 * std::numbers::pi);
  return {sine * std::cos(azimuth), sine * std::sin(azimuth), cosine};
}

/// The masses of the first one, two, ... daughters together, by the method of Raubold and Lynch.
std::vector<double> partial_masses(double mass, std::span<const double> daughters, Random& random) {
  std::vector<double> least(daughters.size());
  std::partial_sum(daughters.begin(), daughters.end(), least.begin());
  if (daughters.size() < 2 || !(mass > least.back())) {
    throw std::invalid_argument("a decay needs two or more daughters that together are lighter than their mother");
  }
  const double spare = mass - least.back();
  std::vector<double> masses(daughters.size());
  while (true) {
    std::ranges::generate(masses, [&] { return random.uniform(0, spare); });
    masses.front() = 0;
    masses.back() = spare;
    std::ranges::sort(masses);
    std::ranges::transform(masses, least, masses.begin(), std::plus{});
    double weight = 1;
    for (std::size_t i = 1; i < masses.size(); ++i) {
      weight *= breakup_momentum(masses[i], masses[i - 1], daughters[i]) /
                breakup_momentum(least[i] + spare, least[i - 1], daughters[i]);
    }
    if (random.chance(weight)) return masses;
  }
}

Particle particle_of(const ParticleState& body, double mass, int charge) {
  const auto& [x, y, z] = body.position;
  const auto& [px, py, pz] = body.momentum;
  return {
      z, x, y, px / pz, py / pz, charge / length(body.momentum), body.time_ns, body.flight_ns, mass, std::abs(charge)};
}

/// Sets the end of a life from its start and path. False if it is charged and does not fly forward.
bool propagate(DecayTree& life, const FieldMap& field) {
  const double momentum = length(life.start.momentum);
  const double speed = kLightSpeed * momentum / energy_of(life.start.momentum, life.mass);
  life.end.flight_ns += life.path / speed;
  if (life.charge == 0) {
    life.end.position = sum(life.start.position, scaled(life.start.momentum, life.path / momentum));
    return true;
  }
  if (life.start.momentum[2] <= 0) return false;

  // The transport steps in z, so it homes in on the length of the path.
  constexpr double kLongestStep = 1;
  constexpr double kCloseEnough = 1e-9;
  Particle particle = particle_of(life.start, life.mass, life.charge);
  const auto stretch = [&] { return length({particle.tx, particle.ty, 1}); };
  for (double rest = life.path; std::abs(rest) > kCloseEnough; rest -= particle.flight_ns * speed) {
    particle.flight_ns = 0;
    if (!fly_to(particle.z + std::min(rest, kLongestStep) / stretch(), field, particle)) return false;
  }
  life.end.position = {particle.x, particle.y, particle.z};
  life.end.momentum = scaled({particle.tx, particle.ty, 1}, momentum / stretch());
  return true;
}

}  // namespace

std::vector<Vector> convert(const Vector& photon, std::span<const double> masses, Random& random) {
  const double energy = length(photon);
  if (masses.size() != 2 || !(energy > masses[0] + masses[1])) {
    throw std::invalid_argument("a photon needs two daughters, and the energy for their masses");
  }
  double share = random.uniform();
  while (!random.chance(1 - 4 * share * (1 - share) / 3)) share = random.uniform();
  const auto along = [&](double mass, double part) {
    const double kinetic = part * (energy - masses[0] - masses[1]);
    return scaled(photon, std::sqrt(kinetic * (kinetic + 2 * mass)) / energy);
  };
  return {along(masses[0], share), along(masses[1], 1 - share)};
}

Kind conjugate(Kind kind) {
  kind.charge = -kind.charge;
  for (Kind& daughter : kind.daughters) daughter = conjugate(daughter);
  return kind;
}

std::vector<Vector> split(const Vector& momentum, double mass, std::span<const double> daughter_masses,
                          Random& random) {
  const std::vector<double> masses = partial_masses(mass, daughter_masses, random);
  std::vector<Vector> momenta(masses.size());
  Vector rest = momentum;
  for (std::size_t i = masses.size() - 1; i > 0; --i) {
    const Vector own = scaled(any_direction(random), breakup_momentum(masses[i], masses[i - 1], daughter_masses[i]));
    const double boost = energy_of(own, daughter_masses[i]) + dot(own, rest) / (energy_of(rest, masses[i]) + masses[i]);
    momenta[i] = sum(own, scaled(rest, boost / masses[i]));
    rest = sum(rest, scaled(momenta[i], -1));
  }
  momenta.front() = rest;
  return momenta;
}

std::optional<DecayTree> simulate_decays(const Kind& kind, const ParticleState& start, const FieldMap& field,
                                         Random& random) {
  const double momentum = length(start.momentum);
  if (!(momentum > 0)) throw std::invalid_argument("a particle needs a momentum");
  DecayTree life{kind.mass, kind.charge, start, start};
  const bool is_photon = kind.mass == 0;
  if (!kind.daughters.empty()) life.path = random.exponential(kind.ctau) * (is_photon ? 1 : momentum / kind.mass);
  if (!propagate(life, field)) return std::nullopt;
  if (kind.daughters.empty()) return life;

  std::vector<double> masses;
  int charge = 0;
  for (const Kind& daughter : kind.daughters) {
    masses.push_back(daughter.mass);
    charge += daughter.charge;
  }
  if (charge != kind.charge) throw std::invalid_argument("the daughters' charges do not add up to their mother's");
  const std::vector<Vector> momenta =
      is_photon ? convert(life.end.momentum, masses, random) : split(life.end.momentum, kind.mass, masses, random);
  for (std::size_t i = 0; i < momenta.size(); ++i) {
    ParticleState born = life.end;
    born.momentum = momenta[i];
    std::optional<DecayTree> daughter = simulate_decays(kind.daughters[i], born, field, random);
    if (!daughter) return std::nullopt;
    life.daughters.push_back(std::move(*daughter));
  }
  return life;
}

std::vector<Particle> final_particles(const DecayTree& life) {
  std::vector<Particle> particles;
  if (life.daughters.empty() && life.charge != 0) particles.push_back(particle_of(life.start, life.mass, life.charge));
  for (const DecayTree& daughter : life.daughters)
    std::ranges::copy(final_particles(daughter), std::back_inserter(particles));
  return particles;
}

}  // namespace fles::sim
// NOLINTEND(misc-no-recursion)
