#pragma once

#include "reco/tracking/ca/context.hpp"
#include "reco/tracking/kalman/material.hpp"
#include "reco/tracking/kalman/motion.hpp"

// Doublets and triplets are judged without a Kalman filter. Each gives angles that the field makes proportional to
// q/p: the kink between two chords, and the angle between a chord and the line from the target.
namespace fles {

/// What small-angle formulas and the field tables get wrong, as a share of the bend.
inline constexpr float kBendError = 0.01F;

template <class T>
struct Deflection {
  Vec2<T> angle;
  Vec2<T> per_qp;
  Vec2<T> variance;    ///< What does not depend on the momentum.
  Vec2<T> scattering;  ///< The rest, at a scattering_scale() of 1.

  /// A generous (q/p)^2 for scattering. Without a field it is the most that the pass allows.
  [[nodiscard]] FLES_INLINE T scattering_qp2(float max_qp) const {
    constexpr float kTiny = 1e-30F;
    const Vec2<T> power{square(per_qp.x), square(per_qp.y)};
    const T estimate = plus_dot(square(dot(angle, per_qp)) + kTiny, power, variance) / square(power.x + power.y);
    return smaller<T>(estimate, square(max_qp));
  }

  [[nodiscard]] FLES_INLINE Vec2<T> total_variance(const T& scale) const {
    return plus_product(variance, scattering, scale);
  }
};

/// A least-squares fit of q/p to deflections.
template <class T>
struct MomentumFit {
  T weight, weighted_qp;

  /// Starts from the spread of the momenta that the pass looks for.
  FLES_INLINE explicit MomentumFit(float max_qp) : weight(4 / square(max_qp)), weighted_qp(0.0F) {}

  FLES_INLINE void add(const Deflection<T>& d, const T& scattering_scale) {
    const Vec2<T> variance = d.total_variance(scattering_scale);
    const Vec2<T> weighted_per_qp{d.per_qp.x / variance.x, d.per_qp.y / variance.y};
    weight = plus_dot(weight, weighted_per_qp, d.per_qp);
    weighted_qp = plus_dot(weighted_qp, weighted_per_qp, d.angle);
  }

  [[nodiscard]] FLES_INLINE T qp() const { return weighted_qp / weight; }
};

template <class T>
FLES_INLINE T chi2_of(const Deflection<T>& d, const T& scattering_scale, const T& qp) {
  const Vec2<T> variance = d.total_variance(scattering_scale);
  const Vec2<T> residual = minus_product(d.angle, d.per_qp, qp);
  return square(residual.x) / variance.x + square(residual.y) / variance.y;
}

template <class T>
FLES_INLINE Vec2<T> variances(const Measurement<T>& hit) {
  return {hit.covariance.xx, hit.covariance.yy};
}

/// The variances of the slopes from scattering and from the error of the bend, at a scattering_scale() of 1.
template <class T>
FLES_INLINE Vec2<T> slope_noise(const Vec2<T>& slope, const T& scattering, const Vec2<T>& per_qp) {
  const Sym2<T> covariance = slope_scattering(slope, path_factor(slope), scattering);
  const T model = square(kBendError) * dot(per_qp, per_qp);
  return {covariance.xx + model, covariance.yy + model};
}

/// The variance of the direction from which the collision is seen at `distance` from the target.
template <class T>
FLES_INLINE Vec2<T> vertex_variance(const DetectorView& detector, const Vec2<T>& direction, const T& distance) {
  return plus_product(Vec2<T>{detector.beam_variance, detector.beam_variance},
                      Vec2<T>{square(direction.x), square(direction.y)}, T(detector.target_variance)) *
         square(one_over(distance));
}

/// Where the field is not smooth: the one that stands for it in kink_of() the hits of these indices.
template <class L, class Real = typename L::Real, class Index = typename L::Index>
FLES_INLINE Vec3<Real> kink_field(const FinderContext& context, const Index& a, const Index& b, const Index& c,
                                  const Vec2<Real>& at_b, const Real& inner_share) {
  return context.field_between<L>(b, at_b, a) * inner_share +
         context.field_between<L>(b, at_b, c) * (1.0F - inner_share);
}

/// The same for pointing(), from the inner hit's field_from_target and its field_towards() the outer.
template <class T>
FLES_INLINE Vec3<T> pointing_field(const DetectorView& detector, const Vec3<T>& from_target, const Vec3<T>& onward,
                                   const T& inner_z, const T& outer_z) {
  const T share = (outer_z - inner_z) / (outer_z - detector.target.z);
  return from_target * (1.0F - share) + onward * share;
}

/// The change of direction at `b`.
template <class T>
FLES_INLINE Deflection<T> kink_of(const Measurement<T>& a, const Measurement<T>& b, const Measurement<T>& c,
                                  const Vec3<T>& field, const T& scattering) {
  const T inner_scale = 1.0F / (b.z - a.z);
  const T outer_scale = 1.0F / (c.z - b.z);
  const Vec2<T> inner = (b.position - a.position) * inner_scale;
  const Vec2<T> outer = (c.position - b.position) * outer_scale;
  const Vec2<T> slope = limited((inner + outer) * T(0.5F));
  const Vec2<T> per_qp = bend(slope, field) * (0.5F * (c.z - a.z));
  return {.angle = outer - inner,
          .per_qp = per_qp,
          .variance = plus_product(
              plus_product(variances(a) * square(inner_scale), variances(b), square(inner_scale + outer_scale)),
              variances(c), square(outer_scale)),
          .scattering = slope_noise(slope, scattering, per_qp)};
}

/// The angle by which the chord from `inner` to `outer` misses the line from the target to `inner`.
template <class T>
FLES_INLINE Deflection<T> pointing(const FinderContext& context, const Measurement<T>& inner,
                                   const Measurement<T>& outer, const Vec3<T>& field_from_target, const T& scattering) {
  const DetectorView& detector = context.detector;
  const T inverse_dz = 1.0F / (outer.z - inner.z);
  const T near = inner.z - detector.target.z;
  const T far = outer.z - detector.target.z;
  const Vec2<T> direction = detector.direction_to(inner.position, inner.z);
  const Vec2<T> chord = (outer.position - inner.position) * inverse_dz;
  const Vec2<T> angle = chord - direction;
  // The force is weighted towards the far end of the path from the target.
  const Vec2<T> mean_slope = limited(plus_product(direction, angle, minus_product<T>(far, 0.5F, near) / (far * 1.5F)));
  const Vec2<T> per_qp = bend(mean_slope, field_from_target) * (0.5F * far);
  const T allowed = square(context.pass.pointing_angle / context.cuts.doublet_sigmas);
  return {.angle = angle,
          .per_qp = per_qp,
          .variance = plus_product(vertex_variance(detector, direction, near) + Vec2<T>{allowed, allowed},
                                   plus_product(variances(outer), variances(inner), square(far * one_over(near))),
                                   square(inverse_dz)),
          .scattering = slope_noise(limited(chord), scattering, per_qp)};
}

}  // namespace fles
