#pragma once

#include <cstdint>
#include <vector>

#include "sim/apparatus.hpp"
#include "sim/physics/species.hpp"
#include "sim/random.hpp"
#include "sim/truth.hpp"

namespace fles::sim {

/// The `crossing` of a Signal that no particle made.
inline constexpr std::int64_t kNoise = -1;

/// Charge that arrives on a channel.
struct Signal {
  std::uint32_t module;
  std::uint32_t channel;
  Time time;  ///< By the module's clock. A pixel's is the start of its frame.
  std::int64_t crossing;
  std::int64_t particle;
  float electrons;
};

/// The start of the frame that holds `time`.
[[nodiscard]] Time frame_of(Time time, const Readout& readout);

/// Appends the signals that a crossing leaves on its module's channels.
void collect_charge(const Crossing& crossing, const Species& species, const Apparatus& apparatus,
                    const ResponseOptions& options, Random& random, std::vector<Signal>& signals);

}  // namespace fles::sim
