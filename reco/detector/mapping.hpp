#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <map>
#include <optional>

namespace fles {

inline constexpr std::uint32_t kLinks = 64;  ///< The e-links of one eq_id.
inline constexpr std::uint32_t kAsicsPerSide = 8;
inline constexpr std::uint32_t kAsicChannels = 128;
inline constexpr std::uint32_t kModuleChannels = 2 * kAsicsPerSide * kAsicChannels;
inline constexpr std::uint32_t kMaxAdc = 31;
inline constexpr double kMostTimeOffsetNs = 1e6;
inline constexpr double kMostWalkNs = 1000;

/// How the back side's channels are wired. With ASIC `a` of the board and its channel `c`, the older map gives the
/// module's channel 2047 - 128 a - c. That of 2025 takes 2 more off where `c` is odd, and wraps round within the side.
enum class ChannelMap : std::uint8_t { kOlder, k2025 };

/// What an e-link is connected to.
struct Asic {
  std::uint32_t address = 0;        ///< Of its module.
  std::uint32_t number = 0;         ///< 0 to 7 on the front (n) side, 8 to 15 on the back (p) side.
  std::int64_t time_offset_ns = 0;  ///< By how much its clock is ahead.
  double adc_offset = 1;
  double adc_gain = 1;
  ChannelMap channel_map = ChannelMap::kOlder;
  /// Added to the time for the ADC values 1 to 31. Each is rounded to whole nanoseconds.
  std::array<double, kMaxAdc> walk_ns{};
  std::uint32_t min_adc = 1;
  std::bitset<kAsicChannels> masked{};

  [[nodiscard]] double charge(std::uint32_t adc) const { return adc_offset + (adc - 1) * adc_gain; }
};

/// The cabling of the STS: for each eq_id, the ASIC on each e-link.
struct Mapping {
  using Links = std::array<std::optional<Asic>, kLinks>;
  std::map<std::uint16_t, Links> equipment;

  /// No digi lies further than this from the start of its epoch.
  [[nodiscard]] std::int64_t reach_ns() const;
};

}  // namespace fles
