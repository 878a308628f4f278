#pragma once

#include <bit>
#include <cstdint>

#include "reco/data/hits.hpp"
#include "reco/tracking/kalman/filter.hpp"

namespace fles {

/// Turns hits into what the filter takes. Times are rounded to the step that the last time of a window has. Their
/// differences are then exact, and do not depend on where in a window they are taken.
class HitConverter {
 public:
  explicit HitConverter(const WindowGrid& grid)
      : rounder_(static_cast<float>(std::bit_ceil(static_cast<std::uint64_t>(grid.length_ns + 2 * grid.halo_ns))) / 2),
        last_fraction_((rounder_ + 1) - rounder_ * 0x1p-23F - rounder_) {}

  [[nodiscard]] FLES_INLINE Measurement<float> operator()(const Hit& hit, std::int64_t origin_ns) const {
    return measurement(hit, static_cast<float>(hit.time.ns - origin_ns), hit.time.fraction);
  }

  /// For any type with the members of Hit, whose time is so many whole nanoseconds and a fraction after the origin.
  template <class Measured, class T>
  [[nodiscard]] FLES_INLINE Measurement<T> measurement(const Measured& hit, const T& ns, const T& fraction) const {
    // The fraction never rounds up to 1, which would carry a hit across a border.
    const T t = ns + smaller<T>((fraction + rounder_) - rounder_, last_fraction_);
    return {{hit.x, hit.y}, hit.z, t, {square(hit.dx), hit.dxy, square(hit.dy)}, square(hit.dt)};
  }

  /// For Grid::time_rounder. It rounds delays of either sign to two steps.
  [[nodiscard]] float delay_rounder() const { return 3 * rounder_; }

 private:
  float rounder_;
  float last_fraction_;
};

}  // namespace fles
