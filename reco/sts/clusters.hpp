#pragma once

#include <limits>

#include "reco/sts/linking.hpp"

// The stages that list and measure the clusters of strips.

namespace fles {

/// A cluster as a measurement of x + y * slant, from the sensor's centre.
template <class T>
struct alignas(kRecordAlignment<T>) StripCluster {
  T place;  ///< NaN for a hot one, which so crosses no other.
  T variance, merged_variance;
  T charge;
  T t_variance;
  T time, channel;  ///< The bits of indices: the time of the first signal, and its side above its strip.
  T delay;          ///< Of the mean time behind the first signal.
};

/// In the order of their first signals.
struct StripClusters {
  StripCluster<float>* records;
  // What a search needs, as columns.
  std::uint64_t* keys;  ///< Of those signals.
  int* times;
  float *delays, *t_variances, *places;
};

/// The name of a strip cluster, from its first signal. It comes again after 68 s.
[[nodiscard]] FLES_INLINE std::int64_t cluster_id(const SignalContext& context, int time, int channel) {
  constexpr std::int64_t kTimes = std::int64_t{1} << 36;
  return ((context.known.begin_ns + time) & (kTimes - 1)) << 27 | channel;
}

/// The sums over the signals of a cluster in each lane, which do not depend on their order.
template <class L>
struct ClusterSums {
  using Index = typename L::Index;
  static constexpr int kMostDigis = 4 * kStripsPerSide;

  /// The earliest signal on an outermost strip.
  struct Edge {
    Index strip;  ///< Counted from that of the cluster's first signal.
    Index signal, charge;
  };

  StripKeys::Fields<Index> first;
  StripSide<typename L::Real> side;
  Index digis, duration, delay_sum, counts;
  Edge low, high;

  /// It stops as soon as a cluster is known to be hot.
  FLES_INLINE ClusterSums(const SignalContext& context, const StripSignals& signals, const Index& root,
                          const Halves<Index>& key)
      : first(context.strip_keys().fields<L>(key)),
        side(gather_alike<L>(context.sensors.sides, first.side)),
        digis(Index{} + 1),
        duration{},
        delay_sum{},
        counts(first.charge),
        low{Index{}, root, first.charge},
        high(low) {
    const Index period = L::to_index(side.period);
    Index member = L::gather(signals.forest.next, root);
    while (L::sign_bits(~member) != 0) {
      const Index is_done = member >> 31;
      // A cluster that is done takes its root again, which changes no extreme.
      const Index signal = member < 0 ? root : member;
      const auto own = context.strip_keys().fields<L>(L::gather(signals.keys, signal));
      const Edge edge{((own.strip - first.strip + (period >> 1)) & (period - 1)) - (period >> 1), signal, own.charge};
      const Index delay = own.time - first.time;
      digis += is_done + 1;
      duration = delay > duration ? delay : duration;
      delay_sum += delay;
      counts += own.charge & ~is_done;
      keep_if(edge.strip - low.strip, edge, low);
      keep_if(high.strip - edge.strip, edge, high);
      member = L::gather(signals.forest.next, signal) | is_done | minus_one_if_hot();
    }
  }

  [[nodiscard]] FLES_INLINE Index minus_one_if_hot() const {
    return ((L::to_index(side.longest_ns) - duration) | (kMostDigis - digis)) >> 31;
  }
  [[nodiscard]] FLES_INLINE Index channel() const { return first.side << StripKeys::kStripBits | first.strip; }

 private:
  /// `inward` is by how many strips the signal lies inside of the edge.
  FLES_INLINE static void keep_if(const Index& inward, const Edge& own, Edge& edge) {
    const Index rank = inward + ((own.signal - edge.signal) >> 31);
    edge = {rank < 0 ? own.strip : edge.strip, rank < 0 ? own.signal : edge.signal,
            rank < 0 ? own.charge : edge.charge};
  }
};

/// For each signal: lists it, if it is the first of its cluster.
struct ListClusters {
  List list;
  Forest forest;
  int* roots;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    const auto above = L::items(pack) - L::load(forest.parent + pack.first);
    const unsigned bits = L::sign_bits(L::minus_one_if(above == 0)) & first_lanes<L>(pack.count);
    out.add(count_bits(bits), [&](int entry) { L::store_set_bits(roots + entry, bits, pack.first); });
  }
};

