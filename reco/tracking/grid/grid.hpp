#pragma once

#include <cstdint>

#include "reco/data/hits.hpp"
#include "reco/exec/stage.hpp"
#include "reco/math/packs.hpp"
#include "reco/tracking/grid/surroundings.hpp"
#include "reco/tracking/kalman/filter.hpp"

// The hits of a batch of windows, sorted into a position-time grid:
//
//   layer   one station in one window; layers are in order of station, then window
//   slab    one time bin of a layer
//   cell    a band of a slab in v, where (u, v) are the slopes of the line from the target to the hit
//
// The field hardly bends tracks in v, so a search covers few cells, and those are one run of memory. The run is
// tested a pack of hits at a time, which is cheaper than dividing it further by u.
namespace fles {

/// What the grid keeps of a loaded hit besides its measurement.
template <class T>
struct alignas(kRecordAlignment<T>) HitLabels {
  // The bits of indices.
  T front, back;  ///< The loaded hit that stands for its cluster, or kNone if that is not known yet.
  T layer;
  T loss;
};

/// The halves of the numbers that the input gives a hit's front and back cluster, as the bits of indices.
template <class T>
struct alignas(kRecordAlignment<T>) ClusterName {
  T front_low, front_high, back_low, back_high;
};

/// A hit of a window, before it is sorted. Its time counts from the start of the window's first margin.
template <class T>
struct LoadedHit {
  Measurement<T> measurement;
  HitLabels<T> labels;
  ClusterName<T> names;
};

/// By loaded hit.
struct LoadedHits {
  LoadedHit<float>* records;
  int* slab;     ///< kNone if the hit is left out; nothing else is then set.
  float* place;  ///< From LayerBins::place_of().
};

/// What a search needs to know of a layer before it has seen a hit of it.
template <class T>
struct alignas(kRecordAlignment<T>) LayerShape {
  Vec2<T> variance;  ///< Of its hits, but for a few that are far worse than the rest.
  T t_variance;
  T z_spread;  ///< The farthest that a hit is from the station's z.
  T z;
  T scattering_from_target;
  Vec2<T> unused;
};

template <class T>
struct alignas(kRecordAlignment<T>) LayerBins {
  T v_low, v_scale;
  T per_ns, last;

  /// Maps the station's extent in v to [0, 1). Hits beyond its edge count to the outermost cells.
  [[nodiscard]] FLES_INLINE T place_of(const T& v) const { return clamped<T>((v - v_low) * v_scale, 0.0F, 0.9999F); }
  /// The whole part of this is the time's bin.
  [[nodiscard]] FLES_INLINE T bin_at(const T& t) const { return clamped<T>(t * per_ns, 0.0F, last); }
};

struct Layer {
  LayerShape<float> shape;
  LayerBins<float> bins;
  int first_slab;
  int station, window;
  int hits;
  int first_row;  ///< Of the HitColumns, less the index of the hit that is loaded from there.
};

/// Where a hit lies in a search; a column for each coordinate.
struct PlaceColumns {
  float* u;
  float* v;
  float* t;
};

struct ClusterPair {
  int front, back;
};

/// The numbers of a batch's clusters are below this many times its loaded hits.
inline constexpr int kClusterNumbersPerHit = 2;

struct Grid {
  int windows;
  Layer* layers;
  int* inner_layer;  ///< The next layer towards the target that has hits, or kNone.
  int* first_cell;   ///< By slab.
  int* cell_begin;
  int* window_flags;  ///< Set to 1 when a window meets its budget.

  // By hit, in the order of the grid.
  Measurement<float>* hits;
  PackedSurroundings<float>* surroundings;  ///< See around().
  PlaceColumns places;
  std::uint64_t* clusters;  ///< See clusters_of().
  int* layer_of;
  int* rows;      ///< Of the HitColumns.
  float* losses;  ///< Its deposit as MeV/cm at normal incidence, or zero.

  const std::int32_t* sensors;  ///< By row. Null: none.
  float time_rounder;           ///< See time_after_hit().

  template <class L = OneLane<float>>
  [[nodiscard]] FLES_INLINE Surroundings<typename L::Real> around(const typename L::Index& hit) const {
    return unpacked<L>(L::gather(surroundings, hit));
  }

  /// A hit's two strip clusters, numbered within the batch. A hit without clusters has two of its own.
  [[nodiscard]] FLES_INLINE ClusterPair clusters_of(int hit) const { return same_bytes<ClusterPair>(clusters[hit]); }
  [[nodiscard]] FLES_INLINE std::int32_t sensor_of(int hit) const {
    return sensors == nullptr ? kNoSensor : sensors[rows[hit]];
  }

  /// The delay is rounded so that the sum is exact, and the same wherever the window starts.
  template <class T>
  [[nodiscard]] FLES_INLINE T time_after_hit(const T& t, const T& delay) const {
    return t + ((delay + time_rounder) - time_rounder);
  }

  [[nodiscard]] FLES_INLINE int layer_at(int station, int window) const { return station * windows + window; }
  /// `layer` may be one past the last.
  [[nodiscard]] FLES_INLINE int first_hit_of(int layer) const {
    return cell_begin[first_cell[layers[layer].first_slab]];
  }
  /// `place` is from LayerBins::place_of().
  [[nodiscard]] FLES_INLINE int cell_of(int slab, float place) const {
    return first_cell[slab] + static_cast<int>(place * static_cast<float>(first_cell[slab + 1] - first_cell[slab]));
  }
  FLES_INLINE void flag_window_of(int layer) const { window_flags[layers[layer].window] = 1; }
};

}  // namespace fles
