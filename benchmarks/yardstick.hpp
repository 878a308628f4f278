#pragma once

namespace fles::bench {

/// What CbmRoot's CA tracker takes for a central Au+Au collision at 25 GeV a nucleon, in runs of the yardstick.
inline constexpr double kPeerYardsticks = 11.7 / 40;

/// A fixed load of sorting, searching and arithmetic. It ran beside the peer, so times on any machine can be compared
/// with the peer's as multiples of its time. Any change to it voids kPeerYardsticks.
void run_yardstick();

}  // namespace fles::bench
