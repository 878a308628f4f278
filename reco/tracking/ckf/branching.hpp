#pragma once

#include "reco/tracking/ckf/matching.hpp"
#include "reco/tracking/kalman/stepper.hpp"

// The second half of a step: each branch names its best ways to go on, each seed keeps the best of those, and the
// kept ones take in their hit and move to the next station.
namespace fles {

/// Walks through entries from the best down: by score, and among equal scores by place.
struct Ranking {
  int begin, end;
  int place = kNone;
  float score = -kIncompatible;

  /// Returns false if no compatible entry is left.
  template <class ScoreOf>
  FLES_INLINE bool next(const ScoreOf& score_of) {
    Ranking best{begin, end, kNone, kIncompatible};
    FLES_UNROLL_ON_GPU(4)
    for (int i = begin; i < end; ++i) {
      const float own = score_of(i);
      if ((own < score || (own == score && i > place)) && own > best.score) best = {begin, end, i, own};
    }
    *this = best;
    return place != kNone;
  }
};

/// One way for a branch to go on.
struct alignas(8) Pick {
  int match;    ///< Or the end of its matches, for the hole.
  int partner;  ///< The match on an overlapping sensor, or kNone.
};

/// Each branch has room for one more than it has matches.
struct Picks {
  Pick* entries;
  int* counts;  ///< By branch.

  [[nodiscard]] FLES_INLINE Pick* of(const Matches& matches, int branch) const {
    return entries + matches.list.offsets[branch] + branch;
  }
};

/// For each branch: the best few of its hits and the hole.
struct PickMatches {
  CkfStep step;
  Matches matches;
  Picks picks;

  FLES_INLINE void operator()(int branch) const {
    const Link& link = step.links[step.link_of(branch)];
    picks.counts[branch] = link.is_tip ? 0 : step.has_started(link) ? pick_best(branch, link) : 1;
  }

 private:
  [[nodiscard]] FLES_INLINE int pick_best(int branch, const Link& link) const {
    // The hole ranks as one more match, after the last.
    const int hole = matches.list.offsets[branch + 1];
    const float hole_gain = step.expects_hit(branch, link) ? -step.context.cuts.hole_penalty : 0;
    const auto gain_of = [&](int match) { return match == hole ? hole_gain : matches.gain[match]; };

    Pick* const picked = picks.of(matches, branch);
    Ranking ranking{matches.list.offsets[branch], hole + 1};
    float least = kIncompatible;
    int count = 0;
    // Each pick can make one further match a repeat, so the turns are bounded.
    while (count < step.cuts.branches_per_surface && ranking.next(gain_of) && ranking.score >= least) {
      least = larger(least, ranking.score - step.cuts.score_margin);
      const int partner = ranking.place == hole ? kNone : partner_of(ranking.place, branch);
      if (partner == kNone || !ranks_before(partner, ranking.place) || partner_of(partner, branch) != ranking.place)
        picked[count++] = {ranking.place, partner};
    }
    return count;
  }

  [[nodiscard]] FLES_INLINE bool ranks_before(int match, int other) const {
    return matches.gain[match] > matches.gain[other] || (matches.gain[match] == matches.gain[other] && match < other);
  }

  /// The branch's match that best suits this one as a second hit, on an overlapping sensor; or kNone.
  [[nodiscard]] FLES_INLINE int partner_of(int match, int branch) const {
    const FinderContext& context = step.context;
    const Grid& grid = context.grid;
    const int hit = matches.pairs.inner[match];
    const BranchState<float>& state = step.branches.states[branch];
    const float scale = scattering_scale(square(state.filter.qp) + state.qp_variance, context.cuts.mass);
    const Prediction<float> beside = prediction_beside(context, grid.hits[hit], step.branches.predictions[branch].slope,
                                                       grid.layers[grid.layer_of[hit]].shape, scale);
    const bool pixels = context.detector.stations[step.station].pixels;
    int best = kNone;
    float least = context.cuts.overlap_chi2;
    // The chi2 in x alone rules most out. It takes no branch, so the loads of a GPU thread overlap.
    const int end = matches.list.offsets[branch + 1];
    const auto is_near = [&](std::ptrdiff_t other) {
      const Measurement<float>& second = grid.hits[matches.pairs.inner[smaller(static_cast<int>(other), end - 1)]];
      const float residual = second.position.x - beside.position.x - beside.slope.x * (second.z - beside.z);
      return square(residual) < context.cuts.overlap_chi2 * (beside.covariance.xx + second.covariance.xx);
    };
    const auto consider = [&](int other) {
      const int second = matches.pairs.inner[other];
      if (other == match || matches.gain[other] == kIncompatible || !may_overlap(context, hit, second)) return;
      const float chi2 = chi2_against(beside, grid.hits[second], pixels);
      best = chi2 < least ? other : best;
      least = smaller(chi2, least);
    };
    scan_rows<OneLane<float>>(matches.list.offsets[branch], end, is_near, [&](int first, unsigned bits) {
      for_each_bit(bits, [&](int i) { consider(first + i); });
    });
    return best;
  }
};

/// Links that may go into the container.
struct Options {
  List list;  ///< Its items are the branches.
  Link* entries;
};

/// For each branch: a link for each of its picks.
struct ListOptions {
  List list;
  CkfStep step;
  Matches matches;
  Picks picks;
  Options options;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    for (int branch = pack.first; branch < pack.first + pack.count; ++branch) {
      out.begin(branch);
      out.add(picks.counts[branch], [&](int entry) {
        for (int k = 0; k < picks.counts[branch]; ++k) options.entries[entry + k] = option_of(branch, k);
      });
    }
  }

