#pragma once

#include "reco/ca/context.hpp"
#include "reco/grid/search.hpp"

// The search for the hit that best suits a track's prediction, among all hits, used or not.
namespace fles {

/// Where a track is expected on a station.
template <class T>
struct Prediction {
  Vec2<T> position, slope;
  T z;
  Sym2<T> covariance;
  T t_origin, t, t_variance;
  T max_chi2;
};

/// A box around everything within the prediction's `max_chi2`.
template <class T>
FLES_INLINE Region<T> region_around(const FinderContext& context, const Prediction<T>& p, const LayerShape<T>& layer) {
  const T per_cm = 1.0F / (p.z - context.detector.target.z);
  const Vec2<T> centre = context.detector.direction_to(p.position, p.z);
  const Vec2<T> stagger = (p.slope - centre) * (abs(p.z - layer.z) + layer.z_spread);
  const T max_chi2 = larger<T>(p.max_chi2, 0.0F);
  const Vec2<T> reach = Vec2<T>{sqrt((p.covariance.xx + layer.variance.x) * max_chi2) + abs(stagger.x),
                                sqrt((p.covariance.yy + layer.variance.y) * max_chi2) + abs(stagger.y)} *
                        per_cm;
  return Region<T>::box(centre, reach, p.t_origin, p.t,
                        context.cuts.time_sigmas * sqrt(p.t_variance + layer.t_variance));
}

FLES_INLINE float chi2_against(const Prediction<float>& p, const Measurement<float>& hit, bool pixels) {
  const Vec2<float> residual = hit.position - p.position - p.slope * (hit.z - p.z);
  const float delay = hit.t - p.t_origin - p.t;
  return dot(residual, inverse(p.covariance + hit.covariance) * residual) +
         (pixels && hit.t_variance > square(kFrameTimeError) ? frame_chi2(delay, hit.t_variance, p.t_variance)
                                                             : square(delay) / (p.t_variance + hit.t_variance));
}

/// For each of `lanes`, the hit with the least chi2 + `penalty(lane, hit)`, if that is below the prediction's limit;
/// otherwise kNone. The hit `ignored` is passed over.
template <class L, class Penalty, class Real = typename L::Real, class Index = typename L::Index>
FLES_INLINE Index best_hits(const FinderContext& context, const Index& layers, const LayerShape<Real>& shapes,
                            const Prediction<Real>& predictions, unsigned lanes, const Index& ignored,
                            const Penalty& penalty) {
  Index best = layers * 0 + kNone;
  std::array<float, L::kWidth> least;
  L::store(least.data(), predictions.max_chi2);
  const auto consider = [&](int lane, int hit) {
    const bool pixels = context.detector.stations[context.grid.layers[L::lane(layers, lane)].station].pixels;
    const float chi2 = chi2_against(L::lane(predictions, lane), context.grid.hits[hit], pixels) + penalty(lane, hit);
    L::set_lane(best, lane, chi2 < least[lane] ? hit : L::lane(best, lane));
    least[lane] = smaller(chi2, least[lane]);
  };
  search<L>(context.all_hits(), layers, region_around(context, predictions, shapes), lanes,
            [&](int lane, int first, unsigned bits) {
              // Often there is only the ignored hit. Clearing its bit keeps the branch predictable.
              const auto own = static_cast<unsigned>(L::lane(ignored, lane) - first);
              bits &= ~((own < 32 ? 1U : 0U) << (own % 32));
              for_each_bit(bits, [&](int i) { consider(lane, first + i); });
            });
  return best;
}

}  // namespace fles
