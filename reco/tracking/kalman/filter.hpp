#pragma once

#include "reco/tracking/kalman/material.hpp"
#include "reco/tracking/kalman/motion.hpp"

// The Kalman filter of (x, y, tx, ty, q/p, t).
//
// A textbook filter starts from huge variances and subtracts its way down, which single precision does not survive.
// This one needs no such start and never subtracts variances, because it holds the covariance in factors:
//
//     q/p       has the variance 1 / qp_weight
//     position  = position_per_qp * q/p                                + noise of position_covariance
//     slopes    = slope_per_qp * q/p + slope_per_position * that noise + noise of slope_covariance
//     t         = t_per_qp * q/p                                       + noise of t_variance
//
// A hit then changes only the position's factor, and scattering only the slopes'.
namespace fles {

template <class T>
struct alignas(kRecordAlignment<T>) Measurement {
  Vec2<T> position;
  T z, t;
  Sym2<T> covariance;
  T t_variance;
};

template <class T>
struct Filter {
  // The track if q/p were `qp`, the value at which the equations of motion are linearised.
  T z;
  Vec2<T> position, slope;
  T qp, t;

  T qp_shift;  ///< The best q/p is qp + qp_shift.
  T qp_weight;
  Vec2<T> position_per_qp, slope_per_qp;
  T t_per_qp;

  Sym2<T> position_covariance;
  Mat2<T> slope_per_position;
  Sym2<T> slope_covariance;
  T t_variance;

  T chi2;

  [[nodiscard]] FLES_INLINE Vec2<T> best_position() const { return plus_product(position, position_per_qp, qp_shift); }
  [[nodiscard]] FLES_INLINE Vec2<T> best_slope() const { return plus_product(slope, slope_per_qp, qp_shift); }
  [[nodiscard]] FLES_INLINE T best_qp() const { return qp + qp_shift; }
  [[nodiscard]] FLES_INLINE T best_t() const { return plus_product(t, t_per_qp, qp_shift); }
  [[nodiscard]] FLES_INLINE Sym2<T> full_position_covariance() const {
    return plus_product(position_covariance, outer(position_per_qp), one_over(qp_weight));
  }
  [[nodiscard]] FLES_INLINE Sym2<T> full_slope_covariance() const {
    return transformed(position_covariance, slope_per_position) + slope_covariance +
           outer(slope_per_qp) * one_over(qp_weight);
  }
};

/// The exact state at `second` after the positions of two hits and the time of the first, with no prior on either
/// position or slopes. `step` leaves `first` with `slope`, which need only be a fair guess.
template <class T>
FLES_INLINE Filter<T> start_filter(const Measurement<T>& first, const Measurement<T>& second, const Vec2<T>& slope,
                                   const Step<T>& step, const T& qp, const T& qp_weight, const Particle<T>& particle) {
  const Mat2<T> slope_per_end = step.turn * one_over(step.dz);
  const Vec2<T> miss = second.position - first.position - step.position_change;
  return {.z = second.z,
          .position = second.position,
          .slope = plus_product(slope + step.slope_change, slope_per_end, miss),
          .qp = qp,
          .t = first.t + step.path * particle.pace,
          .qp_shift = 0.0F,
          .qp_weight = qp_weight,
          .position_per_qp = {0.0F, 0.0F},
          .slope_per_qp = minus_product(step.slope_per_qp, slope_per_end, step.position_per_qp),
          .t_per_qp = step.path * particle.pace_per_qp,
          .position_covariance = second.covariance,
          .slope_per_position = slope_per_end,
          .slope_covariance = transformed(first.covariance, slope_per_end),
          .t_variance = first.t_variance,
          .chi2 = 0.0F};
}

/// How the position's noises at the two ends of a step go together.
template <class T>
struct Transition {
  Mat2<T> end_per_start, start_per_end;
};

template <class T>
FLES_INLINE Transition<T> propagate(Filter<T>& f, const Step<T>& step, const T& z, const Particle<T>& particle) {
  const Mat2<T> end_per_slope = step.turn * step.dz;
  const Mat2<T> slope_per_end = step.turn * one_over(step.dz);

  f.z = z;
  f.position = f.position + step.position_change;
  f.slope = f.slope + step.slope_change;
  f.t = plus_product(f.t, step.path, particle.pace);

  const Vec2<T> drift = end_per_slope * f.slope_per_qp;
  f.position_per_qp = f.position_per_qp + drift + step.position_per_qp;
  f.slope_per_qp = plus_product(step.slope_per_qp, slope_per_end, drift);
  f.t_per_qp = plus_product(f.t_per_qp, step.path, particle.pace_per_qp);

  // The new slopes are slope_per_end * (end - start). What the end leaves unknown of the start is in Joseph's form.
  const Mat2<T> end_per_start = identity_plus(end_per_slope * f.slope_per_position);
  const Sym2<T> spread = transformed(f.slope_covariance, end_per_slope);
  const Mat2<T> end_with_start = end_per_start * f.position_covariance;
  const Sym2<T> end = plus_symmetric_product(spread, end_with_start, end_per_start);
  const Mat2<T> start_per_end = transposed(end_with_start) * inverse(end);
  const Mat2<T> gain = slope_per_end * start_per_end;
  f.slope_covariance = plus_symmetric_product(
      transformed(f.position_covariance, minus_product(slope_per_end, gain, end_per_start)), gain * spread, gain);
  f.slope_per_position = slope_per_end - gain;
  f.position_covariance = end;
  return {end_per_start, start_per_end};
}

/// After a way of this length. Clocks that could tell one mass from another must not hold the guess against a track.
template <class T>
FLES_INLINE void allow_for_speed(Filter<T>& f, const T& path, const Particle<T>& particle) {
  f.t_variance = larger<T>(path * path * particle.pace_variance, f.t_variance);
}

/// The slopes' own covariance before a layer, and what the layer adds to it.
template <class T>
struct Kick {
  Sym2<T> slope_covariance, scattering;
};

/// Crosses a thin layer. `radiation_lengths` is negative against the direction of flight, to give the energy back.
/// `step_error` adds to the variance of the scattering angle.
template <class T>
FLES_INLINE Kick<T> cross_material(Filter<T>& f, const Heading<T>& heading, const T& scattering,
                                   const T& radiation_lengths, const Particle<T>& particle, const T& step_error) {
  constexpr float kMaxLoss = 0.2F;          // The linear formula means nothing for a particle that is about to stop.
  constexpr float kLeastVariance = 1e-16F;  // Too small to matter, but its square does not underflow.
  const Kick<T> kick{f.slope_covariance, slope_scattering<T>(heading.slope, heading.path,
                                                             plus_product<T>(step_error + kLeastVariance, scattering,
                                                                             particle.scattering))};
  f.slope_covariance = f.slope_covariance + kick.scattering;
  f.qp = plus_product(f.qp, f.qp, clamped<T>(particle.loss * radiation_lengths * heading.path, -kMaxLoss, kMaxLoss));
  return kick;
}

/// What a hit has shown the position's noise to be: `move - lag_per_qp * q/p`.
template <class T>
struct Correction {
  Vec2<T> move, lag_per_qp;

