#pragma once

#include <span>
#include <vector>

#include "reco/exec/buffer.hpp"
#include "reco/tracking/chain/loading.hpp"
#include "reco/tracking/chain/output.hpp"
#include "reco/tracking/chain/plan.hpp"
#include "reco/tracking/ckf/own_seeds.hpp"

namespace fles {

/// Throws std::invalid_argument if the hit in `row` has a fault.
void check_hit(const Setup& setup, const Hits& hits, std::size_t row);
/// The same for the rows from `begin` up to `end`, if there are any.
void check_hits(const Setup& setup, const Hits& hits, std::size_t begin, std::size_t end);
/// sorted_by_time(), after it has refused times that cannot be compared.
[[nodiscard]] Hits checked_and_sorted(const Setup& setup, const Hits& hits);

/// Hits in order of time.
struct ChainInput {
  const Hits* hits = nullptr;       ///< The host's. Without them, the caller has checked `resident`.
  HitColumns resident{};            ///< In the executor's memory.
  ClusterSharers sharers{};         ///< Of `resident`.
  const OwnSeeds* seeds = nullptr;  ///< Null: the finder makes its own.
  bool timed = true;                ///< False if the times are made up, to keep events apart.
};

/// What the stages get of a batch of windows, in the executor's memory.
struct LoadedBatch {
  HitColumns columns;
  ClusterSharers sharers;
  const WindowSource* sources;
  const LoadedWindow* windows;
  const StationLimits<float>* limits;
  Layer* layers;  ///< Without what depends on their hits.
  const Seed* seeds;
  int hit_count, window_count, slab_count, seed_count;
  bool timed;
};

/// The host's share of the work: it lays out the windows and their time bins, and hands over the hits' columns.
class Loader {
 public:
  Loader(Executor& executor, const Plan& plan);

  [[nodiscard]] LoadedBatch load(const ChainInput& input, std::span<const WindowRows> windows);

  /// The most time bins that a window has on all stations together.
  [[nodiscard]] std::size_t most_slabs() const;

  /// By station, in the executor's memory.
  [[nodiscard]] const StationLimits<float>* limits() const { return sent_limits_; }

 private:
  [[nodiscard]] HitColumns send(const Hits& hits, std::size_t begin, std::size_t end);
  [[nodiscard]] TimeRange seen_by(const WindowRows& rows) const;
  int lay_out_seeds(const OwnSeeds& seeds, std::span<const WindowRows> windows);
  int lay_out_windows(std::span<const WindowRows> windows);
  int lay_out_layers(std::span<const WindowRows> windows);

  Executor& executor_;
  WindowGrid grid_;
  std::vector<Layer> empty_layers_;  ///< By station.

  Mirror<StationLimits<float>> limits_;
  const StationLimits<float>* sent_limits_;
  Buffer<std::uint64_t> columns_;
  Buffer<std::uint64_t, Memory::kHost> staged_;
  Mirror<WindowSource> sources_;
  Mirror<LoadedWindow> windows_;
  Mirror<Layer> layers_;
  Mirror<Seed> seeds_;
};

}  // namespace fles
