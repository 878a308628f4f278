#pragma once

#include "reco/exec/pair_list.hpp"
#include "reco/sts/clusters.hpp"

// The stages that find where and when the clusters of a sensor's two sides cross.

namespace fles {

/// How much later than a front cluster a back cluster is, whose first signal is `ns` later.
template <class T>
[[nodiscard]] FLES_INLINE T lag_between(const T& ns, const T& front_delay, const T& back_delay) {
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
    const StripKeys keys = context.strip_keys();
    const auto own = keys.fields<L>(L::load(clusters.keys + pack.first));
    const unsigned fronts = ~L::sign_bits(own.side << 31) & first_lanes<L>(pack.count);
    if (fronts == 0) return;
    const int count = *cluster_count;
    int begin = pack.first;
    pairs.append<L>(out, pack, [&](const auto& add) {
      for_each_lane<L>(fronts, [&](int lane) {
        const int front = pack.first + lane;
        const int back_side = L::lane(own.side, lane) + 1;
        const int t = L::lane(own.time, lane);
        const PlacedModule& module = context.sensors.modules[back_side / 2];
        const int latest = t + static_cast<int>(clusters.delays[front]) + module.pairing_ns + 1;
        begin = first_from<L>(begin, count, keys.near(back_side, t - module.pairing_ns - module.longest_ns));
        const int end = first_from<L>(begin, count,
                                      keys.near(back_side, latest) | ((std::uint64_t{1} << StripKeys::kTimeShift) - 1));
        int room = HitCuts::kMostPartners;
        search<L>(module, front, begin, end, [&](int first, unsigned bits) {
          if (count_bits(bits) > room) [[unlikely]] {
            if (Out::kFirstCall && context.counted.contains(context.known.begin_ns + t))
              atomic_count(dropped, count_bits(bits) - room);
            context.mark_crowded(context.known.begin_ns + t);
            bits = lowest_bits(bits, room);
          }
          room -= count_bits(bits);
          add(lane, first, bits);
        });
      });
    });
  }

 private:
  /// The first cluster from `row` on whose key is not below `least`.
  template <class L>
  [[nodiscard]] FLES_INLINE int first_from(int row, int count, std::uint64_t least) const {
    const auto is_before = [&](int i) { return clusters.keys[i] < least; };
    // It is mostly near, where a CPU can bisect without a branch.
    if constexpr (constexpr int kNear = 64; L::kWidth > 1) {
      if (row + kNear <= count && !is_before(row + kNear - 1)) {
        FLES_UNROLL
        for (int step = kNear / 2; step > 0; step /= 2) row += is_before(row + step - 1) ? step : 0;
        return row;
      }
    }
    return gallop_forward(row, count, is_before);
  }

  template <class L, class Take>
  FLES_INLINE void search(const PlacedModule& module, int front, int begin, int end, const Take& take) const {
    using Real = typename L::Real;
    const Real place = clusters.places[front];
    const Real delay = clusters.delays[front];
    const Real t_variance = clusters.t_variances[front];
    const int t = clusters.times[front];
    const Real width = module.width();
    const Real most_apart = module.most_apart;
    const auto crosses = [&](std::ptrdiff_t back) {
      const Real apart = abs(place - L::load(in_chunks(clusters.places) + back));
      return smaller<Real>(apart, width - apart) <= most_apart;
    };
    const auto is_in_time = [&](int back) {
      const Real lag =
          lag_between(L::to_real(L::load(clusters.times + back) - t), delay, L::load(clusters.delays + back));
      return square(lag) <= square(HitCuts::kPairingSigmas) * (t_variance + L::load(clusters.t_variances + back));
    };
    if constexpr (L::kWidth == 1) {
      // Few cross, so a GPU saves most loads by testing that first.
      scan_rows<L>(begin, end, crosses, [&](int first, unsigned crossing) {
        unsigned bits = 0;
        for_each_bit(crossing, [&](int i) { bits |= L::bits(is_in_time(first + i)) << i; });
        take(first, bits);
      });
    } else {
      scan_rows<L>(
          begin, end, [&](int back) { return crosses(back) & is_in_time(back); }, take);
    }
  }

  [[nodiscard]] FLES_INLINE static unsigned lowest_bits(unsigned bits, int count) {
    unsigned rest = bits;
    for (int i = 0; i < count; ++i) rest &= rest - 1;
    return bits ^ rest;
  }
};

/// Two clusters of one module.
template <class T>
struct ClusterCross {
  StripCluster<T> front, back;

  /// In the sensor's coordinates, if the back's place is taken to be `apart` from the front's.
  [[nodiscard]] FLES_INLINE Vec2<T> position(const ModuleFrame<T>& module, const T& apart) const {
    constexpr float kRounder = 3 << 22;
    const T y = apart * module.per_slant;
    const T x = minus_product(front.place, y, module.front_slant);
    const T turns = (x / module.width + kRounder) - kRounder;
    return {select(module.front_slant == 0.0F, x, minus_product(x, turns, module.width)), y};
  }

