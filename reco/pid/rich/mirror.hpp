#pragma once

#include "reco/data/units.hpp"
#include "reco/detector/downstream.hpp"
#include "reco/math/columns.hpp"
#include "reco/pid/rich/ellipse.hpp"

// From a track to the ring that it would make as an electron.
namespace fles::rich {

/// The upper half of the optics, ready for tracing.
struct Mirror {
  float entrance_z;
  Vec3<float> centre;
  float radius;
  Vec3<float> camera_centre;
  Vec3<float> camera_up, camera_normal;
  float tan_cherenkov;  ///< For the speed of light.

  [[nodiscard]] static Mirror of(const DownstreamLayer& layer);
  /// The time that light takes from a target at `z`, by way of the mirror, to the middle of the camera.
  [[nodiscard]] float flight_ns(float z) const;
};

/// The radius of an electron's ring in the mirror's focal plane.
[[nodiscard]] float electron_radius(const Optics& optics);

/// A track at the entrance.
template <class T>
struct Entry {
  T x, y, tx, ty;
};

template <class T>
struct Image {
  Ellipse<T> ellipse;
  T path;  ///< From the entrance to the camera. Not above zero, or NaN, if the light does not get there.
  T stretch_x, stretch_y;  ///< How far the centre moves with tx and with ty.
};

/// Four photons from the middle of each track's way through the gas go by the mirror to the camera.
struct ReflectTracks {
  Mirror mirror;
  ColumnsView<Entry> tracks;
  float* images;  ///< A column for each field of Image, with the stride of `tracks`.

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/) const {
    for (int row = 0; row < tracks.size; row += L::kWidth) {
      const auto fields = fields_of(image_of(tracks.load<L>(row)));
      FLES_UNROLL
      for (int field = 0; field < kFields<Image>; ++field)
        L::store(images + field * tracks.stride + row, fields[field]);
    }
  }

 private:
  template <class T>
  struct Ray {
    Vec3<T> from, direction;
  };

  template <class T>
  FLES_INLINE static T scalar_product(const Vec3<T>& a, const Vec3<T>& b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
  }
  template <class T>
  FLES_INLINE static Vec3<T> unit(const Vec3<T>& a) {
    return a * (1.0F / sqrt(scalar_product(a, a)));
  }

  template <class T>
  FLES_INLINE T way_to_mirror(const Ray<T>& ray) const {
    const Vec3<T> offset = ray.from - converted<T>(mirror.centre);
    const T along = scalar_product(offset, ray.direction);
    return sqrt(square(along) - scalar_product(offset, offset) + square(mirror.radius)) - along;
  }

  /// x and y on the camera, and in z the length of the way.
  template <class T>
  FLES_INLINE Vec3<T> traced(const Ray<T>& ray) const {
    const T out = way_to_mirror(ray);
    const Vec3<T> point = ray.from + ray.direction * out;
    const Vec3<T> normal = (point - converted<T>(mirror.centre)) * T(1 / mirror.radius);
    const Vec3<T> direction = ray.direction - normal * (scalar_product(ray.direction, normal) * 2.0F);
    const Vec3<T> offset = point - converted<T>(mirror.camera_centre);
    const Vec3<T> facing = converted<T>(mirror.camera_normal);
    const T back = 0.0F - scalar_product(offset, facing) / scalar_product(direction, facing);
    const Vec3<T> end = offset + direction * back;
    return {end.x, scalar_product(end, converted<T>(mirror.camera_up)) + mirror.camera_centre.y,
            select(out > 0.0F && back > 0.0F, out + back, T(-1e30F))};
  }

  template <class T>
  FLES_INLINE Image<T> image_of(const Entry<T>& track) const {
    // The half in which it meets the mirror is folded onto the upper one.
    const T side =
        select(track.y + track.ty * (mirror.centre.z + mirror.radius - mirror.entrance_z) < 0.0F, T(-1.0F), T(1.0F));
    const Vec3<T> slopes{track.tx, track.ty * side, T(1.0F)};
    const Ray<T> axis{{track.x, track.y * side, T(mirror.entrance_z)}, unit(slopes)};
    const T half_way = way_to_mirror(axis) * 0.5F;
    const Vec3<T> source = axis.from + axis.direction * half_way;
    const Vec3<T>& w = axis.direction;
    const Vec3<T> across = unit(Vec3<T>{w.z, T(0.0F), 0.0F - w.x});
    const Vec3<T> up{w.y * across.z, w.z * across.x - w.x * across.z, 0.0F - w.y * across.x};
    const auto photon = [&](const Vec3<T>& towards, float sign) {
      return traced(Ray<T>{source, unit(w + towards * T(sign * mirror.tan_cherenkov))});
    };
    const Vec3<T> left = photon(across, -1);
    const Vec3<T> right = photon(across, 1);
    const Vec3<T> low = photon(up, -1);
    const Vec3<T> high = photon(up, 1);
    const Vec3<T> middle = (left + right + low + high) * T(0.25F);
    const Vec2<T> wide{(right.x - left.x) * 0.5F, (right.y - left.y) * 0.5F};
    const Vec2<T> tall{(high.x - low.x) * 0.5F, (high.y - low.y) * 0.5F};
    const Sym2<T> shape = outer(wide) + outer(tall);
    const T per_trace = 1.0F / (shape.xx + shape.yy);
    const T per_slope = w.z * (1 / mirror.tan_cherenkov);
    return {{middle.x, middle.y * side, sqrt(determinant(shape) * per_trace * 2.0F), (shape.xx - shape.yy) * per_trace,
             shape.xy * per_trace * side * 2.0F},
            half_way + middle.z,
            sqrt(shape.xx) * per_slope,
            sqrt(shape.yy) * per_slope};
  }
};

}  // namespace fles::rich
