#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>

#include "io/flesnet/sts_words.hpp"

namespace fles::io::flesnet {

inline constexpr int kMappingFormatVersion = 1;

/// What an e-link is connected to.
struct Asic {
  std::uint32_t address = 0;        ///< Of its module.
  std::uint32_t number = 0;         ///< 0 to 7 on the front (n) side, 8 to 15 on the back (p) side.
  std::int64_t time_offset_ns = 0;  ///< By how much its clock is ahead.
  double adc_offset = 1;
  double adc_gain = 1;

  [[nodiscard]] double charge(std::uint32_t adc) const { return adc_offset + (adc - 1) * adc_gain; }
};

/// The cabling of the STS: for each eq_id, the ASIC on each e-link.
struct Mapping {
  using Links = std::array<std::optional<Asic>, kLinks>;
  std::map<std::uint16_t, Links> equipment;
};

/// Throws FileError.
[[nodiscard]] Mapping read_mapping(const std::filesystem::path& path);

}  // namespace fles::io::flesnet
