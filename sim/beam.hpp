#pragma once

#include <cmath>
#include <cstdint>

#include "reco/data/time.hpp"
#include "sim/draws.hpp"
#include "sim/options.hpp"
#include "sim/physics/cascade.hpp"

namespace fles::sim {

/// The times of collisions, in order.
class Beam {
 public:
  Beam(const BeamOptions& options, std::int64_t begin_ns, std::uint64_t seed)
      : options_(options), begin_ns_(begin_ns), random_(random_for(seed, Purpose::kBeam)) {}

  [[nodiscard]] Time next() {
    constexpr std::int64_t kSpacingNs = 20'000;
    constexpr double kWanderNs = 5000;  // So that collisions fall anywhere in a pixel frame.
    beam_time_ = options_.rate_hz ? later(beam_time_, random_.exponential(1e9 / *options_.rate_hz))
                                  : later({kSpacingNs * count_++, 0}, random_.uniform(0, kWanderNs));
    const std::int64_t spills = options_.spill_ns > 0 ? beam_time_.ns / std::llround(options_.spill_ns) : 0;
    return {begin_ns_ + beam_time_.ns + spills * std::llround(options_.pause_ns), beam_time_.fraction};
  }

 private:
  BeamOptions options_;
  std::int64_t begin_ns_;
  Random random_;
  Time beam_time_{};  ///< For how long the beam has been on.
  std::int64_t count_ = 0;
};

}  // namespace fles::sim
