#pragma once

#include <array>

#include "reco/tracking/kalman/dedx.hpp"
#include "reco/tracking/kalman/smoother.hpp"

// The result of a fit, with the covariance multiplied out.
namespace fles {

template <class T>
struct FittedState {
  T z, x, y, tx, ty, qp;
  std::array<T, 21> covariances;  ///< As in TrackState.
  T t;                            ///< In a FittedTrack, only the fraction of a nanosecond.
};

template <class T>
struct alignas(kRecordAlignment<T>) FittedTrack {
  FittedState<T> first, last;
  T first_ns, last_ns;  ///< Whole nanoseconds from the zero of the hits' times.
  T chi2, ndf;
  T momentum_measured;  ///< 1 or 0.
  Identification<T> identity;
};

/// A state if q/p were `qp`, and how it changes with q/p.
template <class T>
struct StateGivenQp {
  T z, qp;
  Vec2<T> position, position_per_qp, slope, slope_per_qp;
  T t, t_per_qp;
  Covariance4<T> covariance;
};

/// Takes q/p and the variance of the time from the filter.
template <class T>
FLES_INLINE FittedState<T> state_of(const StateGivenQp<T>& s, const Filter<T>& f) {
  const T qq = one_over(f.qp_weight);
  const Vec2<T> position = s.position + s.position_per_qp * f.qp_shift;
  const Vec2<T> slope = s.slope + s.slope_per_qp * f.qp_shift;
  const Sym2<T> pp = s.covariance.position + outer(s.position_per_qp) * qq;
  const Sym2<T> ss = s.covariance.slope + outer(s.slope_per_qp) * qq;
  const Vec2<T> qp = s.position_per_qp * qq;
  const Vec2<T> qs = s.slope_per_qp * qq;
  const Mat2<T>& sp = s.covariance.slope_with_position;
  const Vec2<T> tx_with = Vec2<T>{sp.xx, sp.xy} + qp * s.slope_per_qp.x;
  const Vec2<T> ty_with = Vec2<T>{sp.yx, sp.yy} + qp * s.slope_per_qp.y;
  const T t = s.t_per_qp;
  // Adding zero turns -0 into 0: which of the two comes out depends on the steps that a back end could skip.
  const auto z = [](const T& value) { return value + 0.0F; };
  // clang-format off
  return {s.z, z(position.x), z(position.y), z(slope.x), z(slope.y), z(s.qp + f.qp_shift),
          {pp.xx,
           z(pp.xy),     pp.yy,
           z(tx_with.x), z(tx_with.y), ss.xx,
           z(ty_with.x), z(ty_with.y), z(ss.xy),    ss.yy,
           z(qp.x),      z(qp.y),      z(qs.x),     z(qs.y),     qq,
           z(qp.x * t),  z(qp.y * t),  z(qs.x * t), z(qs.y * t), z(qq * t), f.t_variance + qq * t * t},
          z(s.t + t * f.qp_shift)};
  // clang-format on
}

template <class T>
FLES_INLINE FittedState<T> state_of(const Filter<T>& f) {
  const Mat2<T> slope_with_position = f.slope_per_position * f.position_covariance;
  const Sym2<T> slope = symmetric_product(slope_with_position, f.slope_per_position) + f.slope_covariance;
  return state_of<T>({f.z, f.qp, f.position, f.position_per_qp, f.slope, f.slope_per_qp, f.t, f.t_per_qp,
                      Covariance4<T>{f.position_covariance, slope_with_position, slope}},
                     f);
}

template <class T>
FLES_INLINE FittedState<T> state_of(const Smoother<T>& s, const Filter<T>& f, const Particle<T>& particle) {
  return state_of<T>({s.z, s.qp, s.position.value, s.position.per_qp, s.slope.value, s.slope.per_qp,
                      f.t - s.path * particle.pace, f.t_per_qp - s.path * particle.pace_per_qp, covariance_of(s, f)},
                     f);
}

}  // namespace fles
