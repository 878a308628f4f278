#pragma once

#include "reco/data/units.hpp"
#include "reco/math/matrix.hpp"

// A charged particle in a magnetic field, with z as the running variable.
namespace fles {

/// Steps in z cannot follow a track that turns back, so slopes and q/p are held within these in the equations.
inline constexpr float kMaxSlope = 5.0F;
inline constexpr float kMaxQp = 50.0F;

/// Path length per unit of z.
template <class T>
FLES_INLINE T path_factor(const Vec2<T>& slope) {
  return quick_sqrt(plus_dot(1.0F, slope, slope));
}

template <class T>
FLES_INLINE Vec2<T> limited(const Vec2<T>& slope) {
  return {clamped<T>(slope.x, -kMaxSlope, kMaxSlope), clamped<T>(slope.y, -kMaxSlope, kMaxSlope)};
}

/// Slopes within the limits, and their path_factor().
template <class T>
struct Heading {
  Vec2<T> slope;
  T path;
};

template <class T>
FLES_INLINE Heading<T> heading_of(const Vec2<T>& slope) {
  const Vec2<T> held = limited(slope);
  return {held, sqrt_in_range(plus_dot(1.0F, held, held))};
}

/// The Lorentz force: the change of the slopes per cm of z, at q/p = 1/GeV.
template <class T>
FLES_INLINE Vec2<T> bend(const Heading<T>& heading, const Vec3<T>& b) {
  const Vec2<T>& t = heading.slope;
  const T across = minus_product<T>(t.y * b.x, t.x, b.y);
  return Vec2<T>{plus_product<T>(t.y * b.z - b.y, t.x, across),
                 plus_product(minus_product(b.x, t.x, b.z), t.y, across)} *
         (kCurvaturePerTesla * heading.path);
}

template <class T>
FLES_INLINE Vec2<T> bend(const Vec2<T>& t, const Vec3<T>& b) {
  return bend(Heading<T>{t, path_factor(t)}, b);
}

/// `factor` times the derivative of bend(heading, b), given as `value`, by the slopes.
template <class T>
FLES_INLINE Mat2<T> bend_gradient(const Heading<T>& heading, const Vec3<T>& b, const Vec2<T>& value, const T& factor) {
  const Vec2<T>& t = heading.slope;
  const T across = minus_product<T>(t.y * b.x, t.x, b.y);
  const T scale = kCurvaturePerTesla * heading.path * factor;
  const Vec2<T> stretch = t * (factor * one_over_in_range(plus_dot(1.0F, t, t)));
  return {two_products(scale, minus_product(across, t.x, b.y), value.x, stretch.x),
          two_products(scale, plus_product(b.z, t.x, b.x), value.x, stretch.y),
          minus_product<T>(value.y * stretch.x, scale, plus_product(b.z, t.y, b.y)),
          two_products(scale, plus_product(across, t.y, b.x), value.y, stretch.y)};
}

/// The field at the start, middle and end of a step.
template <class T>
struct FieldAlong {
  Vec3<T> start, middle, end;
};

/// What a step does to a track, and to small changes of it.
template <class T>
struct Step {
  T dz;
  Vec2<T> position_change, slope_change;
  Vec2<T> position_per_qp, slope_per_qp;
  /// A change of the slopes moves the end by dz * turn, and changes the slopes there by turn * turn.
  Mat2<T> turn;
  T path;          ///< Its length, signed like dz.
  Heading<T> end;  ///< Roughly.
};

/// The variance of the angle by which the tables of the field may make a step wrong.
template <class T>
FLES_INLINE T table_error_of(const Step<T>& step) {
  constexpr float kShareOfTurn = 0.001F;
  return square(kShareOfTurn) * smaller<T>(dot(step.slope_change, step.slope_change), 4.0F);
}

/// The same with the error of the step itself, which matters only where a track is about to turn back.
template <class T>
FLES_INLINE T error_of(const Step<T>& step) {
  constexpr float kPerCubedTurn = 0.1F;
  const T turn2 = smaller<T>(dot(step.slope_change, step.slope_change), 4.0F);
  return plus_product(table_error_of(step), square(kPerCubedTurn * turn2), turn2);
}

/// One third-order Runge-Kutta step.
template <class T>
FLES_INLINE Step<T> step_through(const FieldAlong<T>& field, const Vec2<T>& slope, const T& qp, const T& dz) {
  constexpr float kMaxTurn = 0.3F;  // Keeps the matrix regular for tracks that curl up.
  const T kick = qp * dz;
  const Vec2<T> first = bend(heading_of(slope), field.start);
  const Heading<T> halfway = heading_of(plus_product(slope, first, 0.5F * kick));
  const Vec2<T> middle = bend(halfway, field.middle);
  const Heading<T> end = heading_of(plus_product(slope, middle + middle - first, kick));
  const Vec2<T> last = bend(end, field.end);

  const T sixth = dz * (1.0F / 6);
  const Vec2<T> slope_per_qp = (plus_product(first, middle, T(4.0F)) + last) * sixth;
  const Vec2<T> position_per_qp = plus_product(first, middle, T(2.0F)) * (sixth * dz);
  const Mat2<T> gradient = bend_gradient<T>(halfway, field.middle, middle, 0.5F * kick);
  const auto held = [](const T& value) { return clamped<T>(value, -kMaxTurn, kMaxTurn); };
  return {.dz = dz,
          .position_change = plus_product(slope * dz, position_per_qp, qp),
          .slope_change = slope_per_qp * qp,
          .position_per_qp = position_per_qp,
          .slope_per_qp = slope_per_qp,
          .turn = identity_plus(Mat2<T>{held(gradient.xx), held(gradient.xy), held(gradient.yx), held(gradient.yy)}),
          .path = halfway.path * dz,
          .end = end};
}

}  // namespace fles
