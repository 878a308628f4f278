#pragma once

#include "reco/tracking/kalman/filter.hpp"

// A fixed-point smoother: what all hits so far say of the track at the filter's first hit. It follows the filter at
// well under half the cost of a second pass, and stores nothing by station.
//
// In the terms of filter.hpp, the position and the slopes at the first hit are each
//
//     value + per_qp * q/p + per_position * the position's noise + per_slope * the slopes' own noise + a rest
//
// where the noises are the filter's present ones, and no later hit can tell anything about the rest.
namespace fles {

/// A difference below this share of its terms is lost in single precision.
inline constexpr float kLostShare = 1e-7F;

template <class T>
struct Smoothed {
  Vec2<T> value, per_qp;
  Mat2<T> per_position, per_slope;
};

/// The covariance of position and slopes.
template <class T>
struct Covariance4 {
  Sym2<T> position;
  Mat2<T> slope_with_position;
  Sym2<T> slope;

  /// Adds a noise that moves position and slopes by these matrices. Taken apart into two independent numbers, it
  /// adds only squares, so rounding cannot make the sum negative however lopsided the noise is.
  FLES_INLINE void add(const Sym2<T>& noise, const Mat2<T>& position_per, const Mat2<T>& slope_per) {
    const T lean = noise.xy * one_over(noise.xx);
    const Vec2<T> position_per_y{position_per.xy, position_per.yy};
    const Vec2<T> slope_per_y{slope_per.xy, slope_per.yy};
    add(noise.xx, plus_product(Vec2<T>{position_per.xx, position_per.yx}, position_per_y, lean),
        plus_product(Vec2<T>{slope_per.xx, slope_per.yx}, slope_per_y, lean));
    add(larger<T>(minus_product(noise.yy, noise.xy, lean), kLostShare * noise.yy), position_per_y, slope_per_y);
  }

  FLES_INLINE void add(const T& variance, const Vec2<T>& position_per, const Vec2<T>& slope_per) {
    const auto plus_outer = [](const Sym2<T>& sum, const Vec2<T>& a, const Vec2<T>& b) -> Sym2<T> {
      return {plus_product(sum.xx, a.x, b.x), plus_product(sum.xy, a.x, b.y), plus_product(sum.yy, a.y, b.y)};
    };
    const Vec2<T> p = position_per * variance;
    const Mat2<T>& mixed = slope_with_position;
    position = plus_outer(position, p, position_per);
    slope_with_position = {plus_product(mixed.xx, slope_per.x, p.x), plus_product(mixed.xy, slope_per.x, p.y),
                           plus_product(mixed.yx, slope_per.y, p.x), plus_product(mixed.yy, slope_per.y, p.y)};
    slope = plus_outer(slope, slope_per * variance, slope_per);
  }
};

template <class T>
struct Smoother {
  T z, qp;
  T path;  ///< From there to the filter.
  Smoothed<T> position, slope;
  Covariance4<T> rest;
};

/// Goes with start_filter(). `lost_slope` is what scattering between the two hits adds at the first.
template <class T>
FLES_INLINE Smoother<T> start_smoother(const Measurement<T>& first, const Measurement<T>& second, const Vec2<T>& slope,
                                       const Step<T>& step, const T& qp, const Sym2<T>& lost_slope) {
  const T zero = 0.0F;
  const Mat2<T> turn_back = inverse(step.turn);
  const Mat2<T> slope_per_end = turn_back * one_over(step.dz);
  const Vec2<T> miss = second.position - first.position - step.position_change;
  return {.z = first.z,
          .qp = qp,
          .path = step.path,
          .position = {first.position, {zero, zero}, {zero, zero, zero, zero}, turn_back * (zero - step.dz)},
          .slope = {slope + slope_per_end * miss, Vec2<T>{zero, zero} - slope_per_end * step.position_per_qp,
                    slope_per_end, turn_back * turn_back},
          .rest = {{zero, zero, zero}, {zero, zero, zero, zero}, lost_slope}};
}

/// Goes with propagate().
template <class T>
FLES_INLINE void follow(Smoother<T>& s, const Step<T>& step, const Transition<T>& transition) {
  const Mat2<T> turn_back = inverse(step.turn);
  const Mat2<T> old_slope_per_end = turn_back * one_over(step.dz);
  const Mat2<T> start_per_new_slope = turn_back * (0.0F - step.dz);
  const auto move = [&](Smoothed<T>& part) {
    // First in terms of the positions at the step's two ends, then of the position and the slopes at its end.
    const Mat2<T> per_end = part.per_slope * old_slope_per_end;
    const Mat2<T> per_start = minus_product(part.per_position, per_end, transition.end_per_start);
    part.per_position = plus_product(per_end, per_start, transition.start_per_end);
    part.per_slope = per_start * start_per_new_slope;
  };
  move(s.position);
  move(s.slope);
  s.path = s.path + step.path;
}

/// Goes with cross_material(): the part of the slopes' noise that scattering hides passes into the rest.
template <class T>
FLES_INLINE void follow(Smoother<T>& s, const Kick<T>& kick) {
  const auto& [before, added] = kick;
  const Sym2<T> after = before + added;
  const T inverse_determinant = one_over(larger<T>(determinant(after), kLostShare * (after.xx * after.yy)));
  // As in add_position(), this is the inverse of the sum of the inverses.
  const Sym2<T> hidden = plus_product(before * (determinant(added) * inverse_determinant), added,
                                      larger<T>(determinant(before), 0.0F) * inverse_determinant);
  s.rest.add(hidden, s.position.per_slope, s.slope.per_slope);

  const Mat2<T> before_per_after = as_matrix(before) * (adjugate(after) * inverse_determinant);
  s.position.per_slope = s.position.per_slope * before_per_after;
  s.slope.per_slope = s.slope.per_slope * before_per_after;
}

/// Goes with add_position().
template <class T>
FLES_INLINE void follow(Smoother<T>& s, const Correction<T>& correction) {
  correction.apply(s.position.per_position, s.position.value, s.position.per_qp);
  correction.apply(s.slope.per_position, s.slope.value, s.slope.per_qp);
}

/// The covariance at the first hit, if q/p were known.
template <class T>
FLES_INLINE Covariance4<T> covariance_of(const Smoother<T>& s, const Filter<T>& f) {
  Covariance4<T> sum = s.rest;
  sum.add(f.position_covariance, s.position.per_position, s.slope.per_position);
  sum.add(f.slope_covariance, s.position.per_slope, s.slope.per_slope);
  return sum;
}

}  // namespace fles
