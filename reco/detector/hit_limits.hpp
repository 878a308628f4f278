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

  // These also take lanes.
  template <class T>
  [[nodiscard]] FLES_INLINE static auto is_coordinate(const T& value) {
    return abs(value) <= kLargestCoordinate;
  }
  template <class T>
  [[nodiscard]] FLES_INLINE static auto is_error(const T& value) {
    return value >= kSmallestError && value <= kLargestError;
  }
  template <class T>
  [[nodiscard]] FLES_INLINE static auto is_covariance(const T& dxy, const T& dx, const T& dy) {
    return abs(dxy) < dx * dy;
  }
  template <class T>
  [[nodiscard]] FLES_INLINE static auto is_fraction(const T& value) {
    return value >= 0.0F && value < 1.0F;
  }

  [[nodiscard]] FLES_INLINE static bool is_whole_time(std::int64_t ns) { return ns > -kMaxTimeNs && ns < kMaxTimeNs; }
  [[nodiscard]] FLES_INLINE static bool is_time(Time time) {
    return is_whole_time(time.ns) && is_fraction(time.fraction);
  }
  [[nodiscard]] FLES_INLINE static bool is_deposit(float value) { return value >= 0 && value <= kLargestDeposit; }
  [[nodiscard]] FLES_INLINE bool holds_z(float z) const { return z > z_low && z < z_high; }
  [[nodiscard]] FLES_INLINE bool holds_x_and_y(const Hit& hit) const { return within_reach(*this, hit); }

  /// The tests of a hit's place and errors, for any types with the members of HitLimits and of Hit.
  template <class Limits, class Measured>
  [[nodiscard]] FLES_INLINE static auto accepts_measures(const Limits& limits, const Measured& hit) {
    return is_coordinate(hit.x) && is_coordinate(hit.y) && within_reach(limits, hit) && hit.z > limits.z_low &&
           hit.z < limits.z_high && is_error(hit.dx) && is_error(hit.dy) && is_covariance(hit.dxy, hit.dx, hit.dy) &&
           is_error(hit.dt) && hit.dt <= limits.max_dt;
  }

  [[nodiscard]] FLES_INLINE bool accepts(const Hit& hit) const {
    return accepts_measures(*this, hit) && is_time(hit.time) && hit.front >= kNoCluster && hit.back >= kNoCluster &&
           (!has_deposit || is_deposit(hit.deposit));
  }

 private:
  /// A coordinate with a huge error is not measured, and may hold any value.
  template <class Limits, class Measured>
  [[nodiscard]] FLES_INLINE static auto within_reach(const Limits& limits, const Measured& hit)
      -> decltype(hit.x < hit.y) {
    constexpr float kUnmeasuredShare = 0.05F;
    return (abs(hit.x) < limits.reach[0] || hit.dx > kUnmeasuredShare * limits.reach[0]) &&
           (abs(hit.y) < limits.reach[1] || hit.dy > kUnmeasuredShare * limits.reach[1]);
  }
};

}  // namespace fles
