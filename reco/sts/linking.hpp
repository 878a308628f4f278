#pragma once

#include <limits>

#include "reco/exec/union_find.hpp"
#include "reco/sts/signals.hpp"

// The stages that join the signals of strips that touch in space and time.

namespace fles {

/// By signal, in the order of their keys.
struct StripSignals {
  /// So many values before the first of `strips` and `gaps` can be read.
  static constexpr int kMargin = 2 * kMostLanes;
  /// In place of the strip of a repeated signal, which so touches no other.
  static constexpr int kRepeat = 1 << 20;

  std::uint64_t* keys;  ///< A signal gets the largest charge of its repeats.
  int count;
  Forest forest;
  int* strips;
  float* gaps;  ///< The time since the signal before, or infinity for the first of a side.
  /// How many signals earlier a second neighbour is, or zero. It is negative if there may be more.
  int* second;
  std::uint8_t* is_hot;  ///< Zeroed. Of a cluster, at its root.
};

/// For each signal. One with the strip and the time of the one before is a repeat, and is left out.
struct SpreadSignals {
  static constexpr bool kInLanes = true;
  SignalContext context;
  StripSignals signals;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    using Real = typename L::Real;
    const StripKeys keys = context.strip_keys();
    const auto own = keys.fields<L>(L::load(signals.keys + pack.first));
    const auto before =
        keys.fields<L>(L::load(signals.keys + pack.first - (L::kWidth == 1 && pack.first == 0 ? 0 : 1)));
    const auto follows = L::minus_one_if(own.side == before.side) & L::minus_one_if(L::items(pack) > 0);
    const auto repeats =
        follows & L::minus_one_if(own.time == before.time) & L::minus_one_if(own.strip == before.strip);
    L::store(signals.gaps + pack.first, select(L::to_real(follows) < 0.0F, L::to_real(own.time - before.time),
                                               Real(std::numeric_limits<float>::infinity())));
    L::store(signals.strips + pack.first, own.strip | (repeats & StripSignals::kRepeat));
    for_each_lane<L>(L::sign_bits(repeats) & first_lanes<L>(pack.count), [&](int lane) { pass_on(pack.first + lane); });
  }

 private:
  /// The first repeat acts for all.
  FLES_INLINE void pass_on(int repeat) const {
    const std::uint64_t key = signals.keys[repeat];
    context.count(&DigiCounts::repeated, context.known.begin_ns + context.strip_keys().time(key));
    if (repeat > 1 && StripKeys::same_but_for_charge(key, signals.keys[repeat - 2])) return;
    std::uint64_t& first = signals.keys[repeat - 1];
    for (int i = repeat; i < signals.count && StripKeys::same_but_for_charge(key, signals.keys[i]); ++i)
      first = larger(first, signals.keys[i]);
  }
};

/// Tells whether another strip is the same as this one or the next, also across the sensor's edges.
template <class Index>
class StripNeighbours {
 public:
  FLES_INLINE StripNeighbours(const Index& strip, const Index& period)
      : offset_(period + 1 - strip), mask_((period - 1) | StripSignals::kRepeat) {}

  [[nodiscard]] FLES_INLINE auto touch(const Index& other) const { return ((other + offset_) & mask_) < 3; }

 private:
  Index offset_, mask_;
};

/// For each signal: joins it to one of the earlier ones that touch it. Most have no other, and this needs neither a
/// branch for each signal nor an atomic operation.
struct LinkNearestStrips {
  static constexpr bool kInLanes = true;
  SignalContext context;
  StripSignals signals;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    using Real = typename L::Real;
    using Index = typename L::Index;
    constexpr int kSteps = 4;
    const auto own = context.strip_keys().fields<L>(load_pack<L>(signals.keys, pack));
    const StripSide<Real> side = gather_alike<L>(context.sensors.sides, own.side);
    const StripNeighbours<Index> neighbours(own.strip, L::to_index(side.period));
    const Index left_out = L::minus_one_if(L::load(signals.strips + pack.first) >= StripSignals::kRepeat) |
                           L::minus_one_if(L::items({0, L::kWidth}) >= pack.count);
    Real time_left =
        select(L::to_real(left_out) < 0.0F, Real(-1.0F), side.neighbour_ns - L::load(signals.gaps + pack.first));
    Index distance{}, farthest{}, second{}, less_found{};
    for (std::ptrdiff_t first = pack.first - 1; (L::bits(time_left >= 0.0F) & ~L::sign_bits(less_found + 2)) != 0;) {
      FLES_UNROLL
      for (int step = 0; step < kSteps; ++step, --first) {
        const Index touches =
            L::minus_one_if(time_left >= 0.0F) & L::minus_one_if(neighbours.touch(L::load(signals.strips + first)));
        distance += 1;
        second = touches < 0 ? farthest : second;
        farthest = touches < 0 ? distance : farthest;
        less_found += touches;
        time_left -= L::load(signals.gaps + first);
      }
    }
    L::store(signals.second + pack.first, second | (less_found + 2) >> 31);
    L::store(signals.forest.parent + pack.first, (L::items(pack) - farthest) | left_out);
    L::store(signals.forest.next + pack.first, Index{} + kNone);
  }
};

/// For each signal: joins it to the other earlier ones that touch it.
struct LinkFurtherStrips {
  static constexpr bool kInLanes = true;
  SignalContext context;
  StripSignals signals;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    const auto second = L::load(signals.second + pack.first);
    for_each_lane<L>(L::sign_bits(second | -second) & first_lanes<L>(pack.count), [&](int lane) {
      const int i = pack.first + lane;
      signals.second[i] > 0 ? signals.forest.unite(i, i - signals.second[i]) : link_all(i);
    });
  }

 private:
  FLES_INLINE void link_all(int i) const {
    const StripSide<float>& side = context.side_of(signals.keys[i]);
    const StripNeighbours<int> neighbours(signals.strips[i], static_cast<int>(side.period));
    float time_left = side.neighbour_ns - signals.gaps[i];
    for (int other = i - 1; time_left >= 0; time_left -= signals.gaps[other--]) {
      if (neighbours.touch(signals.strips[other])) signals.forest.unite(i, other);
      // What lies before an earlier signal of the same strip is joined to that.
      if (signals.strips[other] == signals.strips[i]) return;
    }
  }
};

}  // namespace fles
