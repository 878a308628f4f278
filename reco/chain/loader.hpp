#pragma once

#include <span>
#include <vector>

#include "reco/backends/buffer.hpp"
#include "reco/chain/hit_converter.hpp"
#include "reco/chain/windows.hpp"
#include "reco/detector/hit_limits.hpp"
#include "reco/detector/model.hpp"

namespace fles {

/// Throws std::invalid_argument if the hit in `row` has a fault.
void check_hit(const Setup& setup, const Hits& hits, std::size_t row);

/// What the stages get of a batch of windows, in the executor's memory.
struct LoadedBatch {
  const LoadedHit* hits;
  const LoadedWindow* windows;
  const Layer* layers;
  const int* inner_layer;
  const Slab* slabs;
  int hit_count, window_count, cell_count;
};

/// The host's share of the work: it checks the hits, leaves out the masked ones, makes times relative to their
/// window, and gives each part of the grid as many cells as it has hits.
class Loader {
 public:
  Loader(Executor& executor, const Setup& setup, const DetectorModel& model, const WindowGrid& grid);

  /// Throws as check_hit() does.
  [[nodiscard]] LoadedBatch load(const Hits& ordered, std::span<const WindowRows> windows);

  /// Whether a hit is one that load() leaves out.
  [[nodiscard]] bool is_masked(const Hits& hits, std::size_t row) const;
  [[nodiscard]] bool has_masks() const { return detector_.has_masks(); }

 private:
  /// Sums over a layer's hits.
  struct Tally;

  int lay_out_slabs(const Hits& ordered, std::span<const WindowRows> windows);
  LoadedHit* load_window(const Hits& ordered, const WindowRows& rows, int window, int window_count, LoadedHit* out);
  int size_slabs(int slab_count);
  void link_layers(int window_count);

  const Setup& setup_;
  DetectorView detector_;
  WindowGrid grid_;
  HitConverter convert_;
  std::vector<HitLimits> limits_;
  std::vector<Layer> empty_layers_;  ///< By station.
  std::vector<int> slab_hits_;

  Mirror<LoadedHit> hits_;
  Mirror<LoadedWindow> windows_;
  Mirror<Layer> layers_;
  Mirror<int> inner_layer_;
  Mirror<Slab> slabs_;
};

}  // namespace fles
