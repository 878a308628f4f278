#pragma once

#include <cmath>

#include "reco/detector/sensors.hpp"

// What the stages that make hits need of a PlacedModule, as records that lanes can gather. Members of the same name
// mean the same.
namespace fles {

/// What a module has measured, in its own coordinates.
template <class T>
struct LocalHit {
  Vec2<T> position;
  Sym2<T> covariance;
  T time_fraction, t_variance;
  T deposit;
};

template <class T>
struct alignas(kRecordAlignment<T>) ModuleFrame {
  T front_slant, back_slant, per_slant, width;
  Vec3<T> centre;
  T kev_per_count;
  Mat2<T> axes;
  Vec2<T> z_axes;
  T sensor, station;  ///< The bits of indices.

  [[nodiscard]] FLES_INLINE Vec3<T> in_laboratory(const Vec2<T>& local) const {
    const Vec2<T> turned = axes * local;
    return centre + Vec3<T>{turned.x, turned.y, dot(z_axes, local)};
  }
};

/// Decides whether a module has a hit, and when.
template <class T>
struct alignas(kRecordAlignment<T>) ModuleBounds {
  Mat2<T> design_axes;
  Vec2<T> design_centre, hole_half_size;
  T most_apart;
  T whole_offset, offset_fraction;  ///< Of the time.
  T unused;

  /// The hole is cut out of the sensors, so it moves with them. `local_covariance()` is seldom called.
  template <class Covariance>
  [[nodiscard]] FLES_INLINE auto is_in_hole(const Vec2<T>& local, const Covariance& local_covariance) const {
    const Vec2<T> place = plus_product(design_centre, design_axes, local);
    const Vec2<T> depth{hole_half_size.x - abs(place.x), hole_half_size.y - abs(place.y)};
    const auto inside = smaller(depth.x, depth.y) > 0.0F;
    if (!any(inside)) return inside;
    const Sym2<T> covariance = transformed(local_covariance(), design_axes);
    return inside && depth.x > HitCuts::kHoleSigmas * sqrt(covariance.xx) &&
           depth.y > HitCuts::kHoleSigmas * sqrt(covariance.yy);
  }
};

[[nodiscard]] inline ModuleFrame<float> frame_of(const PlacedModule& module) {
  return {module.slant[0],
          module.slant[1],
          module.per_slant,
          module.width(),
          module.centre,
          module.kev_per_count,
          module.axes,
          module.z_axes,
          same_bytes<float>(module.design.sensor),
          same_bytes<float>(static_cast<int>(module.design.station))};
}

[[nodiscard]] inline ModuleBounds<float> bounds_of(const PlacedModule& module) {
  const double whole = std::floor(module.time_offset);
  return {module.design_axes,
          module.design_centre,
          module.hole_half_size,
          module.most_apart,
          static_cast<float>(whole),
          static_cast<float>(module.time_offset - whole),
          0};
}

}  // namespace fles
