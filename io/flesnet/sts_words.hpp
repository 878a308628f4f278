#pragma once

#include <cstdint>

#include "io/flesnet/records.hpp"
#include "reco/sts/words.hpp"

// How flesnet marks the microslices of the STS-XYTER's "binning" firmware.
namespace fles::io::flesnet {

inline constexpr std::uint8_t kStsSystem = 0x10;
inline constexpr std::uint8_t kStsFormat = 0x20;

[[nodiscard]] constexpr bool is_sts(const MicrosliceDescriptor& descriptor) {
  return descriptor.sys_id == kStsSystem && descriptor.sys_ver == kStsFormat;
}

}  // namespace fles::io::flesnet
