#pragma once

#include "reco/data/hash.hpp"
#include "reco/data/hits.hpp"
#include "reco/detector/model.hpp"
#include "reco/tracking/grid/grid.hpp"

// The stages that fill in what the finder needs to know of the sorted hits and of their layers.
namespace fles {

/// The loaded hits are in order of time, and so far apart for neighbours in the grid.
FLES_INLINE void prefetch_loaded(const Grid& grid, const LoadedHit* loaded, int hit) {
  constexpr int kAhead = 32;  // Within kSpareEntries.
  prefetch(loaded + grid.loaded[hit + kAhead]);
}

/// For each hit of the grid.
struct DescribeHits {
  static constexpr bool kInLanes = true;
  Grid grid;
  DetectorView detector;
  const LoadedHit* loaded;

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
      prefetch_loaded(grid, loaded, i);
      const LoadedHit& from = loaded[L::lane(source, lane)];
      const StationModel& model = detector.stations[L::lane(station, lane)];
      grid.hits[i] = from.measurement;
      grid.surroundings[i] = {L::lane(field, lane),
                              material_at<OneLane<float>>(detector, model, from.measurement.position).scattering,
                              L::lane(from_target, lane), model.scattering_from_target};
      grid.layer_of[i] = from.layer;
    }
  }
};

/// The numbers of a batch's clusters are below this many times its hits.
inline constexpr int kClusterNumbersPerHit = 3;

/// For each hit of the grid. A cluster's number is its place in a hash table, in which each side of each layer has a
/// part of its own. The place depends on which thread came first, so only the equality of numbers is ever used.
struct NumberClusters {
  static constexpr bool kInLanes = true;
  static constexpr std::uint64_t kFree = ~std::uint64_t{0};
  Grid grid;
  const LoadedHit* loaded;
  std::uint64_t* names;  ///< The table, filled with kFree.

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    // All probes are worked out first, so that a wrong guess at a collision has no loads to wait for.
    std::array<Probe, 2 * L::kWidth> probes;
    for (int lane = 0; lane < pack.count; ++lane) {
      const int i = pack.first + lane;
      prefetch_loaded(grid, loaded, i);
      const LoadedHit& hit = loaded[grid.loaded[i]];
      const int first = grid.first_hit_of(hit.layer) * kClusterNumbersPerHit;
      const int size = grid.layers[hit.layer].hits * kClusterNumbersPerHit / 2;
      const auto name = [&](int side) {
        return hit.clusters[side] == kNoCluster ? name_by_place(hit.measurement)
                                                : static_cast<std::uint64_t>(hit.clusters[side]);
      };
      probes[2 * lane] = probe_for(name(0), first, size);
      probes[2 * lane + 1] = probe_for(name(1), first + size, size);
    }
    for (int lane = 0; lane < pack.count; ++lane) {
      grid.clusters[pack.first + lane] = {enter(probes[2 * lane]), enter(probes[2 * lane + 1])};
    }
  }

 private:
  struct Probe {
    std::uint64_t name;
    int slot, begin, end;
  };

  /// For a hit without a cluster. Repeated rows then compete, and make only one track. It is no given number, nor
  /// kFree.
  [[nodiscard]] FLES_INLINE static std::uint64_t name_by_place(const Measurement<float>& hit) {
    return (mixed(mixed(hit.position.x, hit.position.y)) + mixed(hit.z, hit.t)) >> 2U | std::uint64_t{1} << 63U;
  }

  [[nodiscard]] FLES_INLINE Probe probe_for(std::uint64_t name, int begin, int size) const {
    constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    const int slot = begin + static_cast<int>(((name ^ name >> 32) * kGoldenRatio >> 32) * size >> 32);
    prefetch(names + slot);
    return {name, slot, begin, begin + size};
  }

  [[nodiscard]] FLES_INLINE int enter(Probe probe) const {
    while (!atomic_claim(names + probe.slot, kFree, probe.name)) {
      if (++probe.slot == probe.end) probe.slot = probe.begin;
    }
    return probe.slot;
  }
};

/// The largest errors and distance from the station of a layer's hits, as the bits of floats that are not negative.
/// Those are in the same order as the floats, and close to their logarithm.
struct alignas(16) Extremes {
  std::array<std::uint32_t, 4> bits;

  [[nodiscard]] FLES_INLINE static Extremes of(const Measurement<float>& hit, float z) {
    return same_bytes<Extremes>(std::array{hit.covariance.xx, hit.covariance.yy, hit.t_variance, abs(hit.z - z)});
  }
};

/// For each hit of the grid. Every so many, a hit does the work of those after it, which spares most atomics.
struct FindExtremes {
  Grid grid;
  const int* hit_count;
  Extremes* extremes;  ///< By layer, zeroed.

  FLES_INLINE void operator()(int first) const {
    constexpr int kShare = 32;
    if (first % kShare != 0) return;
    for (const int end = smaller(first + kShare, *hit_count); first < end;) {
      const int layer = grid.layer_of[first];
      const float z = grid.layers[layer].shape.z;
      Extremes most{};
      for (const int stop = smaller(end, grid.first_hit_of(layer + 1)); first < stop; ++first) {
        const Extremes own = Extremes::of(grid.hits[first], z);
        FLES_UNROLL
        for (std::size_t k = 0; k < own.bits.size(); ++k) most.bits[k] = larger(most.bits[k], own.bits[k]);
      }
      for (std::size_t k = 0; k < most.bits.size(); ++k) {
        if (most.bits[k] > extremes[layer].bits[k]) atomic_max(&extremes[layer].bits[k], most.bits[k]);
      }
    }
  }
};

/// For each layer.
struct DescribeLayers {
  Grid grid;
  const Extremes* extremes;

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
      const Extremes values = Extremes::of(grid.hits[hit], 0);
      for (std::size_t k = 0; k < mean.size(); ++k) mean[k] += values.bits[k] / kSamples;
    }
    // The error that stands for the layer's is the largest, unless that is far above the geometric mean.
    const auto typical = [&](std::size_t k) {
      constexpr float kMostAboveMean = 4;
      return smaller(same_bytes<float>(extremes[index].bits[k]), kMostAboveMean * same_bytes<float>(mean[k]));
    };
    layer.shape.variance = {typical(0), typical(1)};
    layer.shape.t_variance = typical(2);
    layer.shape.z_spread = same_bytes<float>(extremes[index].bits[3]);
  }

 private:
  [[nodiscard]] FLES_INLINE int hits_of(int layer) const {
    return grid.first_hit_of(layer + 1) - grid.first_hit_of(layer);
  }
};

}  // namespace fles
