#pragma once

#include "reco/ca/candidates.hpp"
#include "reco/ca/context.hpp"
#include "reco/grid/search.hpp"

// Runs the Kalman filter along candidates. It drops outliers, gathers left-over hits in holes and beyond the end,
// and gives each candidate its score.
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

/// For each candidate.
struct FollowCandidates {
  static constexpr bool kInLanes = true;
  FinderContext context;
  Candidates candidates;
  Direction direction;
  bool gather_overlaps;
  bool gather;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    using Real = typename L::Real;
    using Mask = typename L::Mask;
    using Index = typename L::Index;
    const FinderCuts& cuts = context.cuts;
    const Index items = L::items(pack);
    const unsigned in_pack = first_lanes<L>(pack.count);
    const Estimate<Real> seed = L::gather(&candidates.entries->estimate, items, sizeof(Candidate));
    const Real qp = clamped<Real>(seed.qp, -kMaxQp, kMaxQp);

    Walk<L> walk(context.detector, context.grid.hits, candidates.hits, items, direction);
    walk.start(qp, 0.25F / seed.qp_variance, Particle<Real>::with(qp, qp * qp + seed.qp_variance, cuts.mass),
               [&](const Measurement<Real>& hit, const Real& station, const Vec2<Real>& slope) {
                 if (gather_overlaps) {
                   find_overlaps(pack, walk, hit, slope, in_pack,
                                 [&](int lane) { return static_cast<int>(L::lane(station, lane)); });
                 }
                 return Real(0.0F);
               });

    Real score = 2 * cuts.hit_reward - walk.filter.chi2;
    Real stations = 2.0F;
    Real holes = 0.0F;  // Since the last hit.
    Real best_qp = qp;
    for (int s = walk.begin(); s != walk.end(); s += walk.step()) {
      const Mask beyond = walk.is_past(s, walk.span.last);
      const Mask active = walk.is_past(s, walk.span.second) && (!beyond || holes <= (gather ? static_cast<float>(cuts.max_holes) : -1.0F));
      if (!any(active)) continue;
      walk.advance(s, context.detector.stations[s].z(), active);

      const Filter<Real> before = walk.filter;
      const Sym2<Real> spread = before.full_position_covariance();
      const Vec2<Real> slope = limited(before.best_slope());
      const auto try_hit = [&](const Index& index, const Mask& present) {
        Measurement<Real> hit = walk.measurement(index);
        hit.position = hit.position + slope * (before.z - hit.z);
        walk.add(hit, s, present);
        return hit;
      };

      Index index = walk.slot(s, 0);
      Mask present = active && walk.is_hit(index);
      Measurement<Real> hit = try_hit(index, present);
      present = present && walk.filter.chi2 - before.chi2 < cuts.outlier_chi2;

      const Mask missing = active && !present;
      if (any(missing)) {
        assign_where(missing, walk.filter, before);
        Real expected = 0.0F;
        Real shared = 0.0F;
        find_missing(pack, walk, s, spread, L::bits(missing) & in_pack, index, expected, shared);
        const Mask found = missing && walk.is_hit(index);
        if (any(found)) hit = try_hit(index, found);
        present = present || found;
        holes = select(missing, holes + expected, holes);
        score = select(found, score - cuts.shared_penalty * shared, score);
      }

      const Real area = rough_log(determinant(spread + hit.covariance) / determinant(hit.covariance));
      const Real gain = cuts.hit_reward - (walk.filter.chi2 - before.chi2) - cuts.area_weight * area;
      score = select(present, score + gain, select(missing, score - cuts.hole_penalty * smaller<Real>(holes, 1.0F), score));
      stations = select(present, stations + 1.0F, stations);
      holes = select(present, Real(0.0F), holes);
      best_qp = select(present, walk.filter.best_qp(), best_qp);
      if (gather_overlaps && any(present)) {
        find_overlaps(pack, walk, walk.measurement(index), limited(walk.filter.best_slope()), L::bits(present) & in_pack,
                      [s](int /*lane*/) { return s; });
      }
    }

