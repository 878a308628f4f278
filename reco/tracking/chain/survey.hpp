#pragma once

#include <array>

#include "reco/data/hit_columns.hpp"
#include "reco/data/tracks.hpp"
#include "reco/detector/model.hpp"
#include "reco/exec/stage.hpp"
#include "reco/exec/time_ranges.hpp"
#include "reco/tracking/chain/borders.hpp"
#include "reco/tracking/chain/checked_hits.hpp"

// The stages that check and count the tracker's hits where they lie.

namespace fles {

struct HitSurvey {
  unsigned rows_from_fault;  ///< From the first hit with a fault to the end, or zero.
  unsigned masked, collision_hits, long_tracks;
  std::array<unsigned, kMaxStations> by_station;
};

/// For each hit.
struct CheckHits {
  static constexpr bool kInLanes = true;
  ResidentHits hits;
  const StationLimits<float>* limits;
  int stations;
  HitSurvey* survey;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack rows) const {
    const unsigned faulty = first_lanes<L>(rows.count) & ~CheckedHits<L>(hits.columns, rows, limits, stations).accepted;
    if (faulty != 0) atomic_max(&survey->rows_from_fault, hits.count - rows.first - lowest_bit(faulty));
  }
};

/// The unmasked strip hits of a time bin, or of a part of one.
struct BinHits {
  unsigned count;
  unsigned stations;  ///< Bits. Two may share one, as it only matters that there are many.
};

/// The checked hits of some cores, in shares.
struct SurveyedHits {
  static constexpr int kHitsPerShare = 64;  ///< A bin with fewer is no collision, so none lies inside a share.
  static constexpr int kBinBits = 5;        ///< 32 ns hold most of a collision.

  /// A share's hits in the bin that began before it, and in the last bin that begins in it.
  struct Ends {
    BinHits head, tail;
  };

  HitColumns columns;
  WindowGrid grid;
  int begin, end;
  Ends* ends;

  [[nodiscard]] FLES_INLINE int shares() const { return (end - begin + kHitsPerShare - 1) / kHitsPerShare; }
  [[nodiscard]] FLES_INLINE int first_row(int share) const { return smaller(begin + share * kHitsPerShare, end); }
  /// No bin spans two cores.
  [[nodiscard]] FLES_INLINE TimeRange bin_of(int row) const {
    const std::int64_t ns = columns.time_ns[row];
    const TimeRange core = grid.core(grid.window_at(ns));
    const std::int64_t first_ns = ns >> kBinBits << kBinBits;
    return {larger(first_ns, core.begin_ns), smaller(first_ns + (1 << kBinBits), core.end_ns)};
  }
};

/// For each share.
struct SurveyHits {
  SurveyedHits hits;
  DetectorView detector;
  HitSurvey* survey;

  FLES_INLINE void operator()(int share) const {
    const int first = hits.first_row(share);
    const int end = hits.first_row(share + 1);
    const std::int64_t head_until_ns = share == 0 ? -kMaxTimeNs : hits.bin_of(first - 1).end_ns;
    const std::int64_t tail_from_ns = larger(head_until_ns, hits.bin_of(end - 1).begin_ns);
    const bool has_masks = detector.has_masks();
    std::array<unsigned, kMaxStations> by_station{};
    unsigned masked = 0;
    SurveyedHits::Ends ends{};
    for (int row = first; row < end; ++row) {
      const int station = hits.columns.station[row];
      ++by_station[station];
      const bool is_masked = has_masks && detector.is_masked(station, hits.columns.x[row], hits.columns.y[row]);
      masked += is_masked ? 1 : 0;
      const auto add_to = [&, counts = !is_masked && !detector.stations[station].pixels](BinHits& bin, bool is_in_it) {
        const unsigned one = static_cast<unsigned>(counts) & static_cast<unsigned>(is_in_it);
        bin = {bin.count + one, bin.stations | one << (station % 32)};
      };
      add_to(ends.head, hits.columns.time_ns[row] < head_until_ns);
      add_to(ends.tail, hits.columns.time_ns[row] >= tail_from_ns);
    }
    hits.ends[share] = ends;
    for (int station = 0; station < detector.station_count; ++station) {
      if (by_station[station] > 0) atomic_count(&survey->by_station[station], by_station[station]);
    }
    if (masked > 0) atomic_count(&survey->masked, masked);
  }
};

/// For each share: counts the hits of the last bin that begins in it, if they look like a collision's.
struct CountCollisionHits {
  SurveyedHits hits;
  const Border* borders;  ///< Around each of the cores.
  TimeRanges flagged;
  unsigned* window_stations;  ///< Zeroed. Gets the most stations that any such bin of each window has reached.
  HitSurvey* survey;

  FLES_INLINE void operator()(int share) const {
    const TimeRange times = hits.bin_of(hits.first_row(share + 1) - 1);
    if (share > 0 && times.contains(hits.columns.time_ns[hits.first_row(share) - 1])) return;
    BinHits bin = hits.ends[share].tail;
    for (++share; share < hits.shares() && times.contains(hits.columns.time_ns[hits.first_row(share)]); ++share) {
      bin = {bin.count + hits.ends[share].head.count, bin.stations | hits.ends[share].head.stations};
    }
    if (!is_collision(times.begin_ns, bin) || flagged.contains(times.begin_ns)) return;
    atomic_count(&survey->collision_hits, bin.count);
    atomic_max(window_stations + (hits.grid.window_at(times.begin_ns) - borders->window), count_bits(bin.stations));
  }

 private:
  /// Noise is even in time, and a hot sensor is on one station.
  [[nodiscard]] FLES_INLINE bool is_collision(std::int64_t ns, BinHits bin) const {
    constexpr int kLeastStations = 4;
    constexpr std::int64_t kLeastTimesMean = 3;
    if (bin.count < SurveyedHits::kHitsPerShare || count_bits(bin.stations) < kLeastStations) return false;
    const Border* const around = borders + (hits.grid.window_at(ns) - borders->window);
    return bin.count * hits.grid.length_ns >
           (kLeastTimesMean << SurveyedHits::kBinBits) * (around[1].core_row - around[0].core_row);
  }
};

/// For each track.
struct CountLongTracks {
  const Track* tracks;
  std::int64_t first_window;
  const unsigned* window_stations;
  HitSurvey* survey;

  FLES_INLINE void operator()(int row) const {
    constexpr unsigned kSurelyLong = 6;
    const unsigned hits = tracks[row].hit_count;
    if (hits >= kSurelyLong || 4 * hits >= 3 * window_stations[tracks[row].window - first_window])
      atomic_count(&survey->long_tracks);
  }
};

}  // namespace fles
