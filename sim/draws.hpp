#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

#include "sim/random.hpp"

namespace fles::sim {

/// Each has its own random numbers, so that switching one part leaves the others as they were.
enum class Purpose : std::uint64_t {
  kBeam,
  kCollision,
  kResponse,
  kModule,
  kNoiseTimes,
  kPulse,
  kLayers,
  kLayerNoise,
  kReactionPlane
};

/// Random numbers for one thing, whichever thread comes to it, and when.
[[nodiscard]] inline Random random_for(std::uint64_t seed, Purpose purpose, std::uint64_t index = 0,
                                       std::uint64_t second_index = 0) {
  for (const std::uint64_t key : {static_cast<std::uint64_t>(purpose), index, second_index}) {
    seed = Random(seed).bits() ^ key;
  }
  return Random(Random(seed).bits());
}

/// It takes time in proportion to the mean.
[[nodiscard]] inline int poisson(double mean, Random& random) {
  int count = 0;
  for (double sum = random.exponential(1); sum < mean; sum += random.exponential(1)) ++count;
  return count;
}

[[nodiscard]] inline double azimuth(Random& random) { return random.uniform(0, 2 * std::numbers::pi); }

/// Landau's distribution with its peak moved to zero, by the method of Chambers, Mallows and Stuck.
[[nodiscard]] inline double landau(Random& random) {
  constexpr double kPeak = -0.22278;
  constexpr double kClear = 1e-12;  // Of the poles.
  const double angle = random.uniform(kClear, std::numbers::pi - kClear);
  return -angle / std::tan(angle) - std::log((random.exponential(1) + kClear) * std::sin(angle) / angle) - kPeak;
}

}  // namespace fles::sim
