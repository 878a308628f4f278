#pragma once

#include "reco/chain/arena.hpp"
#include "reco/chain/loader.hpp"
#include "reco/chain/plan.hpp"

namespace fles {

/// The sizes of a batch's lists. They live beside the stages, and the host reads them once, at the end.
struct Counts {
  int stop;  ///< See Launch::stop.
  int passes_done;
  int faulty, hits_masked;  ///< See LoadHits.
  int one, stations, windows, layers, slabs, loaded, cells;
  int hits, free_hits, doublets, pairs, triplets, candidates, unfinished, winners;
  std::array<int, 2> tracks;  ///< Before and after a pass, in turn.
  int own_tracks, hit_ids;
  std::array<int, kMaxStations + 1> station_triplets;
};

/// Where a batch leaves its results, in the executor's memory.
struct BatchOutput {
  Counts* counts;
  int* window_flags;  ///< Zeroed.
  Track* tracks;
  std::uint64_t* hit_ids;
};

/// Queues the stages of one batch. This is the only steering code: every back end runs these stages in this order.
class Batch {
 public:
  /// The values with which BatchOutput::counts starts.
  [[nodiscard]] static Counts initial_counts(const Plan& plan, const LoadedBatch& loaded);
  /// The room that BatchOutput::tracks and BatchOutput::hit_ids need.
  [[nodiscard]] static int most_tracks(const LoadedBatch& loaded) { return loaded.hit_count / 2; }
  [[nodiscard]] static int most_hit_ids(const LoadedBatch& loaded) { return 3 * loaded.hit_count; }

  Batch(Executor& executor, Arena& arena, const Plan& plan, const DetectorView& detector, const LoadedBatch& loaded,
        const BatchOutput& output);

  void sort_hits();
  void find_tracks(const Pass& pass);
  void merge_clones();
  void fit_tracks();

 private:
  void describe_hits();
  void build_cells();
  void link_cells();
  void follow();
  void compete();

  void run(const Stage& stage, const int* count, int most) { run(stage, {nullptr, count}, most); }
  void run(const Stage& stage, Items items, int most) { executor_.run(stage, {items, most, &counts_->stop}); }
  PlaceColumns take_places();
  Candidates take_candidates(int* size, int capacity);

  Executor& executor_;
  Arena& arena_;
  const Plan& plan_;
  LoadedBatch loaded_;
  BatchOutput output_;
  Counts* counts_;
  int capacity_;  ///< Of the lists of combinations.

  FinderContext context_{};
  Cells cells_{};
  Candidates candidates_{};
  Candidates tracks_{};
  LoadedHit* loaded_hits_;
  int* unfinished_;
  std::uint64_t* bids_;
  int passes_ = 0;
  int round_ = 0;
};

}  // namespace fles