    const Estimate<Real> result{best_qp, seed.qp_variance, score, stations};
    for (int lane = 0; lane < pack.count; ++lane) candidates.entries[pack.first + lane].estimate = L::lane(result, lane);
  }

 private:
  /// Searches station `s` for the `lanes` that have no hit there, and puts what it finds, or kNone, in their slots
  /// and in `index`. `expected` becomes 1 where there is no hit but should be, and `shared` the clusters in use.
  template <class L, class Real = typename L::Real>
  FLES_INLINE void find_missing(Pack pack, const Walk<L>& walk, int s, const Sym2<Real>& spread, unsigned lanes,
                                typename L::Index& index, Real& expected, Real& shared) const {
    const Filter<Real>& f = walk.filter;
    const Prediction<Real> predicted{f.best_position(), limited(f.best_slope()), f.z, spread,
                                     walk.t_origin,     f.best_t(),              f.t_variance, context.cuts.gather_chi2};
    auto is_expected = index * 0;
    auto used = index * 0;
    for_each_bit(lanes, [&](int lane) {
      const int item = pack.first + lane;
      const Layer& layer = context.grid.layers[context.grid.layer_at(s, candidates.entries[item].window)];
      Prediction<float> p = L::lane(predicted, lane);
      const Sym2<float> typical{layer.shape.variance.x, 0, layer.shape.variance.y};
      p.max_chi2 -= context.cuts.gather_area_weight * rough_log(determinant(p.covariance + typical) / determinant(typical));
      const int hit = gather ? best_hit<L>(layer, p, kNone) : kNone;
      candidates.hits.at(item, s, 0) = hit;
      candidates.hits.at(item, s, 1) = kNone;
      L::set_lane(index, lane, hit);
      if (hit != kNone) {
        L::set_lane(used, lane, context.used_clusters(hit));
      } else if (layer.hits > 0 && context.detector.is_sensitive(s, p.position.x, p.position.y)) {
        L::set_lane(is_expected, lane, 1);
      }
    });
    expected = L::to_real(is_expected);
    shared = L::to_real(used);
  }

  /// Looks for a second hit beside `hit`, on an overlapping sensor.
  template <class L, class StationOf, class Real = typename L::Real>
  FLES_INLINE void find_overlaps(Pack pack, const Walk<L>& walk, const Measurement<Real>& hit, const Vec2<Real>& slope,
                                 unsigned lanes, const StationOf& station_of) const {
    const Prediction<Real> predicted{hit.position, slope, hit.z,          hit.covariance,
                                     walk.t_origin, hit.t, hit.t_variance, context.cuts.overlap_chi2};
    for_each_bit(lanes, [&](int lane) {
      const int item = pack.first + lane;
      const int s = station_of(lane);
      const Layer& layer = context.grid.layers[context.grid.layer_at(s, candidates.entries[item].window)];
      int& first = candidates.hits.at(item, s, 0);
      int& second = candidates.hits.at(item, s, 1);
      if (layer.shape.z_spread == 0 || second != kNone) return;
      Prediction<float> p = L::lane(predicted, lane);
      const float blur = square(2 * layer.shape.z_spread) * context.detector.stations[s].scattering *
                         L::lane(walk.particle.scattering, lane) * 2;
      p.covariance = p.covariance + Sym2<float>{blur, 0, blur};
      const int other = best_hit<L>(layer, p, first);
      if (other == kNone) return;
      const bool is_before = context.grid.hits[other].z < p.z;
      second = is_before ? first : other;
      first = is_before ? other : first;
    });
  }

  /// The hit of a layer that suits a prediction best, or kNone. With `beside`, only free hits on another sensor count.
  template <class L>
  [[nodiscard]] FLES_INLINE int best_hit(const Layer& layer, const Prediction<float>& p, int beside) const {
    if (!(p.max_chi2 > 0)) return kNone;
    const Grid& grid = context.grid;
    const float scale2 = p.max_chi2 / square(p.z - context.detector.target.z);
    const Vec2<float> centre = context.detector.direction_to(p.position, p.z);
    const Vec2<float> stagger = (p.slope - centre) * (2 * layer.shape.z_spread / (p.z - context.detector.target.z));
    const Vec2<float> reach{sqrt((p.covariance.xx + layer.shape.variance.x) * scale2) + abs(stagger.x),
                            sqrt((p.covariance.yy + layer.shape.variance.y) * scale2) + abs(stagger.y)};
    const auto region = Region<float>::around(centre, {square(reach.x), square(reach.y)}, 0, 0, p.t_origin, p.t,
                                              context.cuts.time_sigmas * sqrt(p.t_variance + layer.shape.t_variance));
    const bool pixels = context.detector.stations[layer.station].pixels;
    int best = kNone;
    float best_chi2 = p.max_chi2;
    const auto consider = [&](int index) {
      const Measurement<float>& hit = grid.hits[index];
      const int used = context.used_clusters(index);
      if (beside != kNone && (hit.z == p.z || used > 0)) return;
      const Vec2<float> residual = hit.position - p.position - p.slope * (hit.z - p.z);
      const float delay = hit.t - p.t_origin - p.t;
      const float chi2 = dot(residual, inverse(p.covariance + hit.covariance) * residual) +
                         (pixels && hit.t_variance > square(kFrameTimeError)
                              ? frame_chi2(delay, hit.t_variance, p.t_variance)
                              : square(delay) / (p.t_variance + hit.t_variance)) +
                         context.cuts.shared_penalty * static_cast<float>(used);
      if (chi2 < best_chi2) {
        best_chi2 = chi2;
        best = index;
      }
    };
    search<L>(
        grid, layer, region, grid.places, [](int hit) { return hit; }, context.budget.hits_per_search,
        [&](int first, unsigned bits) { for_each_bit(bits, [&](int lane) { consider(first + lane); }); });
    return best;
  }
};

}  // namespace fles
