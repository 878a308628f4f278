#pragma once

#include "reco/detector/model.hpp"
#include "reco/exec/steps.hpp"
#include "reco/tracking/grid/cluster_numbers.hpp"

// The stages that fill in what the finder needs to know of the sorted hits and of their layers.
namespace fles {

/// The largest errors and distance from the station of a layer's hits.
template <class T>
struct alignas(kRecordAlignment<T>) Extremes {
  std::array<T, 4> values;

  [[nodiscard]] FLES_INLINE static Extremes of(const Measurement<T>& hit, const T& z) {
    return {{hit.covariance.xx, hit.covariance.yy, hit.t_variance, abs(hit.z - z)}};
  }
};

/// For each hit of the grid.
struct DescribeHits {
  static constexpr bool kInLanes = true, kInSteps = true;
  Grid grid;
  DetectorView detector;
  bool has_material_maps;
  ClusterTable clusters;
  const LoadedHit<float>* loaded;
  const int* sources;         ///< From OrderCells.
  Extremes<float>* extremes;  ///< By layer, zeroed.

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack items) const {
    in_steps<L, Lookups<L>>(
        items, [&](Pack pack, Lookups<L>& sides) { describe(pack, sides); },
        [&](Pack /*pack*/, Lookups<L>& sides) {
          sides.front.claim(clusters);
          sides.back.claim(clusters);
        },
        [&](Pack /*pack*/, Lookups<L>& sides) {
          sides.front.pass_other_tags(clusters);
          sides.back.pass_other_tags(clusters);
        },
        [&](Pack pack, Lookups<L>& sides) {
          L::store(grid.clusters + pack.first, {sides.front.number(clusters), sides.back.number(clusters)});
        });
  }

 private:
  template <class L>
  struct Lookups {
    ClusterLookup<L, 0> front;
    ClusterLookup<L, 1> back;
  };

  template <class L>
  FLES_INLINE void describe(Pack pack, Lookups<L>& sides) const {
    using Real = typename L::Real;
    // The loaded hits are in order of time, and so far apart for neighbours in the grid.
    constexpr int kAhead = 32;  // Within kSpareEntries.
    prefetch_rows<L>(L::load(sources + pack.first + kAhead), loaded);
    prefetch_columns<L>(pack.first, sources, grid.hits, grid.surroundings, grid.places.u, grid.places.v, grid.places.t,
                        grid.layer_of, grid.rows, grid.losses, grid.clusters);

    const auto source = load_pack<L>(sources, pack);
    const Measurement<Real> hit = L::gather(&loaded->measurement, source, sizeof *loaded);
    const HitLabels<Real> labels = L::gather(&loaded->labels, source, sizeof *loaded);
    const auto layer = as_index<L>(labels.layer);
    const auto station = gather_alike<L>(&grid.layers->station, layer, sizeof(Layer));
    const Vec2<Real> direction = detector.direction_to(hit.position, hit.z);
    store_lanes<L>(grid.hits + pack.first, hit);
    store_lanes<L>(grid.surroundings + pack.first, packed<L>(surroundings_of<L>(station, hit.position)));
    L::store(grid.places.u + pack.first, direction.x);
    L::store(grid.places.v + pack.first, direction.y);
    L::store(grid.places.t + pack.first, hit.t);
    L::store(grid.layer_of + pack.first, layer);
    L::store(grid.rows + pack.first, source + gather_alike<L>(&grid.layers->first_row, layer, sizeof(Layer)));
    L::store(grid.losses + pack.first, labels.loss);

    const auto own = Extremes<Real>::of(hit, gather_alike<L>(&grid.layers->shape.z, layer, sizeof(Layer)));
    const Extremes<Real> most = gather_alike<L>(extremes, layer);
    FLES_UNROLL
    for (int k = 0; k < kFields<Extremes>; ++k) {
      for_each_lane<L>(L::bits(own.values[k] > most.values[k]), [&](int lane) {
        raise_together(&extremes[L::lane(layer, lane)].values[k], L::lane(own.values[k], lane));
      });
    }
    sides.front.aim(clusters, grid, as_index<L>(labels.front), source, layer);
    sides.back.aim(clusters, grid, as_index<L>(labels.back), source, layer);
  }

  template <class L, class Real = typename L::Real>
  [[nodiscard]] FLES_INLINE Surroundings<Real> surroundings_of(const typename L::Index& station,
                                                               const Vec2<Real>& position) const {
    const StationModel& models = *detector.stations;
    const auto of_station = [&](const auto& member) { return gather_alike<L>(&member, station, sizeof(StationModel)); };
    Real scattering = of_station(models.scattering);
    if (has_material_maps) {
      std::array<float, L::kWidth> values;
      for (int lane = 0; lane < L::kWidth; ++lane) {
        values[lane] =
            material_at<OneLane<float>>(detector, detector.stations[L::lane(station, lane)], L::lane(position, lane))
                .scattering;
      }
      scattering = L::load(values.data());
    }
    return {field_at<L>(detector, of_station(models.field), position), scattering,
            field_at<L>(detector, of_station(models.field_from_target), position),
            of_station(models.scattering_from_target)};
  }
};

/// For each layer.
struct DescribeLayers {
  Grid grid;
  const Extremes<float>* extremes;

  FLES_INLINE void operator()(int index) const {
    int inner = index - grid.windows;
    while (inner >= 0 && hits_of(inner) == 0) inner -= grid.windows;
    grid.inner_layer[index] = larger(inner, kNone);

    Layer& layer = grid.layers[index];
    layer.hits = hits_of(index);
    if (layer.hits == 0) return;
    constexpr int kSamples = 16;
    std::array<std::uint32_t, 3> mean{};
    for (int sample = 0; sample < kSamples; ++sample) {
      const int hit = grid.first_hit_of(index) + layer.hits * (2 * sample + 1) / (2 * kSamples);
      // The bits of a float are close to its logarithm.
      const auto own = Extremes<float>::of(grid.hits[hit], 0);
      for (std::size_t k = 0; k < mean.size(); ++k) mean[k] += same_bytes<std::uint32_t>(own.values[k]) / kSamples;
    }
    // The error that stands for the layer's is the largest, unless that is far above the geometric mean.
    const auto typical = [&](std::size_t k) {
      constexpr float kMostAboveMean = 4;
      return smaller(extremes[index].values[k], kMostAboveMean * same_bytes<float>(mean[k]));
    };
    layer.shape.variance = {typical(0), typical(1)};
    layer.shape.t_variance = typical(2);
    layer.shape.z_spread = extremes[index].values[3];
  }

 private:
  [[nodiscard]] FLES_INLINE int hits_of(int layer) const {
    return grid.first_hit_of(layer + 1) - grid.first_hit_of(layer);
  }
};

}  // namespace fles