 private:
  [[nodiscard]] FLES_INLINE Link option_of(int branch, int k) const {
    Link link = step.links[step.link_of(branch)];
    link.hit = link.beside = kNone;
    link.previous = step.link_of(branch);
    link.is_tip = step.is_last();
    if (!step.has_started(link)) return link;
    const Pick pick = picks.of(matches, branch)[k];
    if (pick.match < matches.list.offsets[branch + 1]) {
      add_hits(link, pick);
    } else if (step.expects_hit(branch, link)) {
      add_hole(link);
    }
    return link;
  }

  FLES_INLINE void add_hole(Link& link) const {
    link.score -= step.context.cuts.hole_penalty;
    ++link.holes;
    ++link.holes_in_a_row;
    link.is_tip |= link.holes > step.cuts.max_holes || link.holes_in_a_row > step.cuts.max_holes_in_a_row;
  }

  FLES_INLINE void add_hits(Link& link, Pick pick) const {
    link.score += matches.gain[pick.match];
    link.hit = matches.pairs.inner[pick.match];
    link.beside = pick.partner == kNone ? kNone : matches.pairs.inner[pick.partner];
    link.density = latest_density(link.density, step.context.density[link.hit]);
    link.holes_in_a_row = 0;
    ++link.stations;
  }
};

/// For each seed: the best few of its branches' options. They are the next branches.
struct ChooseBranches {
  List list;
  CkfStep step;
  const int* seed_count;
  Options options;
  int* chosen;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    const auto first_option = [&](int seed) {
      return options.list.offsets[seed < *seed_count ? step.branches.list.offsets[seed] : *step.branches.list.size];
    };
    for (int seed = pack.first; seed < pack.first + pack.count; ++seed) {
      out.begin(seed);
      Ranking ranking{first_option(seed), first_option(seed + 1)};
      float least = kIncompatible;
      for (int kept = 0; kept < step.cuts.branches_per_seed; ++kept) {
        if (!ranking.next([&](int option) { return options.entries[option].score; }) || ranking.score < least) break;
        least = larger(least, ranking.score - step.cuts.score_margin);
        out.add(1, [&](int entry) { chosen[entry] = ranking.place; });
      }
    }
  }
};

/// For one item: finds where the next branches' links start and end, and stops the batch if they do not fit.
struct ReserveLinks {
  Branches before, after;
  int* first_link;  ///< That of `after`.
  List links;
  int* stop;

  FLES_INLINE void operator()(int /*item*/) const {
    *first_link = *before.first_link + *before.list.size;
    *links.size = *first_link + *after.list.size;
    if (*links.size > links.capacity) *stop = 1;
  }
};

/// For each next branch.
struct AdvanceBranches {
  static constexpr bool kInLanes = true;
  CkfStep step;
  Options options;
  const int* chosen;
  Branches next;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    using Real = typename L::Real;
    const FinderContext& context = step.context;
    const auto option = L::gather(chosen, L::items(pack));
    auto parent = option;
    auto index = option;
    auto moves = option;
    for (int lane = 0; lane < L::kWidth; ++lane) {
      const Link& link = options.entries[L::lane(option, lane)];
      L::set_lane(parent, lane, link.previous - *step.branches.first_link);
      L::set_lane(index, lane, link.hit);
      L::set_lane(moves, lane, step.has_started(link) && !link.is_tip ? 1 : 0);
    }

    BranchState<Real> state = L::gather(step.branches.states, parent);
    const Real qp = clamped<Real>(state.filter.qp, -kMaxQp, kMaxQp);
    Stepper<L> stepper(context.detector, step.direction);
    stepper.filter = state.filter;
    stepper.field = state.field;
    stepper.particle = Particle<Real>::with(qp, qp * qp + state.qp_variance, context.cuts.mass);

    const auto present = L::to_real(index) >= 0.0F;
    if (any(present)) {
      Measurement<Real> hit = L::gather(context.grid.hits, index);
      hit.t = hit.t - state.t_origin;
      stepper.add_from_sensor(hit, step.station, present);
    }
    const Real best_qp = stepper.filter.best_qp();
    for (int lane = 0; lane < pack.count; ++lane) {
      Link& link = step.links[*next.first_link + pack.first + lane] = options.entries[L::lane(option, lane)];
      link.qp = L::lane(best_qp, lane);
    }
    if (step.is_last()) return;

    const int station = step.station + static_cast<int>(step.direction);
    const auto moving = L::to_real(moves) > 0.0F;
    if (any(moving)) stepper.advance(station, context.detector.stations[station].z(), moving);
    state.filter = stepper.filter;
    state.field = stepper.field;
    next.store<L>(pack, state, step.cuts.chi2_max);
  }
};

}  // namespace fles
