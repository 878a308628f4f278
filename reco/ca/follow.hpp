#pragma once

#include "reco/ca/candidates.hpp"
#include "reco/ca/gathering.hpp"

// Runs the Kalman filter along candidates. It drops outliers, gathers left-over hits in holes, beyond the end and on
// overlapping sensors, and gives each candidate its score: twice the logarithm of the odds that a particle, and not
// chance, lined its hits up.
namespace fles {

template <class L>
class Follower {
 public:
  using Real = typename L::Real;
  using Mask = typename L::Mask;
  using Index = typename L::Index;

  FLES_INLINE Follower(const FinderContext& context, const Candidates& candidates, const Index& items, int count,
                       Direction direction)
      : context_(context),
        cuts_(context.cuts),
        candidates_(candidates),
        items_(items),
        window_(L::gather(&candidates.entries->window, items * static_cast<int>(sizeof(Candidate) / sizeof(int)))),
        lanes_(first_lanes<L>(count)),
        walk_(context.detector, context.grid.hits, candidates.hits, items, direction),
        estimate_(L::gather(&candidates.entries->estimate, items, sizeof(Candidate))) {}

  FLES_INLINE void run() {
    start();
    for (int s = walk_.begin(); s != walk_.end(); s += walk_.step()) {
      const Mask active = walk_.is_past(s, walk_.span.second) &&
                          (!walk_.is_past(s, walk_.span.last) || holes_ <= static_cast<float>(cuts_.max_holes));
      if (any(active)) visit(s, active);
    }
    for_each_bit(lanes_,
                 [&](int lane) { candidates_.entries[L::lane(items_, lane)].estimate = L::lane(estimate_, lane); });
  }

 private:
  FLES_INLINE void start() {
    const Real qp = clamped<Real>(estimate_.qp, -kMaxQp, kMaxQp);
    // The seed came from these very hits, so it is only a weak prior.
    walk_.start(qp, 0.25F / estimate_.qp_variance,
                Particle<Real>::with(qp, qp * qp + estimate_.qp_variance, cuts_.mass),
                [&](const Measurement<Real>& hit, const Real& station, const Vec2<Real>& slope) {
                  if (walk_.step() < 0) gather_overlaps(L::to_index(station), hit, slope, lanes_);
                  return Real(0.0F);
                });
    density_ = cuts_.assumed_density;
    note_density(walk_.slot(walk_.span.second, 0), walk_.span.second >= 0.0F);
    // Chance finds a first pair more easily among many hits, and in the wide region of a slow track.
    estimate_.score =
        -2.0F * rough_log(density_ / cuts_.assumed_density) - 2.0F * rough_log(1.0F + qp * qp) - walk_.filter.chi2;
    estimate_.stations = 2.0F;
    holes_ = 0.0F;
  }

  FLES_INLINE void visit(int s, const Mask& active) {
    walk_.advance(s, context_.detector.stations[s].z(), active);
    const Filter<Real> before = walk_.filter;
    const Sym2<Real> spread = before.full_position_covariance();

    Index index = walk_.slot(s, 0);
    Mask present = active && walk_.is_hit(index);
    Measurement<Real> hit = add(index, s, present, before);
    present = present && walk_.filter.chi2 - before.chi2 < cuts_.outlier_chi2;
    note_density(index, present);
    // Times the root of a covariance's determinant, this is how many hits chance puts within one sigma.
    const Real chance = density_ * (kTwoPi / square(before.z - context_.detector.target.z));

    // The inward walk has looked for overlaps beside all hits that were there before.
    Mask is_new = present && Mask(walk_.step() < 0);
    const Mask missing = active && !present;
    if (any(missing)) {
      assign_where(missing, walk_.filter, before);
      gather(s, missing, spread, chance, index);
      const Mask found = missing && walk_.is_hit(index);
      if (any(found)) hit = add(index, s, found, before);
      present = present || found;
      is_new = is_new || found;
    }

    const Real gain = cuts_.hit_reward - (walk_.filter.chi2 - before.chi2) -
                      2.0F * rough_log(chance * sqrt(determinant(spread + hit.covariance)));
    estimate_.score = select(present, estimate_.score + gain, estimate_.score);
    estimate_.stations = select(present, estimate_.stations + 1.0F, estimate_.stations);
    estimate_.qp = select(present, walk_.filter.best_qp(), estimate_.qp);
    holes_ = select(present, Real(0.0F), holes_);
    if (any(is_new)) gather_overlaps(items_ * 0 + s, hit, limited(walk_.filter.best_slope()), L::bits(is_new) & lanes_);
  }

  /// Takes in a hit, moved along the track from its sensor to the station's z. Returns it unmoved.
  FLES_INLINE Measurement<Real> add(const Index& index, int s, const Mask& present, const Filter<Real>& before) {
    const Measurement<Real> hit = walk_.measurement(index);
    Measurement<Real> moved = hit;
    moved.position = hit.position + limited(before.best_slope()) * (before.z - hit.z);
    walk_.add(moved, s, present);
    return hit;
  }

  /// A track keeps the last density that was measured along it.
  FLES_INLINE void note_density(const Index& hit, const Mask& present) {
    const Real measured = L::gather(context_.density, hit);
    density_ = select(present && measured > 0.0F, measured, density_);
  }

