#pragma once

#include "reco/sts/clusters.hpp"
#include "reco/sts/pixels.hpp"

namespace fles {

/// For each digi: the id of its strip cluster or of its pixel hit, if that is known for sure.
struct NameClusters {
  SignalContext context;
  DigiInput input;
  StripSignals strips;
  PixelSignals pixels;
  const int* found_of_pixel;  ///< The offsets of MeasurePixels.
  const std::int64_t* id_of_found;
  std::int64_t* names;  ///< Filled with kNoCluster.

  FLES_INLINE void operator()(int item) const {
    input.for_each({item, 1}, [&](int /*item*/, const Digi& digi) {
      const ModuleEntry& entry = context.sensors.find(digi.address);
      if (digi.channel >= entry.channels || digi.charge == 0 || context.sensors.is_masked(entry, digi.channel)) return;
      const std::uint64_t key = context.key_of(digi, entry);
      names[item] = entry.is_pixels ? pixel_hit_of(key) : strip_cluster_of(key, context.sensors.modules[entry.module]);
    });
  }

 private:
  [[nodiscard]] FLES_INLINE std::int64_t pixel_hit_of(std::uint64_t key) const {
    const int root = pixels.forest.root_of(first_row_not(0, pixels.count, [&](int i) { return pixels.keys[i] < key; }));
    return found_of_pixel[root] == found_of_pixel[root + 1] ? kNoCluster : id_of_found[found_of_pixel[root]];
  }

  [[nodiscard]] FLES_INLINE std::int64_t strip_cluster_of(std::uint64_t key, const PlacedModule& module) const {
    const std::uint64_t least = key >> StripKeys::kChargeBits << StripKeys::kChargeBits;
    const int root =
        strips.forest.root_of(first_row_not(0, strips.count, [&](int i) { return strips.keys[i] < least; }));
    using Lane = OneLane<float>;
    const ClusterSums<Lane> sums(context, strips, root, Lane::gather(strips.keys, root));
    const std::int64_t first_ns = context.known.begin_ns + sums.first.time;
    // Otherwise a digi beyond the known ones may be part of it.
    const bool is_whole = context.known.contains(first_ns - module.neighbour_ns) &&
                          context.known.contains(first_ns + sums.duration + module.neighbour_ns);
    return is_whole && sums.minus_one_if_hot() == 0 ? cluster_id(context, sums.first.time, sums.channel()) : kNoCluster;
  }
};

}  // namespace fles
