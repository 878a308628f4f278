#pragma once

#include <array>

#include "reco/math/packs.hpp"
#include "reco/sts/input.hpp"
#include "reco/sts/module_frames.hpp"

// A signal is a digi of a live channel, packed into one key. Sorting the keys puts
// each sensor side's signals together and in order of time.

namespace fles {

/// From the top: the side (twice the module, plus one for the back), the time, the strip and the charge.
struct StripKeys {
  static constexpr int kChargeBits = 16;
  static constexpr int kStripBits = 10;
  static constexpr int kTimeShift = kChargeBits + kStripBits;
  static constexpr int kMostCharge = (1 << kChargeBits) - 1;
  static constexpr int kLeastTimeBits = 32 - kTimeShift;  ///< So the side lies in the upper half.

  int time_bits;

  [[nodiscard]] FLES_INLINE std::uint64_t of(int side, int t, std::uint32_t strip = 0, std::uint32_t charge = 0) const {
    return (static_cast<std::uint64_t>(side) << time_bits | t) << kTimeShift | strip << kChargeBits | charge;
  }

  /// The same for any time, which is kept within those that keys can hold.
  [[nodiscard]] FLES_INLINE std::uint64_t near(int side, int t) const { return of(side, clamped(t, 0, last_time())); }

  [[nodiscard]] FLES_INLINE int last_time() const { return (1 << time_bits) - 1; }
  [[nodiscard]] FLES_INLINE int side(std::uint64_t key) const {
    return static_cast<int>(key >> (kTimeShift + time_bits));
  }
  [[nodiscard]] FLES_INLINE int time(std::uint64_t key) const {
    return static_cast<int>(key >> kTimeShift) & last_time();
  }
  [[nodiscard]] FLES_INLINE static int strip(std::uint64_t key) {
    return static_cast<int>(key >> kChargeBits & (kStripsPerSide - 1));
  }
  [[nodiscard]] FLES_INLINE static int charge(std::uint64_t key) { return static_cast<int>(key & kMostCharge); }
  [[nodiscard]] FLES_INLINE static bool same_but_for_charge(std::uint64_t a, std::uint64_t b) {
    return (a ^ b) >> kChargeBits == 0;
  }

  /// The same fields in lanes.
  template <class Index>
  struct Fields {
    Index side, time, strip, charge;
  };

  template <class L, class Index>
  [[nodiscard]] FLES_INLINE Fields<Index> fields(const Halves<Index>& key) const {
    return {L::shifted_down(key.high, time_bits - kLeastTimeBits),
            (key.high << kLeastTimeBits | L::shifted_down(key.low, kTimeShift)) & last_time(),
            key.low >> kChargeBits & static_cast<int>(kStripsPerSide - 1), key.low & kMostCharge};
  }

  template <class Index>
  [[nodiscard]] FLES_INLINE Halves<Index> halves(const Fields<Index>& fields) const {
    return {fields.time << kTimeShift | fields.strip << kChargeBits | fields.charge,
            fields.side << (time_bits - kLeastTimeBits) | fields.time >> kLeastTimeBits};
  }
};

/// From the top: the station, the time and the pixel.
struct PixelKeys {
  static constexpr int kStationBits = 5;
  static constexpr int kTimeShift = 32;

  int time_bits;

  [[nodiscard]] FLES_INLINE std::uint64_t of(std::size_t station, int t, std::uint32_t pixel) const {
    return (station << time_bits | t) << kTimeShift | pixel;
  }

