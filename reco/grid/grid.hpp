#pragma once

#include <cstdint>

#include "reco/data/stage.hpp"
#include "reco/kalman/filter.hpp"

// The hits of a batch of windows, sorted into a position-time grid:
//
//   layer   one station in one window; layers are in order of station, then window
//   slab    one time bin of a layer
//   cell    a band of a slab in v, where (u, v) are the slopes of the line from the target to the hit
//
// The field hardly bends tracks in v, so a search covers few cells, and those are one run of memory. The run is
// tested a pack of hits at a time, which is cheaper than dividing it further by u.
namespace fles {

/// A hit as the host hands it to a back end. Its time counts from the start of its window's halo.
struct alignas(64) LoadedHit {
  Measurement<float> measurement;
  std::array<std::int64_t, 2> clusters;
  std::uint64_t id;
  int layer;
  int slab;
};

/// What a search needs to know of a layer before it has seen a hit of it.
template <class T>
struct alignas(4 * sizeof(float)) LayerShape {
  Vec2<T> variance;  ///< Of its hits, but for a few that are far worse than the rest.
  T t_variance;
  T z_spread;  ///< The farthest that a hit is from the station's z.
  T z;
  T scattering_from_target;
  T bins_per_ns;
  T last_bin;
};

struct Layer {
  LayerShape<float> shape;
  float v_low, v_scale;  ///< They map the station's extent in v to [0, 1].
  int first_slab;
  int station, window;
  int hits;
};

struct Slab {
  int first_cell;
  float cells;

  /// `place` is from Grid::place_of().
  [[nodiscard]] FLES_INLINE int cell(float place) const { return first_cell + static_cast<int>(place * cells); }
};

/// Where a hit lies in a search; a column for each coordinate.
struct PlaceColumns {
  float* u;
  float* v;
  float* t;
};

/// The field and material that decide how tracks bend around a hit. See StationModel.
template <class T>
struct alignas(4 * sizeof(float)) Surroundings {
  Vec3<T> field;
  T scattering;
  Vec3<T> field_from_target;
  T scattering_from_target;
};

/// A hit's two strip clusters, numbered within the batch. A hit without clusters has two of its own.
struct alignas(8) ClusterPair {
  int front, back;
};

struct Grid {
  int windows;
  const Layer* layers;
  const int* inner_layer;  ///< The next layer towards the target that has hits, or kNone.
  const Slab* slabs;
  int* cell_begin;
  int* window_flags;  ///< Set to 1 when a window meets its budget.

  // By hit, in the order of the grid.
  Measurement<float>* hits;
  Surroundings<float>* surroundings;
  PlaceColumns places;
  ClusterPair* clusters;
  int* layer_of;
  int* loaded;  ///< Its index among the loaded hits.

  [[nodiscard]] FLES_INLINE int layer_at(int station, int window) const { return station * windows + window; }
  /// `layer` may be one past the last.
  [[nodiscard]] FLES_INLINE int first_hit_of(int layer) const {
    return cell_begin[slabs[layers[layer].first_slab].first_cell];
  }

  /// Hits beyond the station's edge count to the outermost cells.
  [[nodiscard]] FLES_INLINE static float place_of(const Layer& layer, float v) {
    return clamped((v - layer.v_low) * layer.v_scale, 0.0F, 0.9999F);
  }
  [[nodiscard]] FLES_INLINE static int bin_of(const Layer& layer, float t) {
    return static_cast<int>(clamped(t * layer.shape.bins_per_ns, 0.0F, layer.shape.last_bin));
  }
};

}  // namespace fles
