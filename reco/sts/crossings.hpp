#pragma once

#include <cmath>

#include "reco/data/time_after.hpp"
#include "reco/sts/clusters.hpp"
#include "reco/sts/found_hits.hpp"

namespace fles {

/// For each front cluster: a hit for each crossing with a back cluster that agrees in time.
struct CrossClusters {
  List list;
  SignalContext context;
  StripClusters clusters;
  const int* cluster_count;
  FoundHits found;
  std::uint64_t* dropped;  ///< Counts the crossings beyond a cluster's budget.

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    const StripKeys keys = context.strip_keys();
    const int count = *cluster_count;
    int first = pack.first;
    for (int front = pack.first; front < pack.first + pack.count; ++front) {
      const int side = keys.side(clusters.keys[front]);
      if (side % 2 != 0) continue;
      const PlacedModule& module = context.sensors.modules[side / 2];
      const int t = keys.time(clusters.keys[front]);
      const int latest = t + static_cast<int>(clusters.measurements[front].delay) + module.pairing_ns + 1;
      const std::uint64_t least = keys.near(side + 1, t - module.pairing_ns - module.longest_ns);
      const std::uint64_t most = keys.near(side + 1, latest) | ((std::uint64_t{1} << StripKeys::kTimeShift) - 1);
      first = gallop_forward(first, count, [&](int i) { return clusters.keys[i] < least; });

      int room = HitCuts::kMostPartners;
      for (int back = first; back < count && clusters.keys[back] <= most; back += L::kWidth) {
        using Real = typename L::Real;
        const Real apart = abs(L::load(clusters.places + back) - clusters.places[front]);
        const unsigned near = L::bits(smaller<Real>(apart, module.width() - apart) <= module.most_apart);
        for_each_bit(near & first_lanes<L>(count - back), [&](int lane) {
          if (clusters.keys[back + lane] <= most) cross(module, front, back + lane, room, out);
        });
      }
    }
  }

 private:
  template <class Out>
  FLES_INLINE void cross(const PlacedModule& module, int front_row, int back_row, int& room, Out& out) const {
    // Both sides collect the same charge. One with much more than the other holds a second particle.
    constexpr float kMergedCharge = 1.5F;
    // Charge that is spread unevenly along the track moves both clusters alike.
    constexpr float kSharedError = 0.25F;

    const StripMeasurement front = clusters.measurements[front_row];
    const StripMeasurement back = clusters.measurements[back_row];
    const int t = context.strip_keys().time(clusters.keys[front_row]);
    const float lag =
        static_cast<float>(context.strip_keys().time(clusters.keys[back_row]) - t) + back.delay - front.delay;
    if (square(lag) > square(HitCuts::kPairingSigmas) * (front.t_variance + back.t_variance)) return;

    const float front_slant = module.slant[0];
    const float back_slant = module.slant[1];
    const float a =
        std::array{front.variance, front.merged_variance}[front.charge > kMergedCharge * back.charge ? 1 : 0];
    const float b = std::array{back.variance, back.merged_variance}[back.charge > kMergedCharge * front.charge ? 1 : 0];
    const float both = kSharedError * smaller(a, b);
    const float back_share = front.t_variance / (front.t_variance + back.t_variance);
    LocalHit hit{
        .position = {},
        .covariance =
            Sym2<float>{square(back_slant) * a + square(front_slant) * b - 2 * front_slant * back_slant * both,
                        (front_slant + back_slant) * both - back_slant * a - front_slant * b, a + b - 2 * both} *
            square(module.per_slant),
        .time = time_after(context.known.begin_ns + t, front.delay + back_share * lag - module.time_offset),
        .t_variance = back_share * back.t_variance,
        .front = cluster_id(context, clusters.keys[front_row]),
        .back = cluster_id(context, clusters.keys[back_row])};

    // Slanted strips go on from the other edge, so the two may cross at each multiple of the width.
    const float width = module.width();
    float apart = clusters.places[back_row] - clusters.places[front_row];
    while (apart - width >= -module.most_apart) apart -= width;
    while (apart < -module.most_apart) apart += width;
    for (; apart <= module.most_apart; apart += width) {
      if (room == 0) {
        if (Out::kFirstCall && context.counted.contains(hit.time.ns)) atomic_count(dropped);
        continue;
      }
      --room;
      hit.position.y = apart * module.per_slant;
      hit.position.x = clusters.places[front_row] - hit.position.y * front_slant;
      if (front_slant != 0) hit.position.x -= width * std::round(hit.position.x / width);
      found.add(context, module, hit, out);
    }
  }
};

}  // namespace fles
