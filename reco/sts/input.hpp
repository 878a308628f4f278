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

struct WordInput : Runs<WordRun> {
  CablingView cabling;

  /// Calls `visit(word, stated_ns, first_asic)` for the words with an ADC value that may lie in `wanted`, with or
  /// without their corrections.
  template <class L, class Visit>
  FLES_INLINE void for_each(Pack pack, const TimeRanges& wanted, const Visit& visit) const {
    const WordRun run = at(pack.first);
    const int first = pack.first - run.first_item;
    if (first >= run.count) return;
    const std::byte* const place = run.words + first * sizeof(Word);
    typename L::Index bits{};  // Spare lanes hold dummy words.
    if (first + L::kWidth <= run.count) {
      bits = load_unaligned<typename L::Index>(place);
    } else {
      for (int lane = 0; lane < run.count - first; ++lane) {
        L::set_lane(bits, lane, load_unaligned<int>(place + lane * sizeof(Word)));
      }
    }
    const typename L::Index ns = ns_of_tick(tick_of(bits));
    const typename L::Real t = L::to_real(ns);
    const std::int64_t earliest = run.time_ns + run.equipment.least_shift_ns;
    const std::int64_t latest = run.time_ns + run.equipment.most_shift_ns;
    unsigned lanes = 0;
    for (int r = wanted.first_after(earliest);
         r < wanted.ranges.size() && wanted.ranges[r].begin_ns < latest + kEpochNs; ++r) {
      lanes |= L::bits(t >= static_cast<float>(wanted.ranges[r].begin_ns - latest) &&
                       t < static_cast<float>(wanted.ranges[r].end_ns - earliest));
    }
    lanes &= L::bits(L::to_real(bits) >= 0.0F && L::to_real(adc_of(bits)) > 0.0F);
    for_each_bit(lanes, [&](int lane) {
      visit(Word{static_cast<std::uint32_t>(L::lane(bits, lane))}, run.time_ns + L::lane(ns, lane),
            run.equipment.first_asic);
    });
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
