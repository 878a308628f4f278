#pragma once

#include "reco/tracking/ca/context.hpp"

// A track's score is twice the logarithm of the odds that a particle, and not chance, lined its hits up. Both finders
// add it up from these terms. `density` is in hits per unit of u and v.
namespace fles {

/// For the first two hits. Chance finds a pair more easily among many hits, and in the wide region of a slow track.
template <class T>
FLES_INLINE T opening_score(const FinderCuts& cuts, const T& density, const T& qp) {
  return -2.0F * rough_log(density * one_over(cuts.assumed_density)) - 2.0F * rough_log(1.0F + qp * qp);
}

/// How many hits chance puts within one sigma. `covariance` is that of a hit's residual on the plane at `z`.
template <class T>
FLES_INLINE T random_hits(const FinderContext& context, const T& density, const T& z, const Sym2<T>& covariance) {
  constexpr float kTwoPi = 6.2831853F;
  return density * (kTwoPi * one_over(square(z - context.detector.target.z))) * quick_sqrt(determinant(covariance));
}

/// For a further hit, before its chi2 is taken off.
template <class T>
FLES_INLINE T rarity_score(const FinderContext& context, const T& density, const T& z, const Sym2<T>& covariance) {
  return -2.0F * rough_log(random_hits(context, density, z, covariance));
}

/// A track keeps the last density that was measured along it.
template <class T>
FLES_INLINE T latest_density(const T& before, const T& at_hit) {
  return select(at_hit > 0.0F, at_hit, before);
}

}  // namespace fles
