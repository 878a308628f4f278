#pragma once

#include "reco/tracking/ca/candidates.hpp"
#include "reco/tracking/ca/context.hpp"

// Candidates compete for strip clusters in rounds. Each undecided one bids on its free clusters, and is accepted if
// it holds the best bid on all of them. Bids are in a total order, so the winners are those of a sequential pass
// from the best candidate down.
namespace fles {

/// Rounds are numbered through all passes, so a new bid beats any old one and the table is never cleared.
inline constexpr int kMaxBiddingRounds = 255;

struct ClusterCompetition {
  FinderContext context;
  Candidates candidates;
  std::uint64_t* bids;  ///< By cluster.
  int round;            ///< From 1.

  /// From the top: the round, the score, and the place in the list.
  [[nodiscard]] FLES_INLINE std::uint64_t bid_of(int candidate) const {
    const float score = clamped(candidates.entries[candidate].estimate.score + 1024.0F, 0.0F, 4095.0F);
    return static_cast<std::uint64_t>(round) << 56 | static_cast<std::uint64_t>(static_cast<int>(score * 4096)) << 32 |
           ~static_cast<std::uint32_t>(candidate);
  }

  template <class Visit>
  FLES_INLINE void for_each_cluster(int candidate, Visit&& visit) const {
    candidates.for_each_hit(candidate, [&](int hit) {
      const ClusterPair pair = context.grid.clusters_of(hit);
      visit(pair.front);
      visit(pair.back);
    });
  }
};

/// For each candidate.
struct PlaceBids {
  ClusterCompetition competition;

  FLES_INLINE void operator()(int i) const {
    const FinderContext& context = competition.context;
    Candidate& candidate = competition.candidates.entries[i];
    if (candidate.state != Candidate::kUndecided) return;
    const Estimate<float>& estimate = candidate.estimate;
    int shared = 0;
    competition.for_each_cluster(i, [&](int cluster) {
      shared += context.cluster_used[cluster];
      prefetch(competition.bids + cluster);
    });
    const bool viable = estimate.stations >= static_cast<float>(context.pass.min_stations) &&
                        static_cast<float>(shared) <= context.cuts.max_shared * 2 * estimate.stations &&
                        estimate.score - context.cuts.shared_penalty * static_cast<float>(shared) >=
                            context.pass.min_score + context.yield_penalty[candidate.window];
    if (!viable) {
      candidate.state = Candidate::kRejected;
      return;
    }
    const std::uint64_t bid = competition.bid_of(i);
    competition.for_each_cluster(i, [&](int cluster) {
      if (context.cluster_used[cluster] == 0) atomic_max(competition.bids + cluster, bid);
    });
  }
};

/// For each candidate.
struct SettleBids {
  ClusterCompetition competition;

  FLES_INLINE void operator()(int i) const {
    Candidate& candidate = competition.candidates.entries[i];
    if (candidate.state != Candidate::kUndecided) return;
    // Nobody bid on a used cluster in this round, so its bid is an older and lower one.
    const std::uint64_t bid = competition.bid_of(i);
    bool outbid = false;
    competition.for_each_cluster(i, [&](int cluster) { outbid |= competition.bids[cluster] > bid; });
    if (outbid) return;
    candidate.state = Candidate::kAccepted;
    competition.for_each_cluster(i, [&](int cluster) { competition.context.cluster_used[cluster] = 1; });
  }
};

/// For each candidate: appends the accepted ones to the tracks of the earlier passes.
struct KeepWinners {
  List list;  ///< Counts this pass's tracks alone.
  Candidates candidates;
  Candidates tracks;
  const int* earlier_tracks;
  int pass;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    for (int i = pack.first; i < pack.first + pack.count; ++i) {
      if (candidates.entries[i].state != Candidate::kAccepted) continue;
      out.add(1, [&](int entry) {
        const int track = *earlier_tracks + entry;
        tracks.entries[track] = candidates.entries[i];
        tracks.entries[track].pass = pass;
        for (int slot = 0; slot < tracks.hits.stride; ++slot)
          tracks.hits.row(track)[slot] = candidates.hits.row(i)[slot];
      });
    }
  }
};

/// For one item.
struct AddCounts {
  const int* first;
  const int* second;
  int* sum;
  int* passes_done;

  FLES_INLINE void operator()(int /*item*/) const {
    *sum = *first + *second;
    ++*passes_done;
  }
};

}  // namespace fles
