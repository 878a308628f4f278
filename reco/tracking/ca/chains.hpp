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

  [[nodiscard]] FLES_INLINE int first_triplet_of_doublet(int doublet) const { return pairs.list.offsets[doublet]; }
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
        cells.first_triplet_of_free_hit(cells.free.before(grid.first_hit_of(grid.layer_at(station, 0))));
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
        return cells.doublets.list.offsets[cells.free.before(context.grid.first_hit_of(of))];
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
    const Triplets& triplets = cells.triplets;
    if (triplets.value[i] == Triplets::kFailed) return;
    const int inner = cells.pairs.doublets.inner[i];
    const int end = cells.first_triplet_of_doublet(inner + 1);
    int best = kNone;
    float best_gain = 0;
    for (int other = cells.first_triplet_of_doublet(inner); other < end; ++other) {
      const float chi2 =
          square(triplets.qp[i] - triplets.qp[other]) / (triplets.qp_variance[i] + triplets.qp_variance[other]);
      const float gain = triplets.value[other] - chi2;
      const bool better = chi2 < neighbour_chi2 && gain > best_gain;
      best = better ? other : best;
      best_gain = better ? gain : best_gain;
    }
    if (best == kNone) return;
    triplets.value[i] += best_gain;
    triplets.level[i] += triplets.level[best];
    triplets.next[i] = best;
    triplets.continues_another[best] = 1;
  }
};

/// For each triplet: lists it if its chain is the best to end on its outer hit, and no longer one runs through it.
struct ListChains {
  List list;
  Cells cells;
  int min_level;
  float least_value;
  int* heads;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    const unsigned bits = Out::kFirstCall ? chosen<L>(pack) : 1;
    out.add(count_bits(bits), [&](int entry) { L::store_set_bits(heads + entry, bits, pack.first); });
  }

 private:
  template <class L>
  [[nodiscard]] FLES_INLINE unsigned chosen(Pack pack) const {
    const Triplets& triplets = cells.triplets;
    const auto unless_head =
        (L::load(triplets.level + pack.first) - min_level) | -L::load(triplets.continues_another + pack.first);
    unsigned bits = 0;
    for_each_lane<L>(L::bits(L::load(triplets.value + pack.first) > least_value) & ~L::sign_bits(unless_head) &
                         first_lanes<L>(pack.count),
                     [&](int lane) { bits |= (is_best_on_its_hit(pack.first + lane) ? 1U : 0U) << lane; });
    return bits;
  }

  /// It stops at the first better one, or a hit with very many triplets would cost their square.
  [[nodiscard]] FLES_INLINE bool is_best_on_its_hit(int own) const {
    const float* const values = cells.triplets.value;
    const int free_hit = cells.doublets.free.outer[cells.pairs.doublets.outer[own]];
    for (int other = own - 1, first = cells.first_triplet_of_free_hit(free_hit); other >= first; --other) {
      if (values[other] >= values[own]) return false;
    }
    for (int other = own + 1, end = cells.first_triplet_of_free_hit(free_hit + 1); other < end; ++other) {
      if (values[other] > values[own]) return false;
    }
    return true;
  }
};

/// For each listed chain: makes it a candidate.
struct CollectChains {
  Grid grid;
  Cells cells;
  const int* heads;
  Candidates candidates;

  FLES_INLINE void operator()(int entry) const {
    const Triplets& triplets = cells.triplets;
    const PairColumns& doublets_of = cells.pairs.doublets;
    const int first = heads[entry];
    candidates.clear_hits(entry);
    const auto place = [&](int free_hit) {
      const int hit = cells.free.hit_at(free_hit);
      const Layer& layer = grid.layers[grid.layer_of[hit]];
      candidates.hits.at(entry, layer.station) = hit;
      return layer.window;
    };
    const int window = place(cells.doublets.free.outer[doublets_of.outer[first]]);
    place(cells.doublets.free.inner[doublets_of.outer[first]]);
    float weight = 0;
    float weighted_qp = 0;
    for (int i = first; i != kNone; i = triplets.next[i]) {
      place(cells.doublets.free.inner[doublets_of.inner[i]]);
      const float own_weight = 1 / triplets.qp_variance[i];
      weight += own_weight;
      weighted_qp += triplets.qp[i] * own_weight;
    }
    candidates.entries[entry] = {
        .estimate = {weighted_qp / weight, static_cast<float>(triplets.level[first]) / weight, 0, 0},
        .window = window,
        .state = Candidate::kUndecided,
        .seed = 0,
        .pass = 0};
  }
};

}  // namespace fles