  [[nodiscard]] FLES_INLINE int station(std::uint64_t key) const {
    return static_cast<int>(key >> (kTimeShift + time_bits));
  }
  [[nodiscard]] FLES_INLINE int time(std::uint64_t key) const {
    return static_cast<int>(key >> kTimeShift) & ((1 << time_bits) - 1);
  }
  [[nodiscard]] FLES_INLINE static std::uint32_t pixel(std::uint64_t key) { return static_cast<std::uint32_t>(key); }
};

struct SignalCounts {
  DigiCounts digis;  ///< Without the signals in `digis.digis`: so many additions would queue up on a GPU.
  std::array<int, 64> signals_not_counted;  ///< Their sum is to be taken off those that were listed.
};

/// What all stages of hit finding know of their batch.
struct SignalContext {
  SensorsView sensors;
  const ModuleFrame<float>* frames;  ///< By module.
  const ModuleBounds<float>* bounds;
  TimeRange known;    ///< Of the digis. The times in keys count from its start.
  TimeRange wanted;   ///< Of the hits. It starts with a bin of their ids.
  TimeRange counted;  ///< Of the counts.
  int time_bits;
  SignalCounts* counts;
  std::uint8_t* crowded;  ///< For each window of `counted`, 1 if hits were dropped. May be null.
  std::int64_t window_ns;

  [[nodiscard]] FLES_INLINE StripKeys strip_keys() const { return {time_bits}; }
  [[nodiscard]] FLES_INLINE PixelKeys pixel_keys() const { return {time_bits}; }

  [[nodiscard]] FLES_INLINE const StripSide<float>& side_of(std::uint64_t key) const {
    return sensors.sides[strip_keys().side(key)];
  }

  FLES_INLINE void count(std::uint64_t DigiCounts::*counter, std::int64_t ns) const {
    if (counted.contains(ns)) atomic_count(&(counts->digis.*counter));
  }

  FLES_INLINE void mark_crowded(std::int64_t ns) const {
    if (crowded != nullptr && counted.contains(ns)) crowded[(ns - counted.begin_ns) / window_ns] = 1;
  }

  /// For a digi of a channel that exists.
  [[nodiscard]] FLES_INLINE std::uint64_t key_of(const Digi& digi, const ModuleEntry& entry) const {
    const auto t = static_cast<int>(digi.time_ns - known.begin_ns);
    if (entry.is_pixels) return pixel_keys().of(sensors.modules[entry.module].design.station, t, digi.channel);
    return strip_keys().of(2 * entry.module + static_cast<int>(digi.channel / kStripsPerSide), t,
                           digi.channel % kStripsPerSide, digi.charge);
  }

  FLES_INLINE void leave_uncounted(int item, int signals) const {
    atomic_count(&counts->signals_not_counted[item % counts->signals_not_counted.size()], signals);
  }

  /// The lanes whose time, counted as in keys, lies in `range`.
  template <class L>
  [[nodiscard]] FLES_INLINE unsigned lanes_within(TimeRange range, const typename L::Index& t) const {
    const auto as_in_keys = [&](std::int64_t ns) {
      constexpr std::int64_t kBeyondAll = 1 << 29;
      return static_cast<int>(clamped(ns, known.begin_ns - kBeyondAll, known.begin_ns + kBeyondAll) - known.begin_ns);
    };
    return L::sign_bits(~(t - as_in_keys(range.begin_ns)) & (t - as_in_keys(range.end_ns)));
  }

  /// Lists the digi's key, or else counts why it has none.
  template <class Out>
  FLES_INLINE void add(int item, const Digi& digi, const ModuleEntry& entry, std::uint64_t* keys, Out& out) const {
    const bool unknown = digi.channel >= entry.channels || digi.charge == 0;
    if (unknown || sensors.is_masked(entry, digi.channel)) [[unlikely]] {
      if (!Out::kFirstCall) return;
      count(&DigiCounts::digis, digi.time_ns);
      count(unknown ? &DigiCounts::unknown : &DigiCounts::masked, digi.time_ns);
      return;
    }
    if (Out::kFirstCall && !counted.contains(digi.time_ns)) leave_uncounted(item, 1);
    out.add(1, [&](int place) { keys[place] = key_of(digi, entry); });
  }
};

}  // namespace fles
