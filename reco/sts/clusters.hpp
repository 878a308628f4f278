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
  float* gaps;             ///< The time since the signal before, or infinity for the first of a side.
  std::uint16_t* charges;  ///< The largest among a signal and its repeats.
  /// How many signals earlier its farthest neighbour is, if it has two. Negative if it has more, and otherwise zero.
  float* farthest;
  std::uint8_t* is_hot;  ///< Of a cluster, at its root.
};

/// For each signal. One with the strip and the time of the one before is a repeat, and is left out.
struct SpreadSignals {
  SignalContext context;
  StripSignals signals;

  FLES_INLINE void operator()(int i) const {
    const std::uint64_t key = signals.keys[i];
    const std::uint64_t before = i > 0 ? signals.keys[i - 1] : ~key;
    const bool repeats = StripKeys::same_but_for_charge(key, before);
    const StripKeys keys = context.strip_keys();
    const std::array gaps{std::numeric_limits<float>::infinity(),
                          static_cast<float>(keys.time(key) - keys.time(before))};
    signals.gaps[i] = gaps[keys.side(key) == keys.side(before) ? 1 : 0];
    signals.strips[i] = repeats ? std::numeric_limits<float>::quiet_NaN() : static_cast<float>(StripKeys::strip(key));
    if (repeats) return context.count(&DigiCounts::repeated, context.known.begin_ns + context.strip_keys().time(key));
    int charge = StripKeys::charge(key);
    for (int j = i + 1; j < signals.count && StripKeys::same_but_for_charge(key, signals.keys[j]); ++j) {
      charge = larger(charge, StripKeys::charge(signals.keys[j]));
    }
    signals.charges[i] = static_cast<std::uint16_t>(charge);
  }
};

/// On the same strip or the next. Strips that are `across` apart touch at the sensor's edges.
template <class T>
[[nodiscard]] FLES_INLINE auto strips_touch(const T& strip, const T& other, const T& across) {
  const T apart = abs(other - strip);
  return apart <= 1.0F || apart == across;
}

/// For each signal: joins it to the latest of the earlier ones that touch it. Most have no other, and this needs
/// neither a branch for each signal nor an atomic operation.
struct LinkNearestStrips {
  static constexpr bool kInLanes = true;
  SignalContext context;
  StripSignals signals;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    using Real = typename L::Real;
    const typename L::Index items = L::items(pack);
    const StripSide<Real> side = context.sides_of<L>(signals.keys, items);
    const Real strip = L::load(signals.strips + pack.first);
    const Real across = side.period - 1.0F;
    const auto takes_part = strip >= 0.0F;
    Real time_left = side.neighbour_ns - L::load(signals.gaps + pack.first);
    auto searching =
        takes_part && time_left >= 0.0F && L::to_real(L::items({0, L::kWidth})) < static_cast<float>(pack.count);
    Real distance = 0.0F, nearest = 0.0F, farthest = 0.0F, neighbours = 0.0F;
    for (int first = pack.first - 1; any(searching); --first) {
      const Real other = L::load(signals.strips + first);
      const auto touches = searching && strips_touch(strip, other, across);
      distance += 1.0F;
      nearest = select(touches && nearest == 0.0F, distance, nearest);
      farthest = select(touches, distance, farthest);
      neighbours += select(touches, Real(1.0F), Real(0.0F));
      time_left -= L::load(signals.gaps + first);
      // What lies before an earlier signal of the same strip is joined to that.
      searching = searching && time_left >= 0.0F && !(other == strip);
    }
    L::store(signals.farthest + pack.first,
             select(neighbours > 2.0F, 0.0F - farthest, select(neighbours > 1.0F, farthest, Real(0.0F))));
    const typename L::Index parents =
        (items - L::to_index(nearest)) | L::to_index(select(takes_part, Real(0.0F), Real(-1.0F)));
    for (int lane = 0; lane < L::kWidth; ++lane) {
      signals.forest.parent[pack.first + lane] = L::lane(parents, lane);
      signals.forest.next[pack.first + lane] = kNone;
    }
  }
};

/// For each signal: joins it to the other earlier ones that touch it.
struct LinkFurtherStrips {
  static constexpr bool kInLanes = true;
  SignalContext context;
  StripSignals signals;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    for_each_bit(L::bits(abs(L::load(signals.farthest + pack.first)) > 0.0F) & first_lanes<L>(pack.count),
                 [&](int lane) {
                   const int i = pack.first + lane;
                   const int farthest = i - static_cast<int>(abs(signals.farthest[i]));
                   signals.forest.unite(i, farthest);
                   if (signals.farthest[i] > 0) return;
                   const float across = context.side_of(signals.keys[i]).period - 1;
                   for (int other = farthest + 1; other < i; ++other) {
                     if (strips_touch(signals.strips[i], signals.strips[other], across)) signals.forest.unite(i, other);
                   }
                 });
  }
};

/// A cluster as a measurement of x + y * slant, from the sensor's centre.
template <class T>
struct alignas(kRecordAlignment<T>) StripMeasurement {
  T variance, merged_variance;
  T charge;
  T unused;
};

/// In the order of their first signals.
struct StripClusters {
  std::uint64_t* keys;  ///< Of those signals.
  int* stamps;          ///< StripKeys::stamp() of them.
  float* delays;        ///< Of the mean time behind the first signal.
  float* t_variances;
  float* places;  ///< NaN for a hot one, which so crosses no other.
  StripMeasurement<float>* measurements;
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

  int digis, duration, delay_sum, counts;
  Edge low, high;

