#pragma once

#include "reco/tracking/grid/grid.hpp"

// The stages that sort loaded hits into the grid: a counting sort by cell, then by v and id within a cell. So neither
// the order of the input nor the order in which threads arrive leaves a trace.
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

/// By loaded hit.
struct Destinations {
  int* cell;     ///< kNone if the hit is left out.
  int* arrival;  ///< How many hits came to that cell before it.
};

/// For each loaded hit.
struct CountHits {
  static constexpr bool kInLanes = true;
  Grid grid;
  LoadedHits loaded;
  Destinations destinations;
  int* cell_counts;  ///< Zeroed.

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    const auto slab = L::load(loaded.slab + pack.first);
    const auto left_out = slab >> 31;
    const auto first = L::gather(grid.first_cell, slab & ~left_out);
    const auto cells = L::gather(grid.first_cell + 1, slab & ~left_out) - first;
    L::store(destinations.cell + pack.first,
             (first + L::to_index(L::load(loaded.place + pack.first) * L::to_real(cells))) | left_out);
    FLES_UNROLL
    for (int lane = 0; lane < L::kWidth; ++lane) {
      const int cell = destinations.cell[pack.first + lane];
      if (cell != kNone) destinations.arrival[pack.first + lane] = atomic_add(cell_counts + cell, 1);
    }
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

/// For each loaded hit.
struct FillCells {
  Grid grid;
  LoadedHits loaded;
  Destinations destinations;
  /// By hit of the grid, before the cells are in order: the bits of its place above its index among the loaded hits.
  std::uint64_t* arrivals;

  FLES_INLINE void operator()(int i) const {
    const int cell = destinations.cell[i];
    if (cell == kNone) return;
    const int begin = grid.cell_begin[cell];
    if (begin == grid.cell_begin[cell + 1]) return grid.flag_window_of(same_bytes<int>(loaded.records[i].labels.layer));
    OneLane<float>::store(arrivals + begin + destinations.arrival[i], {i, same_bytes<int>(loaded.place[i])});
  }
};

/// For each hit of the grid.
struct OrderCells {
  static constexpr bool kInLanes = true;
  Grid grid;
  LoadedHits loaded;
  const std::uint64_t* ids;       ///< By row.
  const int* cells;               ///< By loaded hit.
  const std::uint64_t* arrivals;  ///< From FillCells.
  int* sources;                   ///< By hit of the grid: its index among the loaded hits.

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    using Real = typename L::Real;
    const auto arrival = load_pack<L>(arrivals, pack);
    const auto cell = L::gather(cells, arrival.low);
    auto hit = L::gather(grid.cell_begin, cell);
    const Real before = L::to_real(L::items(pack) - hit);
    const Real after = L::to_real(L::gather(grid.cell_begin + 1, cell) - 1 - L::items(pack));
    const Real own = as_field<L>(arrival.high);
    unsigned tied = 0;
    const auto compare = [&](int direction, const Real& rivals) {
      Real distance = 1.0F;
      for (int first = pack.first + direction; any(distance <= rivals); first += direction, distance += 1.0F) {
        const Real other = as_field<L>(L::load(arrivals + first).high);
        hit -= L::minus_one_if(distance <= rivals && other < own);
        tied |= L::bits(distance <= rivals && other == own);
      }
    };
    compare(-1, before);
    compare(1, after);
    for_each_lane<L>(tied & first_lanes<L>(pack.count),
                     [&](int lane) { L::set_lane(hit, lane, L::lane(hit, lane) + equals_before(pack.first + lane)); });
    for (int lane = 0; lane < pack.count; ++lane) sources[L::lane(hit, lane)] = L::lane(arrival.low, lane);
  }

 private:
  /// How many of those with the same place come before it.
  [[nodiscard]] FLES_INLINE int equals_before(int i) const {
    const auto [own, place] = OneLane<float>::load(arrivals + i);
    const int first_row = grid.layers[same_bytes<int>(loaded.records[own].labels.layer)].first_row;
    const std::uint64_t id = ids[first_row + own];
    int count = 0;
    for (int other = grid.cell_begin[cells[own]]; other < grid.cell_begin[cells[own] + 1]; ++other) {
      const auto [rival, rival_place] = OneLane<float>::load(arrivals + other);
      if (same_bytes<float>(rival_place) != same_bytes<float>(place)) continue;
      count += ids[first_row + rival] < id || (ids[first_row + rival] == id && rival < own) ? 1 : 0;
    }
    return count;
  }
};

}  // namespace fles
