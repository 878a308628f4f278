#pragma once

#include <cstdint>
#include <cstring>

#include "reco/math/lanes.hpp"

namespace fles {

/// The finaliser of SplitMix64.
[[nodiscard]] FLES_INLINE std::uint64_t mixed(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31U);
}

/// A hash of the exact bits of two numbers.
[[nodiscard]] FLES_INLINE std::uint64_t mixed(float one, float other) {
  std::uint32_t upper = 0;
  std::uint32_t lower = 0;
  std::memcpy(&upper, &one, sizeof upper);
  std::memcpy(&lower, &other, sizeof lower);
  return mixed(std::uint64_t{upper} << 32U | lower);
}

}  // namespace fles
