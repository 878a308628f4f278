#pragma once

#include <cstdint>

#include "reco/detector/model.hpp"
#include "reco/exec/pair_list.hpp"
#include "reco/settings.hpp"
#include "reco/tracking/grid/search.hpp"

namespace fles {

/// What every stage of the finder sees.
struct FinderContext {
  DetectorView detector;
  Grid grid;
  FinderCuts cuts;
  Budget budget;
  Pass pass;
  std::uint8_t* cluster_used;  ///< 1 once an accepted track has the cluster.
  /// By hit: free hits around it per unit of u and v, when that was last measured; zero if it never was.
  float* density;
  float* yield_penalty;  ///< By window: what is added to Pass::min_score. See FinderCuts::usual_yield.

  [[nodiscard]] FLES_INLINE float max_qp() const { return 1 / pass.min_momentum; }
  [[nodiscard]] FLES_INLINE SearchSpace all_hits() const {
    return {grid, grid.places, nullptr, budget.hits_per_search};
  }
  template <class L>
  [[nodiscard]] FLES_INLINE LayerShape<typename L::Real> shape_of(const typename L::Index& layer) const {
    return gather_alike<L>(&grid.layers->shape, layer, sizeof(Layer));
  }
  template <class L>
  [[nodiscard]] FLES_INLINE typename L::Real station_of_layer(const typename L::Index& layer) const {
    return larger<typename L::Real>(
        L::to_real(L::gather(&grid.layers->station, layer * static_cast<int>(sizeof(Layer) / sizeof(int)))), 0.0F);
  }

  /// field_towards(), from one hit to the station of another.
  template <class L, class Real = typename L::Real>
  [[nodiscard]] FLES_INLINE Vec3<Real> field_between(const typename L::Index& hit, const Vec2<Real>& position,
                                                     const typename L::Index& other) const {
    return field_towards<L>(detector, station_of_layer<L>(L::gather(grid.layer_of, hit)),
                            station_of_layer<L>(L::gather(grid.layer_of, other)), position);
  }

  /// A layer without any hit is taken as dead, and one before the target as beside the way of most tracks.
  [[nodiscard]] FLES_INLINE bool expects_hit(int layer, const Vec2<float>& position) const {
    return grid.layers[layer].hits > 0 && grid.layers[layer].shape.z > detector.target.z &&
           detector.is_sensitive(grid.layers[layer].station, position.x, position.y);
  }
  [[nodiscard]] FLES_INLINE int used_clusters(int hit) const {
    const ClusterPair pair = grid.clusters_of(hit);
    return cluster_used[pair.front] + cluster_used[pair.back];
  }
};

}  // namespace fles
