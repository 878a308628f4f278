#pragma once

#include "reco/data/time_after.hpp"
#include "reco/exec/union_find.hpp"
#include "reco/sts/signals.hpp"

// The stages that make a hit of each group of pixels that touch in one frame.

namespace fles {

/// By signal, in the order of their keys.
struct PixelSignals {
  const std::uint64_t* keys;
  int count;
  Forest forest;

  [[nodiscard]] FLES_INLINE int module_of(const SignalContext& context, int i) const {
    return context.sensors.first_module[context.pixel_keys().station(keys[i])];
  }
};

/// Before it is sorted.
struct PixelHit {
  LocalHit<float> hit;
  int module;
};

/// For each signal. One with the key of the one before is a repeat, and is left out.
struct SpreadPixels {
  SignalContext context;
  PixelSignals signals;

  FLES_INLINE void operator()(int i) const {
    const bool repeats = i > 0 && signals.keys[i] == signals.keys[i - 1];
    signals.forest.start(i, !repeats);
    if (repeats)
      context.count(&DigiCounts::repeated, context.known.begin_ns + context.pixel_keys().time(signals.keys[i]));
  }
};

/// For each signal: joins it to the pixel on its left, and to the three below it.
struct LinkPixels {
  SignalContext context;
  PixelSignals signals;

  FLES_INLINE void operator()(int i) const {
    if (signals.forest.parent[i] == kNone) return;
    const std::uint64_t key = signals.keys[i];
    const std::uint32_t columns = context.sensors.modules[signals.module_of(context, i)].design.columns;
    const std::uint32_t column = PixelKeys::pixel(key) % columns;
    if (column > 0) link(i, key - 1, key - 1);
    if (PixelKeys::pixel(key) >= columns) {
      link(i, key - columns - (column > 0 ? 1 : 0), key - columns + (column + 1 < columns ? 1 : 0));
    }
  }

 private:
  FLES_INLINE void link(int i, std::uint64_t least, std::uint64_t most) const {
    int other = gallop_back(0, i, [&](int j) { return signals.keys[j] < least; });
    for (; other < i && signals.keys[other] <= most; ++other) {
      if (signals.forest.parent[other] != kNone) signals.forest.unite(i, other);
    }
  }
};

/// For each signal: lists its cluster's hit, if it is the first of that.
struct MeasurePixels {
  List list;
  SignalContext context;
  PixelSignals signals;
  PixelHit* hits;
  std::uint64_t* keys;  ///< The time from the start of the wanted range, above the row.

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    for (int i = pack.first; i < pack.first + pack.count; ++i) {
      out.begin(i);
      if (signals.forest.parent[i] != i) continue;
      const int number = signals.module_of(context, i);
      const PlacedModule& module = context.sensors.modules[number];
      const Time time = time_after(context.known.begin_ns + context.pixel_keys().time(signals.keys[i]),
                                   static_cast<double>(module.frame_ns) / 2 - module.time_offset);
      if (!context.wanted.contains(time.ns)) continue;
      const LocalHit<float> hit = measure(module, i, time.fraction);
      if (context.bounds[number].is_in_hole(hit.position, [&] { return hit.covariance; })) continue;
      out.add(1, [&](int row) {
        hits[row] = {hit, number};
        OneLane<float>::store(keys + row, {row, static_cast<int>(time.ns - context.wanted.begin_ns)});
      });
    }
  }

 private:
  /// Where neighbours share charge, a particle must be near a pixel's middle to fire an odd number in a row.
  [[nodiscard]] FLES_INLINE static float error_in_pitches(int pixels, std::uint32_t span) {
    constexpr float kLoneError = 0.27F;
    constexpr float kEvenError = 0.18F;
    constexpr float kOddError = 0.1F;
    if (pixels == 1) return kLoneError;
    return span == 1 ? kEvenError : kOddError * static_cast<float>(larger(span, 2U) - 1);
  }

  [[nodiscard]] FLES_INLINE LocalHit<float> measure(const PlacedModule& module, int root, float time_fraction) const {
    int pixels = 0;
    Vec2<double> sum{};  // Of whole numbers, so it is exact in any order.
    Vec2<std::uint32_t> low{~0U, ~0U};
    Vec2<std::uint32_t> high{};
    for (int i = root; i != kNone; i = signals.forest.next[i], ++pixels) {
      const std::uint32_t column = PixelKeys::pixel(signals.keys[i]) % module.design.columns;
      const std::uint32_t row = PixelKeys::pixel(signals.keys[i]) / module.design.columns;
      sum = sum + Vec2<double>{static_cast<double>(column), static_cast<double>(row)};
      low = {smaller(low.x, column), smaller(low.y, row)};
      high = {larger(high.x, column), larger(high.y, row)};
    }
    const Vec2<double> mean = sum * (1.0 / pixels) + Vec2<double>{0.5, 0.5};
    const Vec2<double> corner{module.design.half_size[0], module.design.half_size[1]};
    const auto frame = static_cast<double>(module.frame_ns);
    return {.position = converted<float>(mean * module.exact_pitch - corner),
            .covariance = {square(module.pitch * error_in_pitches(pixels, high.x - low.x)), 0,
                           square(module.pitch * error_in_pitches(pixels, high.y - low.y))},
            .time_fraction = time_fraction,
            .t_variance = static_cast<float>(frame * frame / 12),
            .deposit = 0};
  }
};

}  // namespace fles
