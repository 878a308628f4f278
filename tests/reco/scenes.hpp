#pragma once

#include <cstdint>

#include "reco/settings.hpp"
#include "sim/gun.hpp"

// Input for the reconstruction's tests.
namespace fles::test {

/// A detector with all its flaws: lost hits, overlapping sensors and fake crossings.
inline constexpr sim::Response kRealistic{.efficiency = 0.98, .overlap = 0.1, .strip_reach = 4};
/// Down to momenta that only the later passes find.
inline constexpr sim::Spectrum kWideSpectrum{.min_momentum = 0.15, .min_slope = 0.05};

/// Collisions of 60 particles at 10 MHz.
inline sim::Gun busy_beam(const Setup& setup, std::uint64_t seed, int collisions, std::int64_t begin_ns = 0) {
  sim::Gun gun(setup, seed, kRealistic, kWideSpectrum);
  gun.run_beam(collisions, 60, 1e7, begin_ns);
  return gun;
}

inline Settings windows_of(std::int64_t window_ns, const Budget& budget = {}) {
  Settings settings;
  settings.budget = budget;
  settings.window_ns = window_ns;
  return settings;
}

inline Settings with_finder(Finder finder, Settings settings = {}) {
  settings.method = finder;
  return settings;
}

}  // namespace fles::test