  /// Corrects something that depends on that noise.
  FLES_INLINE void apply(const Mat2<T>& per_position, Vec2<T>& value, Vec2<T>& per_qp) const {
    value = plus_product(value, per_position, move);
    per_qp = minus_product(per_qp, per_position, lag_per_qp);
  }
};

/// Takes in a position that was measured at the filter's z. Where it is not `present`, its weight is zero, which is
/// cheaper than to select between two filters.
template <class T, class Mask>
FLES_INLINE Correction<T> add_position(Filter<T>& f, const Vec2<T>& measured, const Sym2<T>& covariance,
                                       const Mask& present) {
  const Sym2<T> sum = f.position_covariance + covariance;
  const T inverse_determinant = select(present, one_over(determinant(sum)), T(0.0F));
  const Sym2<T> weight = adjugate(sum) * inverse_determinant;

  const Vec2<T> residual = measured - f.best_position();
  const Vec2<T> weighted_per_qp = weight * f.position_per_qp;
  const T qp_weight = plus_dot(f.qp_weight, weighted_per_qp, f.position_per_qp);
  const T shift = dot(weighted_per_qp, residual) * one_over(qp_weight);
  const Vec2<T> rest = minus_product(residual, f.position_per_qp, shift);
  f.chi2 = plus_product(plus_dot(f.chi2, rest, weight * rest), shift * shift, f.qp_weight);
  f.qp_weight = qp_weight;
  f.qp_shift = f.qp_shift + shift;

  const Correction<T> correction{f.position_covariance * (weight * (measured - f.position)),
                                 f.position_covariance * weighted_per_qp};
  f.position = f.position + correction.move;
  correction.apply(f.slope_per_position, f.slope, f.slope_per_qp);
  assign_where(present, f.position_per_qp, covariance * weighted_per_qp);
  // For 2 x 2 matrices, this weighted sum is the inverse of the sum of the inverses.
  f.position_covariance =
      plus_product(covariance * (determinant(f.position_covariance) * inverse_determinant), f.position_covariance,
                   select(present, determinant(covariance) * inverse_determinant, T(1.0F)));
  return correction;
}

/// Takes in a time that was measured at the filter's z. The mass is a guess, so times are not allowed to move q/p.
template <class T, class Mask>
FLES_INLINE void add_time(Filter<T>& f, const T& measured, const T& variance, const Mask& present) {
  const T weight = select(present, one_over(f.t_variance + variance), T(0.0F));
  const T kept = select(present, variance * weight, T(1.0F));
  f.chi2 = plus_product(f.chi2, square(measured - f.best_t()), weight);
  f.t = plus_product(f.t, measured - f.t, f.t_variance * weight);
  f.t_per_qp = f.t_per_qp * kept;
  f.t_variance = f.t_variance * kept;
}

/// A pixel hit with a time error above this (ns) names a readout frame. All hits of a frame have the same time,
/// so averaging them would claim a precision that is not there.
inline constexpr float kFrameTimeError = 100.0F;

/// The chi2 of a track's time against a frame: zero inside it.
template <class T>
FLES_INLINE T frame_chi2(const T& residual, const T& frame_variance, const T& track_variance) {
  // A frame is sqrt(12) standard deviations long. The 1% allows for errors that were rounded in a file.
  const T outside = larger<T>(abs(residual) - 1.01F * quick_sqrt(3.0F * frame_variance), 0.0F);
  return outside * outside * one_over(track_variance);
}

}  // namespace fles
