#pragma once

#include "reco/tracking/ca/odds.hpp"
#include "reco/tracking/ckf/links.hpp"

// The first half of a step: every branch is paired with the hits around its prediction, and each pair is tested. The
// pairs are a flat list, so threads get equal shares of them however unevenly they fall on the branches.
namespace fles {

/// The gain of a hit beyond `chi2_max`.
inline constexpr float kIncompatible = -1e30F;

struct Matches {
  List list;          ///< Its items are the branches.
  PairColumns pairs;  ///< The hit as inner, the branch as outer.
  float* gain;        ///< What the hit would add to the branch's score.
};

/// For each branch.
struct ListMatches {
  List list;
  CkfStep step;
  Matches matches;

  /// A narrower search would hardly ever hold the true hit.
  static constexpr float kLeastChi2 = 0.5F;

  [[nodiscard]] FLES_INLINE PairColumns columns() const { return matches.pairs; }

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    using Real = typename L::Real;
    const FinderContext& context = step.context;
    auto layers = L::items(pack) * 0 + kNone;
    auto vouched = L::items(pack) * 0;
    unsigned searching = 0;
    for (int lane = 0; lane < pack.count; ++lane) {
      const Link& link = step.links[step.link_of(pack.first + lane)];
      L::set_lane(layers, lane, step.layer_of(link));
      L::set_lane(vouched, lane, step.reward_after(link).least > 0 ? 1 : 0);
      searching |= static_cast<unsigned>(!link.is_tip && step.has_started(link)) << lane;
    }
    JointSearch<L, Box, 1> search;
    if (searching != 0) {
      Prediction<Real> predicted = L::gather(step.branches.predictions, L::items(pack));
      const LayerShape<Real> shape = context.shape_of<L>(layers);
      // As for doublets, a search is narrowed where chance alone would fill it; but not that of a loose seed for
      // its first hits.
      const Real chance =
          random_hits(context, step.density_of<L>(L::items(pack)), predicted.z, with_typical_hit(predicted, shape));
      const Real narrowed = smaller(2 * context.cuts.max_random_partners / chance, predicted.max_chi2);
      predicted.max_chi2 = select(L::to_real(vouched) > 0.0F, predicted.max_chi2, narrowed);
      search.queries[0].aim(context.grid, layers, region_around(context, predicted, shape, sqrt(step.cuts.chi2_max)),
                            searching & L::bits(predicted.max_chi2 > kLeastChi2));
    }
    search.locate(context.all_hits());
    search.test(context.all_hits());
    matches.pairs.append<L>(out, pack, [&](const auto& add) { search.report(context.all_hits(), add); });
  }
};

/// For each pair of a branch and a hit.
struct TestMatches {
  static constexpr bool kInLanes = true;
  CkfStep step;
  Matches matches;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    using Real = typename L::Real;
    const FinderContext& context = step.context;
    const auto index = L::gather(matches.pairs.inner, L::items(pack));
    const auto branch = L::gather(matches.pairs.outer, L::items(pack));
    const Measurement<Real> hit = L::gather(context.grid.hits, index);
    const Prediction<Real> predicted = L::gather(step.branches.predictions, branch);
    const Real chi2 = chi2_against(predicted, hit, context.detector.stations[step.station].pixels);
    const Real density = latest_density(step.density_of<L>(branch), L::gather(context.density, index));
    const Real reward =
        context.cuts.hit_reward + rarity_score(context, density, predicted.z, predicted.covariance + hit.covariance);

    for (int lane = 0; lane < pack.count; ++lane) {
      const RewardRange range = step.reward_after(step.links[step.link_of(L::lane(branch, lane))]);
      const float earned = clamped(L::lane(reward, lane), range.least, range.most);
      const float penalty =
          context.cuts.shared_penalty * static_cast<float>(context.used_clusters(L::lane(index, lane)));
      const float gain = earned - L::lane(chi2, lane) - penalty;
      matches.gain[pack.first + lane] =
          L::lane(chi2, lane) < step.cuts.chi2_max && gain > kIncompatible ? gain : kIncompatible;
    }
  }
};

}  // namespace fles
