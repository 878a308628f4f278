#pragma once

#include <cmath>
#include <vector>

#include "sim/simulation.hpp"
#include "sim/telescope.hpp"

namespace fles::sim::test {

/// A whole stream. Every id is a row.
struct Stream {
  Setup setup;
  Digis digis{};
  Truth truth{};
};

inline Stream simulate(const Setup& setup, const SimulationOptions& options) {
  Simulation simulation(setup, options);
  Stream stream{simulation.setup()};
  while (simulation.read(stream.digis, stream.truth) == Simulation::State::kMore) continue;
  return stream;
}

/// Minimum bias at 10 MHz, which leaves little time for noise.
inline SimulationOptions quick(std::uint64_t events) { return {.events = events, .beam = {.rate_hz = 1e7}}; }

inline double mean_of(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += value;
  return sum / static_cast<double>(values.size());
}

inline double rms_of(std::vector<double> values) {
  for (double& value : values) value *= value;
  return std::sqrt(mean_of(values));
}

}  // namespace fles::sim::test
