#pragma once

#include "reco/tracking/ca/candidates.hpp"
#include "reco/tracking/ca/triplets.hpp"

// The automaton. Triplets that share a doublet and agree in momentum are neighbours. Station by station from the
// target outward, each triplet takes the level of its best inner neighbour plus one. Chains then read off inward.
namespace fles {

/// The lists of one pass. Each is in the order of the one before it, so their offsets compose.
struct Cells {
  FreeHits free;
  Doublets doublets;
  DoubletPairs pairs;
  Triplets triplets;

  [[nodiscard]] FLES_INLINE int first_triplet_of_doublet(int doublet) const {
    return triplets.list.offsets[pairs.list.offsets[doublet]];
  }
  [[nodiscard]] FLES_INLINE int first_triplet_of_free_hit(int free_hit) const {
    return first_triplet_of_doublet(doublets.list.offsets[free_hit]);
  }
};

/// For each station, and one more: finds the triplets whose outer hit is there.
struct BoundStations {
  Grid grid;
  Cells cells;
  int* station_begin;

  FLES_INLINE void operator()(int station) const {
    station_begin[station] =
        cells.first_triplet_of_free_hit(cells.free.list.offsets[grid.first_hit_of(grid.layer_at(station, 0))]);
  }
};

/// For each window. The batch's lists may hold more than one window's budget, so each window is counted.
struct CheckBudget {
  FinderContext context;
  Cells cells;
  int* stop;

  FLES_INLINE void operator()(int window) const {
    int doublets = 0;
    int pairs = 0;
    for (int station = 0; station < context.detector.station_count; ++station) {
      const int layer = context.grid.layer_at(station, window);
      const auto first_doublet = [&](int of) {
        return cells.doublets.list.offsets[cells.free.list.offsets[context.grid.first_hit_of(of)]];
      };
      const int begin = first_doublet(layer);
      const int end = first_doublet(layer + 1);
      doublets += end - begin;
      pairs += cells.pairs.list.offsets[end] - cells.pairs.list.offsets[begin];
    }
    if (doublets > context.budget.combinations || pairs > context.budget.combinations) *stop = 1;
  }
};

/// For each triplet of one station, after those of the stations before it.
struct LinkTriplets {
  Cells cells;
  float neighbour_chi2;

  FLES_INLINE void operator()(int i) const {
    Triplet* const triplets = cells.triplets.entries;
    Triplet& own = triplets[i];
    const int end = cells.first_triplet_of_doublet(own.inner + 1);
    int best = kNone;
    float best_gain = 0;
    for (int other = cells.first_triplet_of_doublet(own.inner); other < end; ++other) {
      const float chi2 = square(own.qp - triplets[other].qp) / (own.qp_variance + triplets[other].qp_variance);
      const float gain = triplets[other].value - chi2;
      const bool better = chi2 < neighbour_chi2 && gain > best_gain;
      best = better ? other : best;
      best_gain = better ? gain : best_gain;
    }
    if (best == kNone) return;
    own.value += best_gain;
    own.level += triplets[best].level;
    own.next = best;
    triplets[best].continues_another = 1;
  }
};

/// For each triplet: takes its chain if that is the best to end on its outer hit, and no longer one runs through it.
struct CollectChains {
  List list;
  FinderContext context;
  Cells cells;
  Candidates candidates;
  int min_level;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    const Triplet* const triplets = cells.triplets.entries;
    unsigned heads = 0;
    for (int lane = 0; lane < pack.count; ++lane) {
      const Triplet& own = triplets[pack.first + lane];
      heads |= (static_cast<unsigned>(own.continues_another == 0) & static_cast<unsigned>(own.level >= min_level) &
                static_cast<unsigned>(own.value > context.cuts.least_chain_value))
               << lane;
    }
    for_each_bit(heads, [&](int lane) {
      const int own = pack.first + lane;
      if (is_best_on_its_hit(own)) out.add(1, [&](int entry) { write(entry, own); });
    });
  }

 private:
  /// It stops at the first better one, or a hit with very many triplets would cost their square.
  [[nodiscard]] FLES_INLINE bool is_best_on_its_hit(int own) const {
    const Triplet* const triplets = cells.triplets.entries;
    const int free_hit = cells.doublets.free.outer[triplets[own].outer];
    for (int other = own - 1, first = cells.first_triplet_of_free_hit(free_hit); other >= first; --other) {
      if (triplets[other].value >= triplets[own].value) return false;
    }
    for (int other = own + 1, end = cells.first_triplet_of_free_hit(free_hit + 1); other < end; ++other) {
      if (triplets[other].value > triplets[own].value) return false;
    }
    return true;
  }

  FLES_INLINE void write(int entry, int first) const {
    const Grid& grid = context.grid;
    const Triplet* const triplets = cells.triplets.entries;
    candidates.clear_hits(entry);
    const auto place = [&](int free_hit) {
      const int hit = cells.free.hit[free_hit];
      const Layer& layer = grid.layers[grid.layer_of[hit]];
      candidates.hits.at(entry, layer.station) = hit;
      return layer.window;
    };
    const int window = place(cells.doublets.free.outer[triplets[first].outer]);
    place(cells.doublets.free.inner[triplets[first].outer]);
    float weight = 0;
    float weighted_qp = 0;
    for (int i = first; i != kNone; i = triplets[i].next) {
      place(cells.doublets.free.inner[triplets[i].inner]);
      const float own_weight = 1 / triplets[i].qp_variance;
      weight += own_weight;
      weighted_qp += triplets[i].qp * own_weight;
    }
    candidates.entries[entry] = {
        .estimate = {weighted_qp / weight, static_cast<float>(triplets[first].level) / weight, 0, 0},
        .window = window,
        .state = Candidate::kUndecided,
        .seed = 0,
        .pass = 0};
  }
};

}  // namespace fles
