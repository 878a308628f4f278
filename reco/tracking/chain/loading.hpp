#pragma once

#include "reco/data/hit_columns.hpp"
#include "reco/detector/hit_limits.hpp"
#include "reco/detector/model.hpp"
#include "reco/tracking/chain/hit_converter.hpp"
#include "reco/tracking/grid/grid.hpp"

// The first stage reads the user's columns as they are. A host that touched each hit could not keep a GPU busy.
namespace fles {

/// Where a window's hits come from. A row in a margin is loaded once for each window that sees it.
struct WindowSource {
  int first_loaded;
  int first_row, own_begin, own_end;  ///< Rows of the HitColumns.
  std::int64_t origin_ns;

  [[nodiscard]] FLES_INLINE int row_of(int loaded) const { return first_row + (loaded - first_loaded); }
  [[nodiscard]] FLES_INLINE bool owns(int row) const { return row >= own_begin && row < own_end; }
};

/// For each loaded hit: checks it, makes its time relative to its window, and counts it in its slab.
struct LoadHits {
  static constexpr bool kInLanes = true;
  Grid grid;
  DetectorView detector;
  HitColumns columns;
  const WindowSource* sources;  ///< One more than there are windows.
  const HitLimits* limits;      ///< By station.
  HitConverter convert;
  LoadedHit* loaded;
  int* slab_hits;    ///< Zeroed.
  int* hits_masked;  ///< Counts those among a window's own rows.
  int* faulty;       ///< Set to 1 by a hit that the setup cannot have made. It is left out, like a masked one.

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    int window = 0;
    for (int end = grid.windows; end - window > 1;) {
      const int middle = (window + end) / 2;
      (sources[middle].first_loaded <= pack.first ? window : end) = middle;
    }
    for (int i = pack.first; i < pack.first + pack.count; ++i) {
      if (i == sources[window + 1].first_loaded) ++window;
      load(i, window);
    }
  }

 private:
  FLES_INLINE void load(int i, int window) const {
    const WindowSource& source = sources[window];
    const int row = source.row_of(i);
    const Hit hit = columns[row];
    if (hit.station >= detector.station_count || !limits[hit.station].accepts(hit)) [[unlikely]] {
      *faulty = 1;
      loaded[i].slab = kNone;
    } else if (detector.has_masks() && detector.is_masked(hit.station, hit.x, hit.y)) {
      if (source.owns(row)) atomic_add(hits_masked, 1);
      loaded[i].slab = kNone;
    } else {
      const Measurement<float> measurement = convert(detector.alignment.aligned(hit), source.origin_ns);
      const int layer = grid.layer_at(hit.station, window);
      const int slab = grid.layers[layer].first_slab + static_cast<int>(grid.layers[layer].bins.bin_at(measurement.t));
      loaded[i] = {measurement, {hit.front, hit.back}, hit.id, layer, slab};
      grid.losses[i] = detector.stations[hit.station].dedx_of(columns.deposit[row]);
      grid.sensors[i] = hit.sensor;
      atomic_add(slab_hits + slab, 1);
    }
  }
};

}  // namespace fles
