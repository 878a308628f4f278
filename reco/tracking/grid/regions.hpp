#pragma once

#include "reco/tracking/grid/grid.hpp"

// The shapes that a search may have in a layer. Each has a centre in (u, v), and reaches v_extent() to either side.
namespace fles {

template <class T>
struct Interval {
  T low, high;

  /// Around the time that lies `delay` after that of a hit.
  [[nodiscard]] FLES_INLINE static Interval after_hit(const Grid& grid, const T& t, const T& delay, const T& reach) {
    return {grid.time_after_hit<T>(t, delay - reach), grid.time_after_hit<T>(t, delay + reach)};
  }
  [[nodiscard]] FLES_INLINE auto holds(const T& value) const { return (value >= low) & (value <= high); }
};

template <class T>
struct Box {
  Vec2<T> centre, reach;
  Interval<T> times;

  [[nodiscard]] FLES_INLINE T v_extent() const { return reach.y; }
  [[nodiscard]] FLES_INLINE auto holds(const T& u, const T& v, const T& t) const {
    const auto near_in_u = abs(centre.x - u) < reach.x;
    const auto near_in_v = abs(centre.y - v) < reach.y;
    const auto in_time = times.holds(t);
    return near_in_u & near_in_v & in_time;
  }
};

/// With (du, dv) the distance from its centre, a hit is inside if du^2 < u_reach2 and
/// (dv - shear * du)^2 < v_reach2 + flare * du^2.
template <class T>
struct alignas(kRecordAlignment<T>) Band {
  Vec2<T> centre;
  T u_reach2, v_reach2;
  T shear, flare;
  Interval<T> times;

  /// In u and v, roughly.
  [[nodiscard]] FLES_INLINE T area() const {
    return 4.0F * sqrt(u_reach2 * plus_product(v_reach2, flare, u_reach2 * 0.25F));
  }
  [[nodiscard]] FLES_INLINE T v_extent() const {
    return plus_product<T>(sqrt(plus_product(v_reach2, flare, u_reach2)), abs(shear), sqrt(u_reach2));
  }
  [[nodiscard]] FLES_INLINE auto holds(const T& u, const T& v, const T& t) const {
    const T du = centre.x - u;
    const T du2 = du * du;
    const T dv = minus_product<T>(centre.y - v, shear, du);
    const auto near_in_v = dv * dv < plus_product(v_reach2, flare, du2);
    const auto in_time = times.holds(t);
    return (du2 < u_reach2) & near_in_v & in_time;
  }
};

}  // namespace fles
