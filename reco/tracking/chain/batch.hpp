#pragma once

#include <optional>

#include "reco/tracking/ca/chains.hpp"
#include "reco/tracking/chain/ckf_sweep.hpp"
#include "reco/tracking/chain/loader.hpp"
#include "reco/tracking/chain/plan.hpp"

namespace fles {

/// The sizes of a batch's lists. They live beside the stages, and the host reads them once, at the end.
struct Counts {
  int stop;  ///< See Launch::stop.
  int passes_done;
  int faulty, hits_masked;  ///< See LoadHits.
  int one, stations, windows, layers, slabs, loaded, cells;
  int hits, free_hits, doublets, pairs, candidates, unfinished, winners;
  std::array<int, 2> tracks;  ///< Before and after a pass, in turn.
  int own_seeds, own_tracks, hit_ids;
  CkfCounts ckf;
  std::array<int, kMaxStations + 1> station_triplets;
};

/// Where a batch leaves its results, in the executor's memory.
struct BatchOutput {
  Counts* counts;
  int* window_flags;  ///< Zeroed.
  Track* tracks;
  std::uint64_t* hit_ids;
  int* hit_rows;
  std::uint32_t* seeds;  ///< Null unless they are the user's.
};

/// How many entries a batch's lists can take.
struct Room {
  int ckf;  ///< See CkfSweep. Zero if there is none.
  int tracks;
  int own_tracks, hit_ids;  ///< Those that are fitted, and their hits.
  int combinations;         ///< Doublets, and pairs of them.
};

/// Queues the stages of one batch. This is the only steering code: every back end runs these stages in this order.
class Batch {
 public:
  /// The values with which BatchOutput::counts starts.
  [[nodiscard]] static Counts initial_counts(const Plan& plan, const LoadedBatch& loaded);

  /// Sorts the hits into the grid.
  Batch(Executor& executor, Arena& arena, const Plan& plan, const DetectorView& detector, const LoadedBatch& loaded,
        const Room& room, const BatchOutput& output);

  void find_tracks(const Pass& pass);
  /// In place of find_tracks().
  void follow_own_seeds(const SeedOptions& options);
  void merge_clones();
  void fit_tracks();

 private:
  void sort_hits();
  void take_lists();
  void list_free_hits();
  void build_cells();
  void link_cells();
  void follow();
  void compete(const Candidates& candidates, int rounds);
  void keep_winners(const Candidates& candidates);

  /// For candidates, tracks or one station's triplets.
  [[nodiscard]] ItemGuess few(const List& list) const { return {loaded_.hit_count / 20 + 1, list.capacity}; }

  PlaceColumns take_places();
  Candidates take_candidates(int* size, int capacity);

  StageQueue run_;
  Arena& arena_;
  const Plan& plan_;
  LoadedBatch loaded_;
  Room room_;
  BatchOutput output_;
  Counts* counts_;
  int capacity_;  ///< Of the lists of combinations.

  FinderContext context_{};
  FreeHits some_hits_{};  ///< For the passes in which not all are free.
  Cells cells_{};
  Candidates candidates_{};
  std::optional<CkfSweep> sweep_;
  Candidates tips_{};
  Candidates tracks_{};
  int* chosen_ = nullptr;  ///< Room for a list of chains or candidates.
  std::uint64_t* bids_;
  int passes_ = 0;
  int round_ = 0;
};

}  // namespace fles