  /// Searches station `s` for the `missing` lanes, and puts the hit or kNone in their slots and in `index`.
  FLES_INLINE void gather(int s, const Mask& missing, const Sym2<Real>& spread, const Real& chance, Index& index) {
    const Filter<Real>& f = walk_.filter;
    const Index layers = window_ + s * context_.grid.windows;
    const LayerShape<Real> shape = context_.shape_of<L>(layers);
    // A hit must do better for the score than the hole would.
    const Real area = sqrt(determinant(spread + Sym2<Real>{shape.variance.x, 0.0F, shape.variance.y}));
    const Real max_chi2 = smaller<Real>(cuts_.hole_penalty - 2.0F * rough_log(chance * area), cuts_.gather_chi2);
    const Prediction<Real> predicted{
        f.best_position(), limited(f.best_slope()), f.z, spread, walk_.t_origin, f.best_t(), f.t_variance, max_chi2};
    const unsigned lanes = L::bits(missing) & lanes_;
    const Index best = best_hits<L>(
        context_, layers, shape, predicted, lanes, items_ * 0 + kNone,
        [&](int /*lane*/, int hit) { return cuts_.shared_penalty * static_cast<float>(context_.used_clusters(hit)); });

    Index is_hole = items_ * 0;
    Index shared = items_ * 0;
    for_each_bit(lanes, [&](int lane) {
      const Layer& layer = context_.grid.layers[L::lane(layers, lane)];
      const int hit = L::lane(best, lane);
      candidates_.hits.at(L::lane(items_, lane), s, 0) = hit;
      candidates_.hits.at(L::lane(items_, lane), s, 1) = kNone;
      L::set_lane(index, lane, hit);
      if (hit != kNone) {
        L::set_lane(shared, lane, context_.used_clusters(hit));
      } else if (layer.hits > 0 && context_.detector.is_sensitive(s, L::lane(predicted.position.x, lane),
                                                                  L::lane(predicted.position.y, lane))) {
        L::set_lane(is_hole, lane, 1);
      }
    });
    holes_ = holes_ + L::to_real(is_hole);
    estimate_.score =
        estimate_.score - cuts_.hole_penalty * L::to_real(is_hole) - cuts_.shared_penalty * L::to_real(shared);
  }

  /// Looks for a second hit beside `hit`, on an overlapping sensor of the same station.
  FLES_INLINE void gather_overlaps(const Index& station, const Measurement<Real>& hit, const Vec2<Real>& slope,
                                   unsigned lanes) const {
    const Index layers = window_ + station * context_.grid.windows;
    const LayerShape<Real> shape = context_.shape_of<L>(layers);
    lanes &= L::bits(shape.z_spread > 0.0F);
    if (lanes == 0) return;
    // The slopes are about as uncertain as the direction from the target.
    const Real blur = square(2.0F * shape.z_spread) * shape.scattering_from_target * walk_.particle.scattering;
    const Prediction<Real> predicted{
        hit.position,   slope, hit.z,          hit.covariance + Sym2<Real>{blur, 0.0F, blur},
        walk_.t_origin, hit.t, hit.t_variance, cuts_.overlap_chi2};
    const Index beside =
        L::gather(candidates_.hits.slots, items_ * candidates_.hits.stride + station * kSlotsPerStation);
    const Index best = best_hits<L>(context_, layers, shape, predicted, lanes, beside, [&](int lane, int other) {
      const bool may_join = context_.grid.hits[other].z != L::lane(hit.z, lane) && context_.used_clusters(other) == 0;
      return may_join ? 0 : cuts_.overlap_chi2;
    });
    for_each_bit(L::bits(walk_.is_hit(best)), [&](int lane) {
      int* const slots = &candidates_.hits.at(L::lane(items_, lane), L::lane(station, lane));
      const int own = L::lane(beside, lane);
      const int other = L::lane(best, lane);
      const bool is_before = context_.grid.hits[other].z < context_.grid.hits[own].z;
      slots[0] = is_before ? other : own;
      slots[1] = is_before ? own : other;
    });
  }

  static constexpr float kTwoPi = 6.2831853F;

  const FinderContext& context_;
  const FinderCuts& cuts_;
  const Candidates& candidates_;
  Index items_, window_;
  unsigned lanes_;  ///< Those that hold a candidate of their own.
  Walk<L> walk_;
  Estimate<Real> estimate_;
  Real density_;
  Real holes_;  ///< Since the last hit.
};

/// For each candidate, or for each entry of `chosen` if there is that list.
struct FollowCandidates {
  static constexpr bool kInLanes = true;
  FinderContext context;
  Candidates candidates;
  const int* chosen;
  Direction direction;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    const auto items = chosen == nullptr ? L::items(pack) : L::gather(chosen, L::items(pack));
    Follower<L>(context, candidates, items, pack.count, direction).run();
  }
};

/// For each candidate, after the inward walk: lists those that lack a hit where that walk could not look, on or
/// after its first two stations.
struct ListUnfinished {
  List list;
  Candidates candidates;
  int stations;
  float min_score;
  int* chosen;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    for (int i = pack.first; i < pack.first + pack.count; ++i) {
      const Estimate<float>& estimate = candidates.entries[i].estimate;
      if ((candidates.hits.at(i, stations - 1) == kNone || candidates.hits.at(i, stations - 2) == kNone) &&
          estimate.stations >= static_cast<float>(kMinStations) && estimate.score >= min_score) {
        out.add(1, [&](int entry) { chosen[entry] = i; });
      }
    }
  }
};

}  // namespace fles
