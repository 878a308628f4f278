#pragma once

#include <cstdint>

#include "io/flesnet/records.hpp"

// The 32-bit words of the STS-XYTER's "binning" firmware, and its clock.
namespace fles::io::flesnet {

inline constexpr std::uint8_t kStsSystem = 0x10;
inline constexpr std::uint8_t kStsFormat = 0x20;

inline constexpr std::uint32_t kLinks = 64;  ///< Of one eq_id.
inline constexpr std::uint32_t kAsicsPerSide = 8;
inline constexpr std::uint32_t kAsicChannels = 128;
inline constexpr std::uint32_t kModuleChannels = 2 * kAsicsPerSide * kAsicChannels;
inline constexpr std::uint32_t kMaxAdc = 31;

inline constexpr std::uint32_t kEpochTicks = 1024;
inline constexpr std::int64_t kEpochNs = 3200;
inline constexpr std::int64_t kCycleEpochs = std::int64_t{1} << 29;
inline constexpr std::int64_t kCycleNs = kCycleEpochs * kEpochNs;

/// For a tick within an epoch. A tick lasts 25/8 ns.
[[nodiscard]] constexpr std::int64_t ns_of_tick(std::int64_t tick) { return (25 * tick + 4) / 8; }

/// The number of the nearest tick since time 0, for a time that is not negative.
[[nodiscard]] constexpr std::int64_t nearest_tick(std::int64_t ns) {
  return ns / kEpochNs * kEpochTicks + (ns % kEpochNs * 8 + 12) / 25;
}

/// What a time that is not negative becomes in a file: at most 2 ns more or less. Order is kept.
[[nodiscard]] constexpr std::int64_t on_tick(std::int64_t ns) {
  const std::int64_t tick = nearest_tick(ns);
  return tick / kEpochTicks * kEpochNs + ns_of_tick(tick % kEpochTicks);
}

/// Turns `128 * ASIC + its channel` into the module's channel, and back. The back side counts downward.
[[nodiscard]] constexpr std::uint32_t mirror_back_side(std::uint32_t channel) {
  constexpr std::uint32_t kSide = kModuleChannels / 2;
  return channel < kSide ? channel : kModuleChannels - 1 - (channel - kSide);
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
  [[nodiscard]] constexpr bool ends_with_error() const { return is(kEndOrEmpty) && field(28, 1) == 0 && field(0, 1); }

  [[nodiscard]] constexpr std::uint32_t epoch() const { return field(0, 29); }
  [[nodiscard]] constexpr std::uint32_t link() const { return field(22, 6); }
  [[nodiscard]] constexpr std::uint32_t channel() const { return field(15, 7); }
  [[nodiscard]] constexpr std::uint32_t adc() const { return field(10, 5); }
  [[nodiscard]] constexpr std::uint32_t tick() const { return field(30, 1) << 9 | field(1, 9); }
  [[nodiscard]] constexpr bool missed_event() const { return field(0, 1) != 0; }

  [[nodiscard]] constexpr std::uint32_t field(int first, int width) const {
    return bits >> first & ((1U << width) - 1);
  }
};

[[nodiscard]] constexpr bool is_sts(const MicrosliceDescriptor& descriptor) {
  return descriptor.sys_id == kStsSystem && descriptor.sys_ver == kStsFormat;
}

}  // namespace fles::io::flesnet
