#pragma once

#include "reco/detector/model.hpp"
#include "reco/tracking/grid/grid.hpp"

// The stages that sort loaded hits into the grid: a counting sort by cell, then by id within a cell. So neither the
// order of the input nor the order in which threads arrive leaves a trace.
namespace fles {

/// For each slab: gives it as many cells as it has hits. The list's offsets are Grid::first_cell.
struct SizeSlabs {
  List list;
  const int* slab_hits;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    constexpr int kMostCells = 1024;  // Finer cells would only split hits that every search takes together.
    for (int slab = pack.first; slab < pack.first + pack.count; ++slab) {
      out.begin(slab);
      out.add(clamped(slab_hits[slab], 1, kMostCells), [](int /*entry*/) {});
    }
  }
};

/// Where a loaded hit goes.
struct alignas(16) Destination {
  std::uint64_t id;
  int cell;     ///< kNone if the hit is left out.
  int arrival;  ///< How many hits came to that cell before it.
};

/// For each loaded hit.
struct CountHits {
  Grid grid;
  DetectorView detector;
  const LoadedHit* loaded;
  Destination* destinations;
  int* cell_counts;  ///< Zeroed.

  FLES_INLINE void operator()(int i) const {
    const LoadedHit& hit = loaded[i];
    if (hit.slab == kNone) {
      destinations[i] = {0, kNone, 0};
      return;
    }
    const float v = detector.direction_to(hit.measurement.position, hit.measurement.z).y;
    const int cell = grid.cell_of(hit.slab, grid.layers[hit.layer].bins.place_of(v));
    destinations[i] = {hit.id, cell, atomic_add(cell_counts + cell, 1)};
  }
};

/// For each cell. The list's offsets are Grid::cell_begin.
struct SizeCells {
  List list;
  const int* cell_counts;
  int hits_per_cell;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    for (int cell = pack.first; cell < pack.first + pack.count; ++cell) {
      out.begin(cell);
      out.add(cell_counts[cell] <= hits_per_cell ? cell_counts[cell] : 0, [](int /*entry*/) {});
    }
  }
};

struct alignas(16) Arrival {
  std::uint64_t id;
  int loaded;
  int cell;
};

/// For each loaded hit.
struct FillCells {
  Grid grid;
  const LoadedHit* loaded;
  const Destination* destinations;
  Arrival* arrivals;

  FLES_INLINE void operator()(int i) const {
    const Destination to = destinations[i];
    if (to.cell == kNone) return;
    const int begin = grid.cell_begin[to.cell];
    if (begin == grid.cell_begin[to.cell + 1]) {
      grid.flag_window_of(loaded[i].layer);
    } else {
      arrivals[begin + to.arrival] = {to.id, i, to.cell};
    }
  }
};

/// For each hit of the grid.
struct OrderCells {
  Grid grid;
  const Arrival* arrivals;

  FLES_INLINE void operator()(int i) const {
    const Arrival own = arrivals[i];
    const int begin = grid.cell_begin[own.cell];
    const int end = grid.cell_begin[own.cell + 1];
    int place = begin;
    for (int other = begin; other < end; ++other) {
      const Arrival rival = arrivals[other];
      place += static_cast<int>(rival.id < own.id) | static_cast<int>(rival.id == own.id && rival.loaded < own.loaded);
    }
    grid.loaded[place] = own.loaded;
  }
};

}  // namespace fles