  [[nodiscard]] FLES_INLINE Sym2<T> covariance(const ModuleFrame<T>& module) const {
    // Charge that is spread unevenly along the track moves both clusters alike.
    constexpr float kSharedError = 0.25F;
    const T& front_slant = module.front_slant;
    const T& back_slant = module.back_slant;
    const T a = select(front.charge > kMergedCharge * back.charge, front.merged_variance, front.variance);
    const T b = select(back.charge > kMergedCharge * front.charge, back.merged_variance, back.variance);
    const T both = kSharedError * smaller(a, b);
    return Sym2<T>{square(back_slant) * a + square(front_slant) * b - 2.0F * front_slant * back_slant * both,
                   (front_slant + back_slant) * both - back_slant * a - front_slant * b, a + b - 2.0F * both} *
           square(module.per_slant);
  }

  /// The weight of the back in the time.
  [[nodiscard]] FLES_INLINE T back_share() const { return front.t_variance / (front.t_variance + back.t_variance); }

  /// In counts. Where the strips saturate, the wider cluster has lost less.
  [[nodiscard]] FLES_INLINE T charge() const {
    constexpr float kFullStrip = 31;
    const T least = smaller(front.charge, back.charge);
    const T most = larger(front.charge, back.charge);
    return select(least >= kFullStrip, most, select(most > kMergedCharge * least, least, 0.5F * (least + most)));
  }

 private:
  /// Both sides collect the same charge. One with much more than the other holds a second particle.
  static constexpr float kMergedCharge = 1.5F;
};

/// A strip hit before it is sorted. The rest is worked out afterwards, so that less has to be moved.
template <class T>
struct alignas(kRecordAlignment<T>) StripCrossing {
  T front, back;  ///< The bits of the rows of its clusters.
  T apart;        ///< See ClusterCross::position().
  T time_fraction;
};

/// For each pair of clusters: a hit wherever its strips cross.
struct CrossClusters {
  List list;
  SignalContext context;
  StripClusters clusters;
  PairColumns pairs;
  StripCrossing<float>* crossings;  ///< By row of the hits.
  std::uint64_t* keys;              ///< The time from the start of the wanted range, above the row.
  int first_row;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    if (cross<L>(pack, out)) return;
    for (int i = pack.first; i < pack.first + pack.count; ++i) cross<OneLane<float>>({i, 1}, out);
  }

 private:
  /// Returns false, and adds nothing, if lanes could not keep the hits in order because a pair has several.
  template <class L, class Out>
  FLES_INLINE bool cross(Pack pack, Out& out) const {
    using Real = typename L::Real;
    using Index = typename L::Index;
    const Index front_row = load_pack<L>(pairs.outer, pack);
    const Index back_row = load_pack<L>(pairs.inner, pack);
    const ClusterCross<Real> pair{L::gather(clusters.records, front_row), L::gather(clusters.records, back_row)};
    const Index module = as_index<L>(pair.front.channel) >> (StripKeys::kStripBits + 1);
    const ModuleFrame<Real> frame = gather_alike<L>(context.frames, module);
    const ModuleBounds<Real> bounds = gather_alike<L>(context.bounds, module);

    // Slanted strips go on from the other edge, so the two may cross at each multiple of the width.
    const Real least_apart = 0.0F - bounds.most_apart;
    Real apart = pair.back.place - pair.front.place;
    while (any(apart - frame.width >= least_apart))
      apart = select(apart - frame.width >= least_apart, apart - frame.width, apart);
    while (any(apart < least_apart)) apart = select(apart < least_apart, apart + frame.width, apart);
    if (L::kWidth > 1 && any(apart + frame.width <= bounds.most_apart)) return false;

    const Index first_ns = as_index<L>(pair.front.time);
    const Real lag = lag_between(L::to_real(as_index<L>(pair.back.time) - first_ns), pair.front.delay, pair.back.delay);
    const Real delay = plus_product(pair.front.delay, pair.back_share(), lag) - bounds.offset_fraction;
    const Index whole = L::to_index(delay) + L::minus_one_if(L::to_real(L::to_index(delay)) > delay);
    const Real fraction = smaller<Real>(delay - L::to_real(whole), 0.99999994F);
    const Index t = first_ns + whole - L::to_index(bounds.whole_offset);
    const unsigned wanted = context.lanes_within<L>(context.wanted, t) & first_lanes<L>(pack.count);

    for (; any(apart <= bounds.most_apart); apart += frame.width) {
      const auto is_in_hole = bounds.is_in_hole(pair.position(frame, apart), [&] { return pair.covariance(frame); });
      const unsigned lanes = wanted & L::bits(apart <= bounds.most_apart && !is_in_hole);
      if (lanes == 0) continue;
      out.add(count_bits(lanes), [&](int entry) {
        const int row = first_row + entry;
        const auto kept = [&](const auto& value) { return L::compressed(value, lanes); };
        store_lanes<L>(crossings + row, StripCrossing<Real>{as_field<L>(kept(front_row)), as_field<L>(kept(back_row)),
                                                            kept(apart), kept(fraction)});
        L::store(keys + row, {L::items({row, L::kWidth}),
                              kept(t) + static_cast<int>(context.known.begin_ns - context.wanted.begin_ns)});
      });
    }
    return true;
  }
};

}  // namespace fles
