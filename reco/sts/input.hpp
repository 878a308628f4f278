#pragma once

#include "reco/exec/time_ranges.hpp"
#include "reco/math/columns.hpp"
#include "reco/sts/cabling.hpp"

// The raw words and digis of a batch, where they lie. Each is a work item. A run starts a new tile of items, so a pack
// never spans two runs.

namespace fles {

inline constexpr int kTileItems = kMostLanes;

/// One epoch of one eq_id.
struct WordRun {
  int first_item, count;
  const std::byte* words;
  std::int64_t time_ns;
  Equipment equipment;
};

/// Rows of one component.
struct DigiRun {
  int first_item, count;
  const std::int64_t* time_ns;
  const std::uint32_t *address, *channel;
  const std::uint16_t* charge;
};

template <class Run>
struct Runs {
  const Run* runs;
  const int* run_of_tile;
  int items;

  [[nodiscard]] FLES_INLINE const Run& at(int item) const { return runs[run_of_tile[item / kTileItems]]; }
};

/// A pack of words.
template <class L>
struct WordPack {
  typename L::Index bits;
  typename L::Index ns;  ///< That they state, from the start of their epoch.
  std::int64_t epoch_ns;
  Equipment equipment;
  unsigned with_adc;  ///< Lanes.

  /// The lanes of those that may lie in `range`, with or without their corrections.
  [[nodiscard]] FLES_INLINE unsigned near(TimeRange range) const {
    const auto in_epoch = [&](std::int64_t time_ns) {
      return static_cast<int>(clamped<std::int64_t>(time_ns - epoch_ns, 0, kEpochNs));
    };
    return with_adc & L::sign_bits(~(ns - in_epoch(range.begin_ns - equipment.most_shift_ns)) &
                                   (ns - in_epoch(range.end_ns - equipment.least_shift_ns)));
  }

  [[nodiscard]] FLES_INLINE unsigned near(const TimeRanges& wanted) const {
    unsigned lanes = 0;
    for (int r = wanted.first_after(epoch_ns + equipment.least_shift_ns);
         r < wanted.ranges.size() && wanted.ranges[r].begin_ns < epoch_ns + equipment.most_shift_ns + kEpochNs; ++r) {
      lanes |= near(wanted.ranges[r]);
    }
    return lanes;
  }

  /// Calls `visit(word, stated_ns)` for some lanes.
  template <class Visit>
  FLES_INLINE void for_each(unsigned lanes, const Visit& visit) const {
    for_each_lane<L>(lanes, [&](int lane) {
      visit(Word{static_cast<std::uint32_t>(L::lane(bits, lane))}, epoch_ns + L::lane(ns, lane));
    });
  }
};

struct WordInput : Runs<WordRun> {
  CablingView cabling;

  template <class L>
  [[nodiscard]] FLES_INLINE WordPack<L> load(Pack pack) const {
    const WordRun& run = at(pack.first);
    const int first = pack.first - run.first_item;
    typename L::Index bits{};  // Spare lanes hold dummy words.
    if (first + L::kWidth <= run.count) {
      bits = load_unaligned<typename L::Index>(run.words + first * sizeof(Word));
    } else {
      for (int lane = 0; first + lane < run.count; ++lane) {
        L::set_lane(bits, lane, load_unaligned<int>(run.words + (first + lane) * sizeof(Word)));
      }
    }
    return {bits, ns_of_tick(tick_of(bits)), run.time_ns, run.equipment, L::sign_bits(~bits & -adc_of(bits))};
  }
};

struct DigiInput : Runs<DigiRun> {
  /// Calls `visit(item, digi)`.
  template <class Visit>
  FLES_INLINE void for_each(Pack pack, const Visit& visit) const {
    const DigiRun run = at(pack.first);
    const int end = smaller(pack.first + pack.count - run.first_item, run.count);
    for (int row = pack.first - run.first_item; row < end; ++row) {
      visit(run.first_item + row, Digi{run.time_ns[row], run.address[row], run.channel[row], run.charge[row]});
    }
  }
};

}  // namespace fles
