#pragma once

#include <array>
#include <cmath>
#include <cstddef>

#include "reco/data/hits.hpp"
#include "reco/detector/setup.hpp"
#include "reco/math/lanes.hpp"

namespace fles {

/// What a station accepts as a hit. Every test fails on NaN.
struct HitLimits {
  /// Errors whose squares and products stay within single precision; cm or ns.
  static constexpr float kSmallestError = 1e-6F;
  static constexpr float kLargestError = 1e6F;
  static constexpr float kLargestCoordinate = 1e5F;
  static constexpr float kLargestDeposit = 1e6F;  ///< keV

  float z_low, z_high;         ///< Halfway to the neighbouring planes.
  std::array<float, 2> reach;  ///< In x and y: a good way beyond the outline.
  float max_dt;
  bool has_deposit;

  [[nodiscard]] static HitLimits of(const Setup& setup, std::size_t station);

  [[nodiscard]] FLES_INLINE static bool is_coordinate(float value) { return std::abs(value) <= kLargestCoordinate; }
  [[nodiscard]] FLES_INLINE static bool is_error(float value) {
    return value >= kSmallestError && value <= kLargestError;
  }
  [[nodiscard]] FLES_INLINE static bool is_covariance(float dxy, float dx, float dy) { return std::abs(dxy) < dx * dy; }
  [[nodiscard]] FLES_INLINE static bool is_time(Time time) {
    return time.ns > -kMaxTimeNs && time.ns < kMaxTimeNs && time.fraction >= 0 && time.fraction < 1;
  }
  [[nodiscard]] FLES_INLINE static bool is_deposit(float value) { return value >= 0 && value <= kLargestDeposit; }
  [[nodiscard]] FLES_INLINE bool holds_z(float z) const { return z > z_low && z < z_high; }

  /// A coordinate with a huge error is not measured, and may hold any value.
  [[nodiscard]] FLES_INLINE bool holds_x_and_y(const Hit& hit) const {
    constexpr float kUnmeasuredShare = 0.05F;
    return (std::abs(hit.x) < reach[0] || hit.dx > kUnmeasuredShare * reach[0]) &&
           (std::abs(hit.y) < reach[1] || hit.dy > kUnmeasuredShare * reach[1]);
  }

  [[nodiscard]] FLES_INLINE bool accepts(const Hit& hit) const {
    return is_coordinate(hit.x) && is_coordinate(hit.y) && holds_x_and_y(hit) && holds_z(hit.z) && is_time(hit.time) &&
           is_error(hit.dx) && is_error(hit.dy) && is_covariance(hit.dxy, hit.dx, hit.dy) && is_error(hit.dt) &&
           hit.dt <= max_dt && hit.front >= kNoCluster && hit.back >= kNoCluster &&
           (!has_deposit || is_deposit(hit.deposit));
  }
};

}  // namespace fles
