#pragma once

#include <cstdint>

#include "reco/detector/mapping.hpp"
#include "reco/math/lanes.hpp"

// The 32-bit words of the STS-XYTER's "binning" firmware, and its clock.
namespace fles {

inline constexpr std::uint32_t kEpochTicks = 1024;
inline constexpr std::int64_t kEpochNs = 3200;
inline constexpr std::int64_t kCycleEpochs = std::int64_t{1} << 29;
inline constexpr std::int64_t kCycleNs = kCycleEpochs * kEpochNs;

/// For a tick within an epoch. A tick lasts 25/8 ns.
template <class T>
[[nodiscard]] FLES_INLINE constexpr T ns_of_tick(const T& tick) {
  return (25 * tick + 4) >> 3;
}

/// The number of the nearest tick since time 0, for a time that is not negative.
[[nodiscard]] constexpr std::int64_t nearest_tick(std::int64_t ns) {
  return ns / kEpochNs * kEpochTicks + (ns % kEpochNs * 8 + 12) / 25;
}

/// What a time that is not negative becomes in a file: at most 2 ns more or less. Order is kept.
[[nodiscard]] constexpr std::int64_t on_tick(std::int64_t ns) {
  const std::int64_t tick = nearest_tick(ns);
  return tick / kEpochTicks * kEpochNs + ns_of_tick(tick % kEpochTicks);
}

/// The module's channel for `128 * Asic::number` plus the ASIC's own. The back side counts downward.
[[nodiscard]] constexpr std::uint32_t channel_of_wire(std::uint32_t wire, ChannelMap map) {
  constexpr std::uint32_t kSide = kModuleChannels / 2;
  const std::uint32_t shift = map == ChannelMap::k2025 && wire % 2 == 1 ? 2 : 0;
  return wire < kSide ? wire : kModuleChannels - 1 - (wire + shift) % kSide;
}

/// The reverse of that.
[[nodiscard]] constexpr std::uint32_t wire_of_channel(std::uint32_t channel, ChannelMap map) {
  constexpr std::uint32_t kSide = kModuleChannels / 2;
  const std::uint32_t shift = map == ChannelMap::k2025 && channel % 2 == 0 ? 2 : 0;
  return channel < kSide ? channel : kModuleChannels - 1 - (channel + shift) % kSide;
}

/// Fields of a hit word, or of one in each lane.
template <class Bits>
[[nodiscard]] FLES_INLINE constexpr Bits tick_of(const Bits& bits) {
  return (bits >> 21 & 512) | (bits >> 1 & 511);
}

template <class Bits>
[[nodiscard]] FLES_INLINE constexpr Bits adc_of(const Bits& bits) {
  return bits >> 10 & 31;
}

template <class Bits>
[[nodiscard]] FLES_INLINE constexpr Bits link_of(const Bits& bits) {
  return bits >> 22 & 63;
}

template <class Bits>
[[nodiscard]] FLES_INLINE constexpr Bits channel_of(const Bits& bits) {
  return bits >> 15 & 127;
}

struct Word {
  /// The top three bits of all words but hits. Despite the names, kTsMsb and not kEpoch sets the epoch.
  enum Kind : std::uint32_t { kTsMsb = 4, kEpoch = 5, kStatus = 6, kEndOrEmpty = 7 };

  std::uint32_t bits;

  [[nodiscard]] static constexpr Word of(Kind kind, std::uint32_t value = 0) { return {kind << 29 | value}; }
  [[nodiscard]] static constexpr Word hit(std::uint32_t link, std::uint32_t channel, std::uint32_t adc,
                                          std::uint32_t tick) {
    return {tick >> 9 << 30 | link << 22 | channel << 15 | adc << 10 | tick % 512 << 1};
  }

  [[nodiscard]] constexpr bool is(Kind kind) const { return bits >> 29 == kind; }
  /// With an adc() of 0 it is a dummy.
  [[nodiscard]] constexpr bool is_hit() const { return field(31, 1) == 0; }
  [[nodiscard]] constexpr bool is_digi() const { return is_hit() && adc() != 0; }
  [[nodiscard]] constexpr bool ends_with_error() const { return is(kEndOrEmpty) && field(28, 1) == 0 && field(0, 1); }

  [[nodiscard]] constexpr std::uint32_t epoch() const { return field(0, 29); }
  [[nodiscard]] constexpr std::uint32_t link() const { return link_of(bits); }
  [[nodiscard]] constexpr std::uint32_t channel() const { return channel_of(bits); }
  [[nodiscard]] constexpr std::uint32_t adc() const { return adc_of(bits); }
  [[nodiscard]] constexpr std::uint32_t tick() const { return tick_of(bits); }
  [[nodiscard]] constexpr bool missed_event() const { return field(0, 1) != 0; }

  [[nodiscard]] constexpr std::uint32_t field(int first, int width) const {
    return bits >> first & ((1U << width) - 1);
  }
};

}  // namespace fles
