#pragma once

#include "reco/tracking/ca/candidates.hpp"
#include "reco/tracking/ca/gathering.hpp"
#include "reco/tracking/ca/odds.hpp"

// Runs the Kalman filter along candidates. It drops outliers, gathers left-over hits in holes and beyond the end,
// and gives each candidate its score.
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
      visit(s, active);
    }
    for_each_lane<L>(lanes_,
                     [&](int lane) { candidates_.entries[L::lane(items_, lane)].estimate = L::lane(estimate_, lane); });
  }

 private:
  FLES_INLINE void start() {
    const Real qp = clamped<Real>(estimate_.qp, -kMaxQp, kMaxQp);
    // The seed came from these very hits, so it is only a weak prior.
    walk_.start(qp, 0.25F * one_over(estimate_.qp_variance),
                Particle<Real>::with(qp, qp * qp + estimate_.qp_variance, cuts_.mass),
                [](const auto&... /*hit*/) { return Real(0.0F); });
    density_ =
        latest_density<Real>(cuts_.assumed_density, L::gather(context_.density, walk_.slot(walk_.span.second, 0)));
    estimate_.score = opening_score(cuts_, density_, qp) - walk_.filter.chi2 - cuts_.hole_penalty * opening_holes();
    if (context_.pass.min_dedx > 0) {
      const Real loss = L::gather(context_.grid.losses, walk_.slot(walk_.span.second, 0));
      estimate_.score = select(loss > 0.0F, estimate_.score + cuts_.deposit_reward, estimate_.score);
    }
    estimate_.stations = 2.0F;
    holes_ = 0.0F;
  }

  /// Between the first two hits, where the walk does not stop.
  [[nodiscard]] FLES_INLINE Real opening_holes() const {
    const Span<Real>& span = walk_.span;
    Index holes = items_ * 0;
    for_each_lane<L>(L::bits(abs(span.second - span.first) > 1.0F) & lanes_, [&](int lane) {
      const auto first = static_cast<int>(L::lane(span.first, lane));
      const auto second = static_cast<int>(L::lane(span.second, lane));
      const Measurement<float>& a = context_.grid.hits[candidates_.hits.at(L::lane(items_, lane), first)];
      const Measurement<float>& b = context_.grid.hits[candidates_.hits.at(L::lane(items_, lane), second)];
      int count = 0;
      for (int s = first + walk_.step(); s != second; s += walk_.step()) {
        const float share = (context_.detector.stations[s].z() - a.z) / (b.z - a.z);
        const int layer = context_.grid.layer_at(s, L::lane(window_, lane));
        count += context_.expects_hit(layer, a.position + (b.position - a.position) * share) ? 1 : 0;
      }
      L::set_lane(holes, lane, count);
    });
    return L::to_real(holes);
  }

  FLES_INLINE void visit(int s, const Mask& active) {
    // A GPU thread whose candidate has nothing to do here helps the others to search.
    const Team team;
    if (!team.any(active)) return;
    const Filter<Real>& f = walk_.filter;
    Prediction<Real> predicted{};
    Index index{};
    Measurement<Real> hit{};
    Mask present = active;
    if (any(active)) {
      index = walk_.slot(s, 0);
      walk_.advance(s, context_.detector.stations[s].z(), active);
      predicted = {
          f.best_position(), limited(f.best_slope()), f.z, f.full_position_covariance(), walk_.t_origin, f.best_t(),
          f.t_variance,      cuts_.outlier_chi2};
      hit = L::gather(context_.grid.hits, index);
      const Real density = L::gather(context_.density, index);
      present = active && walk_.is_hit(index) &&
                chi2_against(predicted, hit, context_.detector.stations[s].pixels) < cuts_.outlier_chi2;
      density_ = select(present, latest_density(density_, density), density_);
    }

    const Mask missing = active && !present;
    if (team.any(missing)) {
      gather(s, L::bits(missing) & lanes_, predicted, index);
      present = present || (missing && walk_.is_hit(index));
      // To read all again spares a GPU the registers.
      hit = L::gather(context_.grid.hits, index);
    }
    if (!any(present)) return;

    const Real chi2_before = f.chi2;
    hit.t = hit.t - walk_.t_origin;
    walk_.add_from_sensor(hit, s, present);
    const Real gain = cuts_.hit_reward - (f.chi2 - chi2_before) +
                      rarity_score(context_, density_, f.z, predicted.covariance + hit.covariance);
    estimate_.score = select(present, estimate_.score + gain, estimate_.score);
    estimate_.stations = select(present, estimate_.stations + 1.0F, estimate_.stations);
    estimate_.qp = select(present, f.best_qp(), estimate_.qp);
    holes_ = select(present, Real(0.0F), holes_);
  }

  /// Searches station `s` for some lanes, and puts the hit or kNone in their slots and in `index`.
  FLES_INLINE void gather(int s, unsigned lanes, Prediction<Real>& predicted, Index& index) {
    const Index layers = window_ + s * context_.grid.windows;
    const LayerShape<Real> shape = context_.shape_of<L>(layers);
    // A hit must do better for the score than the hole would.
    const Sym2<Real> typical = with_typical_hit(predicted, shape);
    predicted.max_chi2 =
        smaller<Real>(cuts_.hole_penalty + rarity_score(context_, density_, predicted.z, typical), cuts_.gather_chi2);
    const Index best =
        best_hits<L>(context_, s, layers, shape, predicted, lanes, items_ * 0 + kNone, [&](int /*ignored*/, int hit) {
          return cuts_.shared_penalty * static_cast<float>(context_.used_clusters(hit));
        });

    Index is_hole = items_ * 0;
    Index shared = items_ * 0;
    for_each_lane<L>(lanes, [&](int lane) {
      const int hit = L::lane(best, lane);
      candidates_.hits.at(L::lane(items_, lane), s) = hit;
      L::set_lane(index, lane, hit);
      if (hit != kNone) {
        L::set_lane(shared, lane, context_.used_clusters(hit));
      } else if (context_.expects_hit(L::lane(layers, lane), L::lane(predicted.position, lane))) {
        L::set_lane(is_hole, lane, 1);
      }
    });
    holes_ = holes_ + L::to_real(is_hole);
    estimate_.score =
        estimate_.score - cuts_.hole_penalty * L::to_real(is_hole) - cuts_.shared_penalty * L::to_real(shared);
  }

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
  static constexpr int kMostRegisters = 128;
  FinderContext context;
  Candidates candidates;
  const int* chosen;
  Direction direction;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    const auto items = chosen == nullptr ? L::items(pack) : load_pack<L>(chosen, pack);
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
