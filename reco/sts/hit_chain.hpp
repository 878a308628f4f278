#pragma once

#include <span>
#include <vector>

#include "reco/exec/arena.hpp"
#include "reco/exec/cluster_sharers.hpp"
#include "reco/exec/hit_store.hpp"
#include "reco/exec/transfers.hpp"
#include "reco/sts/found_hits.hpp"
#include "reco/sts/input_loader.hpp"
#include "reco/sts/membership.hpp"
#include "reco/sts/unpacking.hpp"

namespace fles {

/// The longest time whose digis one batch can take.
[[nodiscard]] std::int64_t longest_digi_span_ns(const Sensors& sensors);

/// Takes raw words and digis to hits on one executor.
class HitChain {
 public:
  /// The arguments must outlive it, but others may use the arena between runs. With `window_ns`, the counted times are
  /// whole windows of that length.
  HitChain(Executor& executor, Arena& arena, const Sensors& sensors, const Cabling& cabling,
           std::int64_t window_ns = 0);

  /// Finds the hits in `wanted`, in order of whole nanoseconds and then id, and counts what lies in `counted`. With
  /// its halo, `wanted` must not last beyond longest_digi_span_ns(). The results last until the next call.
  ResidentHits run(const SliceInput& slice, TimeRange wanted, TimeRange counted, bool name_clusters = false);

  [[nodiscard]] const DigiCounts& counts() const { return digi_counts_; }
  /// The cores of the windows in which hits were dropped.
  [[nodiscard]] std::vector<TimeRange> crowded_windows();
  [[nodiscard]] ClusterSharers sharers() const { return sharers_; }
  [[nodiscard]] const LoadedInput& input() const { return input_; }
  void append_hits_to(Hits& hits) { hits_.append_to(hits, hit_count_); }

  /// After a run that named them, an entry for each digi of the input's one component that lay in `input().range`. See
  /// HitFinder::run().
  [[nodiscard]] std::span<const std::int64_t> clusters();

 private:
  struct Counts {
    int stop, listed, clusters, signals_to_count, pairs, hits;
    std::uint64_t dropped;
    SignalCounts signals;
  };

  /// Runs a stage that lists keys, and returns their number.
  template <class Stage>
  int list_keys(const Stage& stage, int items);
  [[nodiscard]] std::uint64_t* sorted(std::uint64_t* keys, int count, int low_bit, int end_bit);
  [[nodiscard]] Forest take_forest(int count);
  [[nodiscard]] std::size_t counted_windows() const;
  void join_pixels();
  void join_strips();
  [[nodiscard]] int find_hits();

  Executor& executor_;
  const Sensors& sensors_;
  Buffer<std::byte> tables_;
  const PlainAsic<float>* plain_asics_ = nullptr;
  const ModuleEntry* module_of_asic_ = nullptr;
  InputLoader loader_;
  Arena& arena_;
  Tally<Counts> tally_;
  Buffer<std::uint64_t> found_keys_;
  Buffer<int> row_of_cluster_;
  HitStore hits_;
  Mirror<std::int64_t> names_;
  Mirror<std::uint8_t> crowded_;
  int room_ = 0;  ///< For hits: the most that any batch has needed.

  // Of the current batch.
  LoadedInput input_{};
  SignalContext context_{};
  Counts* counts_ = nullptr;
  PixelSignals pixels_{};
  int* found_of_pixel_ = nullptr;
  PixelHit* pixel_hits_ = nullptr;
  int pixel_hit_count_ = 0;
  StripSignals strips_{};
  StripClusters clusters_{};
  PairColumns pairs_{};
  StripCrossing<float>* crossings_ = nullptr;
  ClusterSharers sharers_;
  int hit_count_ = 0;
  DigiCounts digi_counts_;
};

}  // namespace fles
