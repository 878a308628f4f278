#pragma once

#include <cstdint>
#include <vector>

#include "sim/response/sensor.hpp"

namespace fles::sim {

/// Signals of no particle, at random times: on any strip, on hot strips and on pixels.
class Noise {
 public:
  /// `apparatus` must outlive it.
  Noise(const Apparatus& apparatus, const SimulationOptions& options);

  /// Appends those before `end_ns` that it has not given yet.
  void add_until(std::int64_t end_ns, std::vector<Signal>& signals);
  [[nodiscard]] double per_ns() const { return rates_.empty() ? 0 : rates_.back(); }

 private:
  struct Source {
    std::uint32_t module;
    bool hot;
  };

  void draw_time();

  const Apparatus& apparatus_;
  std::vector<Source> sources_;
  std::vector<double> rates_;  ///< Per ns, of each source and all before it.
  Random random_;
  Time next_;
};

}  // namespace fles::sim
