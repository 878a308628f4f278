#pragma once

#include <cmath>

#include "reco/data/time_after.hpp"
#include "reco/exec/pair_list.hpp"
#include "reco/sts/clusters.hpp"
#include "reco/sts/found_hits.hpp"

namespace fles {

/// How much later than a front cluster a back cluster is, whose first signal is `ns` later.
template <class T>
[[nodiscard]] FLES_INLINE T lag_between(const T& ns, float front_delay, const T& back_delay) {
  return ns + back_delay - front_delay;
}

/// For each front cluster: the back clusters that cross it and agree in time.
struct PairClusters {
  List list;
  SignalContext context;
  StripClusters clusters;
  const int* cluster_count;
  PairColumns pairs;       ///< The back cluster is the inner one.
  std::uint64_t* dropped;  ///< Counts those beyond a cluster's budget.

  [[nodiscard]] FLES_INLINE PairColumns columns() const { return pairs; }

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    using Real = typename L::Real;
    const StripKeys keys = context.strip_keys();
    const int count = *cluster_count;
    int first = pack.first;
    for (int front = pack.first; front < pack.first + pack.count; ++front) {
      const int side = keys.side(clusters.keys[front]);
      if (side % 2 != 0) continue;
      const PlacedModule& module = context.sensors.modules[side / 2];
      const int t = keys.time(clusters.keys[front]);
      const float delay = clusters.delays[front];
      const int latest = t + static_cast<int>(delay) + module.pairing_ns + 1;
      const std::uint64_t least = keys.near(side + 1, t - module.pairing_ns - module.longest_ns);
      const std::uint64_t most = keys.near(side + 1, latest) | ((std::uint64_t{1} << StripKeys::kTimeShift) - 1);
      first = gallop_forward(first, count, [&](int i) { return clusters.keys[i] < least; });

      const int stamp = StripKeys::stamp(keys.of(side + 1, t));
      int room = HitCuts::kMostPartners;
      for (int back = first, in_time = L::kWidth; in_time == L::kWidth && back < count; back += L::kWidth) {
        in_time = smaller(L::kWidth, count - back);
        int too_late = 0;
        for (int lane = 0; lane < L::kWidth; ++lane)
          too_late += static_cast<int>(lane < in_time) & static_cast<int>(clusters.keys[back + lane] > most);
        in_time -= too_late;
        const Real apart = abs(L::load(clusters.places + back) - clusters.places[front]);
        const auto stamps = load_unaligned<typename L::Index>(clusters.stamps + back) & StripKeys::kStampMask;
        const Real lag = lag_between(L::to_real(stamps - stamp), delay, L::load(clusters.delays + back));
        const Real variance = clusters.t_variances[front] + L::load(clusters.t_variances + back);
        unsigned bits =
            first_lanes<L>(in_time) & L::bits(smaller<Real>(apart, module.width() - apart) <= module.most_apart &&
                                              square(lag) <= square(HitCuts::kPairingSigmas) * variance);
        if (count_bits(bits) > room) [[unlikely]] {
          if (Out::kFirstCall && context.counted.contains(context.known.begin_ns + t))
            atomic_count(dropped, count_bits(bits) - room);
          context.mark_crowded(context.known.begin_ns + t);
          bits = lowest_bits(bits, room);
        }
        room -= count_bits(bits);
        pairs.append_pack<L>(out, back, bits, front);
      }
    }
  }

 private:
  [[nodiscard]] FLES_INLINE static unsigned lowest_bits(unsigned bits, int count) {
    unsigned rest = bits;
    for (int i = 0; i < count; ++i) rest &= rest - 1;
    return bits ^ rest;
  }
};

/// For each such pair: a hit wherever its strips cross.
struct CrossClusters {
  List list;
  SignalContext context;
  StripClusters clusters;
  PairColumns pairs;
  FoundHits found;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    for (int i = pack.first; i < pack.first + pack.count; ++i) cross(pairs.outer[i], pairs.inner[i], out);
  }

 private:
  /// Both sides collect the same charge. One with much more than the other holds a second particle.
  static constexpr float kMergedCharge = 1.5F;

  /// In counts. Where the strips saturate, the wider cluster has lost less.
  [[nodiscard]] FLES_INLINE static float charge_of(float front, float back) {
    constexpr float kFullStrip = 31;
    const float least = smaller(front, back);
    const float most = larger(front, back);
    // An index in place of branches, which could not be predicted.
    const std::size_t choice = (most > kMergedCharge * least ? 1U : 0U) + (least >= kFullStrip ? 2U : 0U);
    return std::array{0.5F * (least + most), least, most, most}[choice];
  }

  template <class Out>
  FLES_INLINE void cross(int front_row, int back_row, Out& out) const {
    // Charge that is spread unevenly along the track moves both clusters alike.
    constexpr float kSharedError = 0.25F;

    const StripMeasurement<float> front = clusters.measurements[front_row];
    const StripMeasurement<float> back = clusters.measurements[back_row];
    const StripKeys keys = context.strip_keys();
    const PlacedModule& module = context.sensors.modules[keys.side(clusters.keys[front_row]) / 2];
    const int t = keys.time(clusters.keys[front_row]);
    const float lag = lag_between(static_cast<float>(keys.time(clusters.keys[back_row]) - t),
                                  clusters.delays[front_row], clusters.delays[back_row]);

    const float front_slant = module.slant[0];
    const float back_slant = module.slant[1];
    const float a =
        std::array{front.variance, front.merged_variance}[front.charge > kMergedCharge * back.charge ? 1 : 0];
    const float b = std::array{back.variance, back.merged_variance}[back.charge > kMergedCharge * front.charge ? 1 : 0];

    const float both = kSharedError * smaller(a, b);
    const float back_share =
        clusters.t_variances[front_row] / (clusters.t_variances[front_row] + clusters.t_variances[back_row]);
    LocalHit hit{
        .position = {},
        .covariance =
            Sym2<float>{square(back_slant) * a + square(front_slant) * b - 2 * front_slant * back_slant * both,
                        (front_slant + back_slant) * both - back_slant * a - front_slant * b, a + b - 2 * both} *
            square(module.per_slant),
        .time =
            time_after(context.known.begin_ns + t, clusters.delays[front_row] + back_share * lag - module.time_offset),
        .t_variance = back_share * clusters.t_variances[back_row],
        .front = cluster_id(context, clusters.keys[front_row]),
        .back = cluster_id(context, clusters.keys[back_row]),
        .deposit = module.kev_per_count * charge_of(front.charge, back.charge)};

    // Slanted strips go on from the other edge, so the two may cross at each multiple of the width.
    const float width = module.width();
    float apart = clusters.places[back_row] - clusters.places[front_row];
    while (apart - width >= -module.most_apart) apart -= width;
    while (apart < -module.most_apart) apart += width;
    for (; apart <= module.most_apart; apart += width) {
      hit.position.y = apart * module.per_slant;
      hit.position.x = clusters.places[front_row] - hit.position.y * front_slant;
      if (front_slant != 0) hit.position.x -= width * std::round(hit.position.x / width);
      found.add(context, module, hit, out);
    }
  }
};

}  // namespace fles
