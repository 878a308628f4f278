#include "sim/transport.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "sim/vector.hpp"

namespace fles::sim {
namespace {

constexpr double kLongestStep = 1;  // cm of z.
constexpr double kSteepestSlope = 10;

bool goes_forward(double tx, double ty) { return std::abs(tx) < kSteepestSlope && std::abs(ty) < kSteepestSlope; }

/// x, y, tx, ty and the path length.
using Phase = std::array<double, 5>;

Phase plus(Phase phase, const Phase& rate, double dz) {
  for (std::size_t i = 0; i < phase.size(); ++i) phase[i] += rate[i] * dz;
  return phase;
}

Phase rate_of(const Phase& phase, double z, double qp, const FieldMap& field) {
  const Vector direction{phase[2], phase[3], 1};
  const Vector force = cross(direction, field.at(phase[0], phase[1], z));
  const double path = length(direction);
  const double scale = kCurvaturePerTesla * qp * path;
  return {direction[0], direction[1], scale * (force[0] - direction[0] * force[2]),
          scale * (force[1] - direction[1] * force[2]), path};
}

/// Sternheimer's correction for silicon.
double density_effect(double beta_gamma) {
  const double x = std::log10(beta_gamma);
  if (x < 0.2015) return 0.14 * std::pow(10.0, 2 * (x - 0.2015));
  return 2 * std::numbers::ln10 * x - 4.4355 + 0.14921 * std::pow(std::max(2.8716 - x, 0.0), 3.2546);
}

/// Bethe's mean energy loss in one radiation length of silicon; GeV.
double stopping_power(const Particle& particle) {
  constexpr double kElectronMass = 0.511e-3;
  constexpr double kExcitation = 173e-9;
  constexpr double kFactor = 0.307075e-3 * 0.49848 * 21.82;  // K * Z/A * X0
  const double beta2 = std::pow(particle.beta(), 2);
  const double beta_gamma = particle.momentum() / particle.mass;
  const double ratio = kElectronMass / particle.mass;
  const double kick = 2 * kElectronMass * beta_gamma * beta_gamma;
  const double largest_transfer = kick / (1 + 2 * std::hypot(1.0, beta_gamma) * ratio + ratio * ratio);
  const double logarithm = std::log(kick * largest_transfer / (kExcitation * kExcitation));
  return particle.units * particle.units * kFactor / beta2 *
         std::max((logarithm - density_effect(beta_gamma)) / 2 - beta2, 0.0);
}

}  // namespace

bool fly_to(double z, const FieldMap& field, Particle& particle) {
  const int steps = static_cast<int>(std::ceil(std::abs(z - particle.z) / kLongestStep));
  Phase phase{particle.x, particle.y, particle.tx, particle.ty, 0};
  for (int step = 0; step < steps; ++step) {
    const double dz = (z - particle.z) / steps;
    const double from = particle.z + step * dz;
    const Phase k1 = rate_of(phase, from, particle.qp, field);
    const Phase k2 = rate_of(plus(phase, k1, dz / 2), from + dz / 2, particle.qp, field);
    const Phase k3 = rate_of(plus(phase, k2, dz / 2), from + dz / 2, particle.qp, field);
    const Phase k4 = rate_of(plus(phase, k3, dz), from + dz, particle.qp, field);
    phase = plus(plus(phase, plus(k1, k4, 1), dz / 6), plus(k2, k3, 1), dz / 3);
    if (!goes_forward(phase[2], phase[3])) return false;
  }
  particle.z = z;
  particle.x = phase[0];
  particle.y = phase[1];
  particle.tx = phase[2];
  particle.ty = phase[3];
  particle.flight_ns += phase[4] / (particle.beta() * kLightSpeed);
  return true;
}

bool cross_silicon(double radiation_lengths, Random& random, Particle& particle) {
  if (radiation_lengths == 0) return true;
  Vector direction{particle.tx, particle.ty, 1};
  const double path = length(direction);
  const double thickness = radiation_lengths * path;

  // Highland's formula.
  const double angle = 0.0136 * particle.units / (particle.beta() * particle.momentum()) * std::sqrt(thickness) *
                       (1 + 0.038 * std::log(thickness));
  const Vector sideways = cross(direction, {0, 1, 0});
  for (const Vector& axis : {sideways, cross(direction, sideways)}) {
    const double kick = random.gaussian(angle) * path / length(axis);
    for (std::size_t a = 0; a < 3; ++a) direction[a] += kick * axis[a];
  }
  const double energy = std::hypot(particle.momentum(), particle.mass) - stopping_power(particle) * thickness;
  if (energy <= particle.mass || direction[2] <= 0) return false;

  particle.tx = direction[0] / direction[2];
  particle.ty = direction[1] / direction[2];
  particle.qp = std::copysign(particle.units / std::sqrt(energy * energy - particle.mass * particle.mass), particle.qp);
  return goes_forward(particle.tx, particle.ty);
}

}  // namespace fles::sim
