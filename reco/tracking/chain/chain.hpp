#pragma once

#include <span>
#include <vector>

#include "reco/exec/transfers.hpp"
#include "reco/tracking/chain/batch.hpp"
#include "reco/tracking/chain/resident_tracks.hpp"

namespace fles {

/// The detector's tables in an executor's memory.
class ResidentDetector {
 public:
  ResidentDetector(Executor& executor, const DetectorModel& model);

  [[nodiscard]] const DetectorView& view() const { return view_; }

 private:
  Mirror<StationModel> stations_;
  Mirror<FieldNode<float>> field_;
  Mirror<MaskedArea> masks_;
  Mirror<MaterialCell<float>> material_;
  Mirror<Displacement> displacements_;
  DetectorView view_;
};

/// Takes windows from hits to fitted tracks on one executor, within their budget. The tracks stay there.
class Chain {
 public:
  /// Both must outlive it.
  Chain(const Plan& plan, Executor& executor);

  /// To be called on one chain, once for all that several will read of these hits.
  void expect(const Hits& hits) {
    Hits::for_each_tracker_column([&](const auto& column) { executor_.expect_column(column.data()); }, hits);
  }

  /// How many of the first `windows`, and at least one, make a batch of about so many hits.
  [[nodiscard]] std::size_t batch_size(std::span<const WindowRows> windows, std::size_t hits) const;

  /// Forgets the tracks so far.
  void clear();

  /// Adds the tracks of `windows` to them.
  void add(const ChainInput& input, std::span<const WindowRows> windows);

  [[nodiscard]] ResidentTracks tracks() const;
  /// Where those lie, for a stage that changes them.
  [[nodiscard]] Track* writable_tracks() { return tracks_.data(); }
  [[nodiscard]] const Column<FlaggedWindow>& flagged() const { return flagged_; }

  /// All three in one, for an empty `out`. It also counts the hits that the windows own.
  void run(const ChainInput& input, std::span<const WindowRows> windows, Tracks& out);

  /// Between calls, others may use its scratch memory.
  [[nodiscard]] Arena& arena() { return arena_; }
  [[nodiscard]] const DetectorView& detector() const { return detector_.view(); }
  [[nodiscard]] const StationLimits<float>* hit_limits() const { return loader_.limits(); }

 private:
  static constexpr int kFirstCombinationsPerHit = 3;

  /// Tries again for as long as more room can help.
  [[nodiscard]] Counts attempt(const LoadedBatch& loaded, const OwnSeeds* seeds, int passes);
  [[nodiscard]] Counts attempt_once(const LoadedBatch& loaded, const OwnSeeds* seeds, int passes, const Room& room);
  void collect(const ChainInput& input, const Counts& counts, std::span<const WindowRows> windows, bool cut_short);

  const Plan& plan_;
  Executor& executor_;
  ResidentDetector detector_;
  Loader loader_;
  Arena arena_;
  Mirror<Counts> counts_;
  Mirror<int> window_flags_;
  BatchOutput output_{};
  RowSorter sorter_;
  Downloads downloads_;
  // What batches have needed so far. See attempt().
  int ckf_room_ = 0;
  int combinations_per_hit_ = kFirstCombinationsPerHit;
  int hits_per_track_ = 16;
  int calm_batches_ = 0;  ///< Since `combinations_per_hit_` has changed.

  GrowingBuffer<Track> tracks_;
  GrowingBuffer<std::uint64_t> hit_ids_;
  GrowingBuffer<int> hit_rows_;
  GrowingBuffer<std::uint32_t> seeds_;
  Column<FlaggedWindow> flagged_;
  std::uint64_t hits_masked_ = 0;
};

/// Turns the counts of the hits that a slice's windows own into those of its cores, which a farm can check without
/// knowing the borders. It also checks the hits of those cores that no window has loaded.
void count_cores(const Plan& plan, const Hits& ordered, const SliceRows& slice, Tracks& result);

}  // namespace fles
