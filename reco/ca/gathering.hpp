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
  return Region<T>::around(centre, {square(reach.x), square(reach.y)}, 0.0F, 0.0F, p.t_origin, p.t,
                           context.cuts.time_sigmas * sqrt(p.t_variance + layer.t_variance));
}

FLES_INLINE float chi2_against(const Prediction<float>& p, const Measurement<float>& hit, bool pixels) {
  const Vec2<float> residual = hit.position - p.position - p.slope * (hit.z - p.z);
  const float delay = hit.t - p.t_origin - p.t;
  return dot(residual, inverse(p.covariance + hit.covariance) * residual) +
         (pixels && hit.t_variance > square(kFrameTimeError) ? frame_chi2(delay, hit.t_variance, p.t_variance)
                                                             : square(delay) / (p.t_variance + hit.t_variance));
}

/// Calls `visit(hit)` for each hit of a layer in a region, in the order of the grid.
template <class L, class Visit>
FLES_INLINE void for_each_hit_in(const FinderContext& context, const Layer& layer, const Region<float>& region,
                                 const Visit& visit) {
  search<L>(
      context.grid, layer, region, context.grid.places, [](int hit) { return hit; }, context.budget.hits_per_search,
      [&](int first, unsigned bits) { for_each_bit(bits, [&](int lane) { visit(first + lane); }); });
}

/// The hit that suits one lane's prediction best, or kNone. A cluster that is in use counts against a hit.
template <class L, class Real = typename L::Real>
FLES_INLINE int best_hit(const FinderContext& context, const Layer& layer, const Prediction<Real>& predictions,
                         const Region<Real>& regions, int lane) {
  int best = kNone;
  float best_chi2 = L::lane(predictions.max_chi2, lane);
  for_each_hit_in<L>(context, layer, L::lane(regions, lane), [&](int hit) {
    const float chi2 = chi2_against(L::lane(predictions, lane), context.grid.hits[hit],
                                    context.detector.stations[layer.station].pixels) +
                       context.cuts.shared_penalty * static_cast<float>(context.used_clusters(hit));
    best = chi2 < best_chi2 ? hit : best;
    best_chi2 = smaller(chi2, best_chi2);
  });
  return best;
}

/// The same among the free hits on other sensors than that of the hit `beside`, which the prediction starts from.
template <class L, class Real = typename L::Real>
FLES_INLINE int best_overlap(const FinderContext& context, const Layer& layer, const Prediction<Real>& predictions,
                             const Region<Real>& regions, int lane, int beside) {
  int best = kNone;
  float best_chi2 = context.cuts.overlap_chi2;
  const auto consider = [&](int index) {
    const Measurement<float>& hit = context.grid.hits[index];
    if (hit.z == context.grid.hits[beside].z || context.used_clusters(index) > 0) return;
    const float chi2 = chi2_against(L::lane(predictions, lane), hit, context.detector.stations[layer.station].pixels);
    best = chi2 < best_chi2 ? index : best;
    best_chi2 = smaller(chi2, best_chi2);
  };
  search<L>(
      context.grid, layer, L::lane(regions, lane), context.grid.places, [](int hit) { return hit; },
      context.budget.hits_per_search,
      [&](int first, unsigned bits) {
        // Nearly always there is only `beside` itself. Clearing its bit keeps the branch predictable.
        const auto own = static_cast<unsigned>(beside - first);
        for_each_bit(bits & ~((own < L::kWidth ? 1U : 0U) << (own % L::kWidth)), [&](int i) { consider(first + i); });
      });
  return best;
}

}  // namespace fles
