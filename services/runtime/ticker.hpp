#pragma once

#include <chrono>

#include "reco/exec/stopwatch.hpp"

namespace fles::farm {

/// The period of heartbeats. Silence is counted in ticks that were seen rather than read from a clock, so that a
/// process which was suspended or busy does not take its peers for dead.
inline constexpr std::chrono::milliseconds kTick{200};
inline constexpr int kTicksPerSecond = std::chrono::seconds(1) / kTick;

class Ticker {
 public:
  /// True once in a period, starting with the first call.
  [[nodiscard]] bool due() {
    const auto now = std::chrono::steady_clock::now();
    if (now < next_) return false;
    next_ = now + kTick;
    return true;
  }

 private:
  std::chrono::steady_clock::time_point next_;
};

}  // namespace fles::farm
