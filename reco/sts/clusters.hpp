#pragma once

#include <limits>

#include "reco/exec/union_find.hpp"
#include "reco/sts/signals.hpp"

// The stages that join the signals of strips that touch in space and time, and measure each cluster.

namespace fles {

/// By signal, in the order of their keys.
struct StripSignals {
  const std::uint64_t* keys;
  int count;
  Forest forest;
  float* strips;           ///< NaN for a repeated signal.
  std::uint16_t* charges;  ///< The largest among a signal and its repeats.
  std::uint8_t* is_hot;    ///< Of a cluster, at its root.
};

/// For each signal. One with the strip and the time of the one before is a repeat, and is left out.
struct SpreadSignals {
  SignalContext context;
  StripSignals signals;

  FLES_INLINE void operator()(int i) const {
    const std::uint64_t key = signals.keys[i];
    const bool repeats = i > 0 && StripKeys::same_but_for_charge(key, signals.keys[i - 1]);
    signals.forest.start(i, !repeats);
    signals.strips[i] = repeats ? std::numeric_limits<float>::quiet_NaN() : static_cast<float>(StripKeys::strip(key));
    if (repeats) return context.count(&DigiCounts::repeated, context.known.begin_ns + context.strip_keys().time(key));
    int charge = StripKeys::charge(key);
    for (int j = i + 1; j < signals.count && StripKeys::same_but_for_charge(key, signals.keys[j]); ++j) {
      charge = larger(charge, StripKeys::charge(signals.keys[j]));
    }
    signals.charges[i] = static_cast<std::uint16_t>(charge);
  }
};

/// For each signal: joins it to the earlier ones on its own and the neighbouring strips.
struct LinkStrips {
  static constexpr bool kInLanes = true;

  SignalContext context;
  StripSignals signals;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    for (int i = pack.first; i < pack.first + pack.count; ++i) {
      if (signals.forest.parent[i] != kNone) link<L>(i);
    }
  }

 private:
  template <class L>
  FLES_INLINE void link(int i) const {
    const StripKeys keys = context.strip_keys();
    const int side = keys.side(signals.keys[i]);
    const PlacedModule& module = context.sensors.modules[side / 2];
    const std::uint64_t least = keys.near(side, keys.time(signals.keys[i]) - module.neighbour_ns);
    const float strip = signals.strips[i];
    const auto across = static_cast<float>(module.period(side % 2) - 1);
    // What lies before an earlier signal of the same strip has been joined to that.
    bool done = false;
    for (int end = i; !done && end > 0 && signals.keys[end - 1] >= least; end -= L::kWidth) {
      const int first = larger(end - L::kWidth, 0);
      const typename L::Real apart = abs(L::load(signals.strips + first) - strip);
      for_each_bit(L::bits(apart <= 1.0F || apart == across) & first_lanes<L>(end - first), [&](int lane) {
        if (signals.keys[first + lane] < least) return;
        signals.forest.unite(i, first + lane);
        done |= signals.strips[first + lane] == strip;
      });
    }
  }
};

/// A cluster as a measurement of x + y * slant, from the sensor's centre.
struct alignas(16) StripMeasurement {
  float delay;  ///< Of its mean time behind its first signal.
  float t_variance;
  float variance, merged_variance;
  float charge;
};

/// Those that are not hot, in the order of their first signals.
struct StripClusters {
  std::uint64_t* keys;  ///< Of those signals.
  float* places;
  StripMeasurement* measurements;
};

/// The name of a strip cluster, from the key of its first signal. It comes again after 68 s.
[[nodiscard]] FLES_INLINE std::int64_t cluster_id(const SignalContext& context, std::uint64_t key) {
  constexpr std::int64_t kTimes = std::int64_t{1} << 36;
  const std::int64_t ns = context.known.begin_ns + context.strip_keys().time(key);
  return (ns & (kTimes - 1)) << 27 | context.strip_keys().side(key) << StripKeys::kStripBits | StripKeys::strip(key);
}

/// The sums over a cluster's signals, which do not depend on their order.
struct ClusterSums {
  static constexpr int kMostDigis = 4 * kStripsPerSide;

  /// The earliest signal on an outermost strip.
  struct Edge {
    int strip;  ///< Counted from that of the cluster's first signal.
    int signal;
  };

  int digis = 1, duration = 0, delay_sum = 0, counts;
  Edge low, high;

