#pragma once

#include "reco/detector/model.hpp"
#include "reco/grid/grid.hpp"

// The stages that sort loaded hits into the grid: a counting sort by cell, then by id within a cell. So neither the
// order of the input nor the order in which threads arrive leaves a trace.
namespace fles {

/// Where a loaded hit goes.
struct alignas(16) Destination {
  int cell;
  int arrival;  ///< How many hits came to that cell before it.
  ClusterPair clusters;
};

/// For each loaded hit.
struct CountHits {
  Grid grid;
  DetectorView detector;
  const LoadedHit* loaded;
  Destination* destinations;
  int* cell_counts;    ///< Zeroed.
  int* cluster_table;  ///< A hash table, filled with kNone; its size is a power of two.
  unsigned table_mask;

  FLES_INLINE void operator()(int i) const {
    const LoadedHit& hit = loaded[i];
    const float v = detector.direction_to(hit.measurement.position, hit.measurement.z).y;
    const int cell = grid.slabs[hit.slab].cell(Grid::place_of(grid.layers[hit.layer], v));
    destinations[i] = {cell, atomic_add(cell_counts + cell, 1), {number_cluster(i, 0), number_cluster(i, 1)}};
  }

 private:
  /// A cluster takes its number from the first hit that names it. Only equality of these numbers is ever used.
  [[nodiscard]] FLES_INLINE int number_cluster(int i, int side) const {
    const int own = 2 * i + side;
    const std::int64_t name = loaded[i].clusters[side];
    if (name < 0) return own;
    // Clusters with neighbouring names tend to come together, so they share a cache line.
    constexpr int kLineBits = 4;
    constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    const auto key = static_cast<std::uint64_t>(name);
    const auto salt = static_cast<std::uint64_t>(2 * loaded[i].layer + side) << 40;
    auto slot = static_cast<unsigned>((((key >> kLineBits) + salt) * kGoldenRatio >> 32) + key);
    for (;; slot += (1U << kLineBits) + 1) {
      const int held = atomic_exchange_if(cluster_table + (slot & table_mask), kNone, own);
      if (held == kNone) return own;
      const LoadedHit& other = loaded[held >> 1];
      if (other.clusters[side] == name && other.layer == loaded[i].layer && (held & 1) == side) return held;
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
    const int begin = grid.cell_begin[to.cell];
    if (begin == grid.cell_begin[to.cell + 1]) {
      grid.window_flags[grid.layers[loaded[i].layer].window] = 1;
    } else {
      arrivals[begin + to.arrival] = {loaded[i].id, i, to.cell};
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

/// For each hit of the grid.
struct DescribeHits {
  static constexpr bool kInLanes = true;
  Grid grid;
  DetectorView detector;
  const LoadedHit* loaded;
  const Destination* destinations;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    using Real = typename L::Real;
    const auto source = L::gather(grid.loaded, L::items(pack));
    auto station = source;
    for (int lane = 0; lane < L::kWidth; ++lane) {
      L::set_lane(station, lane, grid.layers[loaded[L::lane(source, lane)].layer].station);
    }
    const Measurement<Real> hit = L::gather(&loaded->measurement, source, sizeof(LoadedHit));
    const auto field_on = [&](const FieldPlane<float>& plane) {
      return field_at<L>(detector, L::gather(&plane, station, sizeof(StationModel)), hit.position);
    };
    const Vec3<Real> field = field_on(detector.stations->field);
    const Vec3<Real> from_target = field_on(detector.stations->field_from_target);
    const Vec2<Real> direction = detector.direction_to(hit.position, hit.z);
    L::store(grid.places.u + pack.first, direction.x);
    L::store(grid.places.v + pack.first, direction.y);
    L::store(grid.places.t + pack.first, hit.t);

    for (int lane = 0; lane < pack.count; ++lane) {
      const int i = pack.first + lane;
      const int from = L::lane(source, lane);
      const StationModel& model = detector.stations[L::lane(station, lane)];
      grid.hits[i] = loaded[from].measurement;
      grid.surroundings[i] = {L::lane(field, lane), model.scattering, L::lane(from_target, lane),
                              model.scattering_from_target};
      grid.clusters[i] = destinations[from].clusters;
      grid.layer_of[i] = loaded[from].layer;
    }
  }
};

}  // namespace fles
