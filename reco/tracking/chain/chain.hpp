#pragma once

#include <memory>
#include <span>
#include <vector>

#include "reco/tracking/chain/batch.hpp"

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
  DetectorView view_;
};

/// Takes windows from hits to fitted tracks on one executor, within their budget.
class Chain {
 public:
  Chain(const Plan& plan, std::unique_ptr<Executor> executor);

  /// To be called on one chain, once for all that several will read of these hits.
  void expect(const Hits& hits) {
    Hits::for_each_tracker_column([&](const auto& column) { executor_->expect_column(column.data()); }, hits);
  }

  /// Appends the tracks of `windows` to `out`, and counts the hits that they own.
  void run(const ChainInput& input, std::span<const WindowRows> windows, Tracks& out);

  /// What a window costs a batch even if it is almost empty, in hits.
  [[nodiscard]] std::size_t least_window_cost() const { return loader_.most_slabs(); }

 private:
  /// Splits the batch until it fits.
  void reconstruct(const ChainInput& input, std::span<const WindowRows> windows, Tracks& out);
  /// Tries again for as long as more room for the combinatorial filter can help.
  [[nodiscard]] Counts attempt(const LoadedBatch& loaded, const OwnSeeds* seeds, int passes);
  [[nodiscard]] Counts attempt_once(const LoadedBatch& loaded, const OwnSeeds* seeds, int passes, const Room& room);
  void collect(const Counts& counts, std::span<const WindowRows> windows, bool has_seeds, bool cut_short, Tracks& out);

  const Plan& plan_;
  std::unique_ptr<Executor> executor_;
  ResidentDetector detector_;
  Loader loader_;
  Arena arena_;
  Mirror<Counts> counts_;
  Mirror<int> window_flags_;
  Mirror<Track> tracks_;
  Mirror<std::uint64_t> hit_ids_;
  Mirror<std::uint32_t> seeds_;
  int ckf_room_ = 0;  ///< The most that any batch has needed.

  /// Where a window's next track and hit id go in the output.
  struct Cursor {
    std::size_t first_track, track, hit_id;
  };
  std::vector<Cursor> cursors_;
};

/// Turns the counts of the hits that a slice's windows own into those of its cores, which a farm can check without
/// knowing the borders. It also checks the hits of those cores that no window has loaded.
void count_cores(const Plan& plan, const Hits& ordered, const SliceRows& slice, Tracks& result);

}  // namespace fles