/// For each cluster.
struct MeasureClusters {
  static constexpr bool kInLanes = true;
  SignalContext context;
  StripSignals signals;
  const int* roots;
  StripClusters clusters;
  int* signals_to_count;  ///< Set to their number if any cluster is hot.

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    const auto root = load_pack<L>(roots, pack);
    const auto key = L::gather(signals.keys, root);
    const ClusterSums<L> sums(context, signals, root, key);
    for_each_lane<L>(L::sign_bits(sums.minus_one_if_hot()), [&](int lane) {
      signals.is_hot[L::lane(root, lane)] = 1;
      *signals_to_count = signals.count;
    });
    const StripCluster<typename L::Real> cluster = measure(sums);
    store_lanes<L>(clusters.records + pack.first, cluster);
    L::store(clusters.keys + pack.first, key);
    L::store(clusters.times + pack.first, sums.first.time);
    L::store(clusters.delays + pack.first, cluster.delay);
    L::store(clusters.t_variances + pack.first, cluster.t_variance);
    L::store(clusters.places + pack.first, cluster.place);
  }

 private:
  /// A track leaves its charge evenly along a stretch. The strips at the ends hold the part of it that reaches into
  /// them.
  template <class L, class T = typename L::Real>
  [[nodiscard]] FLES_INLINE static StripCluster<T> measure(const ClusterSums<L>& sums) {
    // In pitches, by the number of strips from one. Beyond the table, the error grows by its last step.
    constexpr std::array kErrors{0.225F, 0.125F, 0.16F, 0.21F};
    constexpr float kTwoStripStretch = 0.8F;  // The mean length of a stretch that fires two strips.
    constexpr float kMergedError = 0.2F;      // Either of two particles in one cluster may lie anywhere in it.

    const StripSide<T>& side = sums.side;
    const T digis = L::to_real(sums.digis);
    const T strips = L::to_real(sums.high.strip - sums.low.strip + 1);
    const T middle = 0.5F * L::to_real(2 * sums.first.strip + sums.low.strip + sums.high.strip + 1);
    const T low = L::to_real(sums.low.charge) + side.counts_offset;
    const T high = L::to_real(sums.high.charge) + side.counts_offset;
    const T inside = L::to_real(sums.counts - sums.low.charge - sums.high.charge);
    // What a strip holds that the stretch covers whole.
    const T full = select(strips > 2.0F, inside / larger<T>(strips - 2.0F, 1.0F) + side.counts_offset,
                          (low + high) / kTwoStripStretch);
    const T centre = middle + 0.5F * (smaller(high, full) - smaller(low, full)) / full;
    T error = kErrors[3] + (kErrors[3] - kErrors[2]) * (strips - 4.0F);
    for (int size = 1; size <= 3; ++size)
      error = select(strips == static_cast<float>(size), T(kErrors[size - 1]), error);

    const auto is_hot = L::to_real(sums.minus_one_if_hot()) < 0.0F;
    return {.place = select(is_hot, T(std::numeric_limits<float>::quiet_NaN()), side.place_of(centre)),
            .variance = square(error * side.pitch),
            .merged_variance = square(larger<T>(error, kMergedError * strips) * side.pitch),
            .charge = L::to_real(sums.counts) + digis * side.counts_offset,
            .t_variance = square(side.time_sigma) / digis,
            .time = as_field<L>(sums.first.time),
            .channel = as_field<L>(sums.channel()),
            .delay = L::to_real(sums.delay_sum) / digis};
  }
};

/// For each signal.
struct CountHotSignals {
  SignalContext context;
  StripSignals signals;

  FLES_INLINE void operator()(int i) const {
    if (signals.forest.parent[i] == kNone || signals.is_hot[signals.forest.parent[i]] == 0) return;
    context.count(&DigiCounts::hot, context.known.begin_ns + context.strip_keys().time(signals.keys[i]));
  }
};

}  // namespace fles