  /// It stops as soon as the cluster is known to be hot.
  [[nodiscard]] FLES_INLINE static ClusterSums of(const StripKeys& keys, const StripSignals& signals,
                                                  const StripSide<float>& side, int root) {
    ClusterSums sums{1, 0, 0, signals.charges[root], {0, root}, {0, root}};
    const std::uint64_t first = signals.keys[root];
    const int period = static_cast<int>(side.period);
    for (int i = signals.forest.next[root]; i != kNone && !sums.is_hot(side); i = signals.forest.next[i]) {
      const int offset = StripKeys::strip(signals.keys[i]) - StripKeys::strip(first);
      sums.add({((offset + period / 2) & (period - 1)) - period / 2, i}, keys.time(signals.keys[i]) - keys.time(first),
               signals.charges[i]);
    }
    return sums;
  }

  FLES_INLINE void add(Edge own, int delay, int charge) {
    ++digis;
    duration = larger(duration, delay);
    delay_sum += delay;
    counts += charge;
    // In arithmetic, since a branch would be mispredicted half of the time.
    const int lower = -(static_cast<int>(own.strip < low.strip) |
                        (static_cast<int>(own.strip == low.strip) & static_cast<int>(own.signal < low.signal)));
    const int higher = -(static_cast<int>(own.strip > high.strip) |
                         (static_cast<int>(own.strip == high.strip) & static_cast<int>(own.signal < high.signal)));
    low = {smaller(own.strip, low.strip), low.signal + ((own.signal - low.signal) & lower)};
    high = {larger(own.strip, high.strip), high.signal + ((own.signal - high.signal) & higher)};
  }

  [[nodiscard]] FLES_INLINE bool is_hot(const StripSide<float>& side) const {
    return static_cast<float>(duration) > side.longest_ns || digis > kMostDigis;
  }
  [[nodiscard]] FLES_INLINE int strips() const { return high.strip - low.strip + 1; }
};

/// For each signal: lists it, if it is the first of its cluster.
struct ListClusters {
  List list;
  Forest forest;
  int* roots;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    const auto above = L::items(pack) - load_unaligned<typename L::Index>(forest.parent + pack.first);
    const unsigned bits = L::bits(L::to_real(above) == 0.0F) & first_lanes<L>(pack.count);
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
    std::array<Shape<float>, L::kWidth> shapes;
    for (int lane = 0; lane < pack.count; ++lane) shapes[lane] = shape_of(pack.first + lane);
    measure<L>(L::gather(shapes.data(), L::items({0, pack.count})),
               context.sides_of<L>(signals.keys, L::gather(roots, L::items(pack))), pack);
  }

 private:
  template <class T>
  struct alignas(kRecordAlignment<T>) Shape {
    T middle;  ///< In strips. NaN if the cluster is hot.
    T strips, digis, delay_sum;
    T low, high, inside, counts;  ///< The charges of its outermost strips, of the rest, and of all.
  };

  /// It also writes the cluster's key.
  [[nodiscard]] FLES_INLINE Shape<float> shape_of(int cluster) const {
    const int root = roots[cluster];
    const std::uint64_t key = clusters.keys[cluster] = signals.keys[root];
    clusters.stamps[cluster] = StripKeys::stamp(key);
    const ClusterSums sums = ClusterSums::of(context.strip_keys(), signals, context.side_of(key), root);
    const bool is_hot = sums.is_hot(context.side_of(key));
    signals.is_hot[root] = is_hot ? 1 : 0;
    if (is_hot) *signals_to_count = signals.count;
    const int low = signals.charges[sums.low.signal];
    const int high = signals.charges[sums.high.signal];
    const float middle = 0.5F * static_cast<float>(2 * StripKeys::strip(key) + sums.low.strip + sums.high.strip + 1);
    return {is_hot ? std::numeric_limits<float>::quiet_NaN() : middle,
            static_cast<float>(sums.strips()),
            static_cast<float>(sums.digis),
            static_cast<float>(sums.delay_sum),
            static_cast<float>(low),
            static_cast<float>(high),
            static_cast<float>(sums.counts - low - high),
            static_cast<float>(sums.counts)};
  }

  /// A track leaves its charge evenly along a stretch. The strips at the ends hold the part of it that reaches into
  /// them.
  template <class L, class T = typename L::Real>
  FLES_INLINE void measure(const Shape<T>& shape, const StripSide<T>& side, Pack pack) const {
    // In pitches, by the number of strips from one. Beyond the table, the error grows by its last step.
    constexpr std::array kErrors{0.225F, 0.125F, 0.16F, 0.21F};
    constexpr float kTwoStripStretch = 0.8F;  // The mean length of a stretch that fires two strips.
    constexpr float kMergedError = 0.2F;      // Either of two particles in one cluster may lie anywhere in it.

    const T strips = shape.strips;
    const T low = shape.low + side.counts_offset;
    const T high = shape.high + side.counts_offset;
    // What a strip holds that the stretch covers whole.
    const T full = select(strips > 2.0F, shape.inside / larger<T>(strips - 2.0F, 1.0F) + side.counts_offset,
                          (low + high) / kTwoStripStretch);
    const T centre = shape.middle + 0.5F * (smaller(high, full) - smaller(low, full)) / full;
    T error = kErrors[3] + (kErrors[3] - kErrors[2]) * (strips - 4.0F);
    for (int size = 1; size <= 3; ++size)
      error = select(strips == static_cast<float>(size), T(kErrors[size - 1]), error);

    L::store(clusters.places + pack.first, side.place_of(centre));
    L::store(clusters.delays + pack.first, shape.delay_sum / shape.digis);
    L::store(clusters.t_variances + pack.first, square(side.time_sigma) / shape.digis);
    store_records<L>(
        StripMeasurement<T>{square(error * side.pitch), square(larger<T>(error, kMergedError * strips) * side.pitch),
                            shape.counts + shape.digis * side.counts_offset, 0.0F},
        pack, clusters.measurements);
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
