#pragma once

#include "reco/exec/least.hpp"
#include "reco/tracking/ca/context.hpp"
#include "reco/tracking/grid/search.hpp"

// The search for the hit that best suits a track's prediction, among all hits, used or not.
namespace fles {

/// Where a track is expected on a station.
template <class T>
struct alignas(kRecordAlignment<T>) Prediction {
  Vec2<T> position, slope;
  T z;
  Sym2<T> covariance;
  T t_origin, t, t_variance;
  T max_chi2;
};

/// The covariance of a typical hit's residual.
template <class T>
FLES_INLINE Sym2<T> with_typical_hit(const Prediction<T>& p, const LayerShape<T>& layer) {
  return p.covariance + Sym2<T>{layer.variance.x, 0.0F, layer.variance.y};
}

/// A box around everything within the prediction's `max_chi2`.
template <class T>
FLES_INLINE Box<T> region_around(const FinderContext& context, const Prediction<T>& p, const LayerShape<T>& layer,
                                 float time_sigmas) {
  const T per_cm = one_over(abs(p.z - context.detector.target.z));
  const Vec2<T> centre = context.detector.direction_to(p.position, p.z);
  const Vec2<T> stagger = (p.slope - centre) * (abs(p.z - layer.z) + layer.z_spread);
  const T max_chi2 = larger<T>(p.max_chi2, 0.0F);
  const Vec2<T> reach = Vec2<T>{quick_sqrt((p.covariance.xx + layer.variance.x) * max_chi2) + abs(stagger.x),
                                quick_sqrt((p.covariance.yy + layer.variance.y) * max_chi2) + abs(stagger.y)} *
                        per_cm;
  return {
      centre, reach,
      Interval<T>::after_hit(context.grid, p.t_origin, p.t, time_sigmas * quick_sqrt(p.t_variance + layer.t_variance))};
}

template <class T>
FLES_INLINE T chi2_against(const Prediction<T>& p, const Measurement<T>& hit, bool pixels) {
  const Vec2<T> residual = minus_product(hit.position - p.position, p.slope, hit.z - p.z);
  const T delay = hit.t - p.t_origin - p.t;
  T in_time = square(delay) * one_over(p.t_variance + hit.t_variance);
  if (pixels)
    in_time =
        select(hit.t_variance > square(kFrameTimeError), frame_chi2(delay, hit.t_variance, p.t_variance), in_time);
  return dot(residual, inverse(p.covariance + hit.covariance) * residual) + in_time;
}

/// Where a track that made `hit` is expected on an overlapping sensor. `scale` is its scattering_scale().
template <class T>
FLES_INLINE Prediction<T> prediction_beside(const FinderContext& context, const Measurement<T>& hit,
                                            const Vec2<T>& slope, const LayerShape<T>& layer, const T& scale) {
  // The slopes are about as uncertain as the direction from the target.
  const T blur = square(2.0F * layer.z_spread) * layer.scattering_from_target * scale;
  return {hit.position,
          slope,
          hit.z,
          hit.covariance + Sym2<T>{blur, 0.0F, blur},
          hit.t,
          0.0F,
          hit.t_variance + square(layer.z_spread * (2 / kLightSpeed)),
          context.cuts.overlap_chi2};
}

/// Whether `other` is free, and on another sensor than `hit`. If either names none, only their z can tell.
FLES_INLINE bool may_overlap(const FinderContext& context, int hit, int other) {
  const Grid& grid = context.grid;
  const std::int32_t sensor = grid.sensor_of(hit);
  const std::int32_t other_sensor = grid.sensor_of(other);
  const bool are_named = sensor != kNoSensor && other_sensor != kNoSensor;
  return (are_named ? sensor != other_sensor : grid.hits[hit].z != grid.hits[other].z) &&
         context.used_clusters(other) == 0;
}

/// For each of `lanes`, the hit with the least chi2 + `penalty(ignored, hit)`, if that is below the prediction's limit;
/// otherwise kNone. The hit `ignored` is passed over. No penalty is negative.
template <class L, class Penalty, class Real = typename L::Real, class Index = typename L::Index>
FLES_INLINE Index best_hits(const FinderContext& context, int station, const Index& layers,
                            const LayerShape<Real>& shapes, const Prediction<Real>& predictions, unsigned lanes,
                            const Index& ignored, const Penalty& penalty) {
  struct Probe {
    std::array<float, kFields<Prediction>> prediction;
    int station, ignored;
  };
  const auto probe_of = [&](int lane) {
    return Probe{fields_of(L::lane(predictions, lane)), station, L::lane(ignored, lane)};
  };
  const auto value_of = [&](const Probe& probe, int hit) {
    const auto predicted = same_bytes<Prediction<float>>(probe.prediction);
    const bool pixels = context.detector.stations[probe.station].pixels;
    const float chi2 = chi2_against(predicted, OneLane<float>::gather(context.grid.hits, hit), pixels);
    // A GPU then reads no more of most hits. To a core, the branch would cost more.
    if (L::kWidth == 1 && !(chi2 < predicted.max_chi2)) return kUnsuitable;
    const float value = chi2 + penalty(probe.ignored, hit);
    return value < predicted.max_chi2 ? value : kUnsuitable;
  };
  const auto queries =
      query_for<L>(context.grid, layers, region_around(context, predictions, shapes, context.cuts.time_sigmas), lanes);
  const auto find = [&](const auto& add) {
    search_apart(context.all_hits(), queries, [&](int lane, int first, unsigned bits) {
      const auto own = static_cast<unsigned>(L::lane(ignored, lane) - first);
      add(lane, first, bits & ~((own < 32 ? 1U : 0U) << (own % 32)));
    });
  };
  return least_found<L>(probe_of, find, value_of);
}

}  // namespace fles