  /// It stops as soon as the cluster is known to be hot.
  FLES_INLINE ClusterSums(const StripKeys& keys, const StripSignals& signals, const PlacedModule& module, int root)
      : counts(signals.charges[root]), low{0, root}, high{0, root} {
    const std::uint64_t first = signals.keys[root];
    const int period = module.period(keys.side(first) % 2);
    for (int i = signals.forest.next[root]; i != kNone && !is_hot(module); i = signals.forest.next[i]) {
      const int delay = keys.time(signals.keys[i]) - keys.time(first);
      const int offset = StripKeys::strip(signals.keys[i]) - StripKeys::strip(first);
      const int strip = ((offset + period / 2) & (period - 1)) - period / 2;
      ++digis;
      duration = larger(duration, delay);
      delay_sum += delay;
      counts += signals.charges[i];
      const bool lower = (strip < low.strip) | ((strip == low.strip) & (i < low.signal));
      const bool higher = (strip > high.strip) | ((strip == high.strip) & (i < high.signal));
      low = {lower ? strip : low.strip, lower ? i : low.signal};
      high = {higher ? strip : high.strip, higher ? i : high.signal};
    }
  }

  [[nodiscard]] FLES_INLINE bool is_hot(const PlacedModule& module) const {
    return duration > module.longest_ns || digis > kMostDigis;
  }
  [[nodiscard]] FLES_INLINE int strips() const { return high.strip - low.strip + 1; }
};

/// For each signal: lists its cluster, if it is the first of that.
struct MeasureClusters {
  List list;
  SignalContext context;
  StripSignals signals;
  StripClusters clusters;
  int* signals_to_count;  ///< Set to their number if any cluster is hot.

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    unsigned roots = 0;
    for (int lane = 0; lane < pack.count; ++lane) {
      roots |= static_cast<unsigned>(signals.forest.parent[pack.first + lane] == pack.first + lane) << lane;
    }
    for_each_bit(roots, [&](int lane) {
      const int root = pack.first + lane;
      const PlacedModule& module = context.sensors.modules[context.strip_keys().side(signals.keys[root]) / 2];
      const ClusterSums sums(context.strip_keys(), signals, module, root);
      signals.is_hot[root] = sums.is_hot(module) ? 1 : 0;
      if (sums.is_hot(module)) {
        *signals_to_count = signals.count;
      } else {
        out.add(1, [&](int entry) { measure(module, signals.keys[root], sums, entry); });
      }
    });
  }

 private:
  /// A track leaves its charge evenly along a stretch. The strips at the ends hold the part of it that reaches into
  /// them.
  FLES_INLINE void measure(const PlacedModule& module, std::uint64_t key, const ClusterSums& sums, int entry) const {
    // In pitches, by the number of strips from one. Beyond the table, the error grows by its last step.
    constexpr std::array kErrors{0.225F, 0.125F, 0.16F, 0.21F};
    constexpr float kTwoStripStretch = 0.8F;  // The mean length of a stretch that fires two strips.
    constexpr float kMergedError = 0.2F;      // Either of two particles in one cluster may lie anywhere in it.

    const int strips = sums.strips();
    const int low_counts = signals.charges[sums.low.signal];
    const int high_counts = signals.charges[sums.high.signal];
    const float low = static_cast<float>(low_counts) + module.counts_offset;
    const float high = static_cast<float>(high_counts) + module.counts_offset;
    const auto inside = static_cast<float>(sums.counts - low_counts - high_counts);
    // What a strip holds that the stretch covers whole.
    const std::array whole{(low + high) / kTwoStripStretch,
                           inside / static_cast<float>(larger(strips - 2, 1)) + module.counts_offset};
    const float full = whole[strips > 2 ? 1 : 0];
    const float centre = static_cast<float>(StripKeys::strip(key)) +
                         0.5F * static_cast<float>(sums.low.strip + sums.high.strip + 1) +
                         0.5F * (smaller(high, full) - smaller(low, full)) / full;
    const int size = smaller(strips, static_cast<int>(kErrors.size()));
    const float error = kErrors[size - 1] + (kErrors[3] - kErrors[2]) * static_cast<float>(strips - size);
    const auto digis = static_cast<float>(sums.digis);

    clusters.keys[entry] = key;
    clusters.places[entry] = module.place_of(context.strip_keys().side(key) % 2, centre);
    clusters.measurements[entry] = {static_cast<float>(sums.delay_sum) / digis, square(module.time_sigma) / digis,
                                    square(error * module.pitch),
                                    square(larger(error, kMergedError * static_cast<float>(strips)) * module.pitch),
                                    static_cast<float>(sums.counts) + digis * module.counts_offset};
  }
};

/// For each signal.
struct CountHotSignals {
  SignalContext context;
  StripSignals signals;

  FLES_INLINE void operator()(int i) const {
    if (signals.forest.parent[i] == kNone || signals.is_hot[signals.forest.root_of(i)] == 0) return;
    context.count(&DigiCounts::hot, context.known.begin_ns + context.strip_keys().time(signals.keys[i]));
  }
};

}  // namespace fles
