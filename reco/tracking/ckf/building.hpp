#pragma once

#include "reco/tracking/ca/candidates.hpp"
#include "reco/tracking/ckf/links.hpp"

namespace fles {

/// For each link: a tip with enough hits becomes a candidate, by a walk back through the container.
struct BuildTracks {
  List list;
  CkfStep step;
  Candidates candidates;
  Candidate::State state;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    const Pass& pass = step.context.pass;
    for (int i = pack.first; i < pack.first + pack.count; ++i) {
      const Link& link = step.links[i];
      if (link.is_tip && link.stations >= pass.min_stations && link.score >= pass.min_score) {
        out.add(1, [&](int entry) { build(entry, link); });
      }
    }
  }

 private:
  FLES_INLINE void build(int entry, const Link& tip) const {
    const Grid& grid = step.context.grid;
    candidates.clear_hits(entry);
    for (const Link* link = &tip; link->previous != kNone; link = step.links + link->previous) {
      if (link->hit == kNone) continue;
      candidates.place(grid, entry, grid.layers[grid.layer_of[link->hit]].station, link->hit, link->beside);
    }
    const SeedLabel& seed = step.seeds[tip.seed];
    candidates.entries[entry] = {.estimate = {tip.qp, seed.qp_variance, tip.score, static_cast<float>(tip.stations)},
                                 .window = seed.window,
                                 .state = state,
                                 .seed = seed.number,
                                 .pass = 0};
  }
};

/// For each candidate, after the last round of an competition that no other follows.
struct FlagUndecided {
  Grid grid;
  Candidates candidates;

  FLES_INLINE void operator()(int i) const {
    const Candidate& candidate = candidates.entries[i];
    if (candidate.state == Candidate::kUndecided) grid.window_flags[candidate.window] = 1;
  }
};

}  // namespace fles
