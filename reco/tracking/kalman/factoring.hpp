#pragma once

#include "reco/data/tracks.hpp"
#include "reco/tracking/kalman/filter.hpp"

namespace fles {

/// The filter of a state whose covariance is `c(a, b)`. The time keeps only its correlation with q/p.
template <class T, class State, class Covariance>
FLES_INLINE Filter<T> factored(const State& state, const T& t, const Covariance& c) {
  const T qq = c(kQp, kQp);
  // What is left of a covariance once q/p is known.
  const auto rest = [&](Parameter a, Parameter b) -> T { return c(a, b) - c(a, kQp) * c(b, kQp) / qq; };
  const Sym2<T> position{rest(kX, kX), rest(kX, kY), rest(kY, kY)};
  const Mat2<T> slope_per_position =
      Mat2<T>{rest(kTx, kX), rest(kTx, kY), rest(kTy, kX), rest(kTy, kY)} * inverse(position);
  return {.z = state.z,
          .position = {state.x, state.y},
          .slope = {state.tx, state.ty},
          .qp = state.qp,
          .t = t,
          .qp_shift = 0.0F,
          .qp_weight = 1.0F / qq,
          .position_per_qp = {c(kX, kQp) / qq, c(kY, kQp) / qq},
          .slope_per_qp = {c(kTx, kQp) / qq, c(kTy, kQp) / qq},
          .t_per_qp = c(kT, kQp) / qq,
          .position_covariance = position,
          .slope_per_position = slope_per_position,
          .slope_covariance = Sym2<T>{rest(kTx, kTx), rest(kTx, kTy), rest(kTy, kTy)} +
                              transformed(position, slope_per_position) * T(-1.0F),
          .t_variance = rest(kT, kT),
          .chi2 = 0.0F};
}

/// Whether the covariance that was factored() is positive definite.
template <class T>
FLES_INLINE auto is_positive_definite(const Filter<T>& f) {
  const auto positive = [](const Sym2<T>& matrix) { return matrix.xx > 0.0F && determinant(matrix) > 0.0F; };
  return f.qp_weight > 0.0F && positive(f.position_covariance) && positive(f.slope_covariance) && f.t_variance > 0.0F;
}

}  // namespace fles
