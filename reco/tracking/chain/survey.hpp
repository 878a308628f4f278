#pragma once

#include <array>

#include "reco/data/hit_columns.hpp"
#include "reco/detector/hit_limits.hpp"
#include "reco/detector/model.hpp"
#include "reco/exec/stage.hpp"
#include "reco/tracking/chain/borders.hpp"

// The stages that check and count the tracker's hits where they lie.

namespace fles {

struct HitSurvey {
  unsigned rows_from_fault;  ///< From the first hit with a fault to the end, or zero.
  unsigned masked, collision_hits;
  std::array<unsigned, kMaxStations> by_station;
};

/// For each hit.
struct CheckHits {
  ResidentHits hits;
  const HitLimits* limits;
  int stations;
  HitSurvey* survey;

  FLES_INLINE void operator()(int row) const {
    const Hit hit = hits.columns[row];
    if (hit.station >= stations || !limits[hit.station].accepts(hit))
      atomic_max(&survey->rows_from_fault, hits.count - row);
  }
};

/// For each share of the checked hits in some cores: counts those of the time bins that start in it.
struct SurveyHits {
  static constexpr int kHitsPerShare = 256;
  static constexpr int kBinBits = 5;  ///< 32 ns hold most of a collision.

  HitColumns hits;
  DetectorView detector;
  WindowGrid grid;
  const Border* borders;  ///< Around each of those cores.
  int begin, end;
  HitSurvey* survey;

  FLES_INLINE void operator()(int share) const {
    std::array<unsigned, kMaxStations> by_station{};
    unsigned masked = 0;
    int row = begin + share * kHitsPerShare;
    const int share_end = smaller(row + kHitsPerShare, end);
    while (row > begin && row < share_end && hits.time_ns[row] < end_of_bin(row - 1)) ++row;
    while (row < share_end) {
      const int first = row;
      const std::int64_t end_ns = end_of_bin(first);
      const int bin_end = gallop_forward(first, end, [&](int other) { return hits.time_ns[other] < end_ns; });
      unsigned stations = 0;
      unsigned strip_hits = 0;
      for (; row < bin_end; ++row) {
        const int station = hits.station[row];
        ++by_station[station];
        if (detector.is_masked(station, hits.x[row], hits.y[row])) {
          ++masked;
        } else if (!detector.stations[station].pixels) {
          stations |= 1U << station;
          ++strip_hits;
        }
      }
      if (is_collision(hits.time_ns[first], strip_hits, stations)) atomic_count(&survey->collision_hits, strip_hits);
    }
    for (int station = 0; station < detector.station_count; ++station) {
      if (by_station[station] > 0) atomic_count(&survey->by_station[station], by_station[station]);
    }
    if (masked > 0) atomic_count(&survey->masked, masked);
  }

 private:
  /// No bin spans two cores.
  [[nodiscard]] FLES_INLINE std::int64_t end_of_bin(int row) const {
    const std::int64_t ns = hits.time_ns[row];
    return smaller((ns | ((1 << kBinBits) - 1)) + 1, grid.core(grid.window_at(ns)).end_ns);
  }

  /// Noise is even in time, and a hot sensor is on one station.
  [[nodiscard]] FLES_INLINE bool is_collision(std::int64_t ns, unsigned strip_hits, unsigned stations) const {
    constexpr unsigned kLeastHits = 64;
    constexpr int kLeastStations = 4;
    constexpr std::int64_t kLeastTimesMean = 3;
    if (strip_hits < kLeastHits || count_bits(stations) < kLeastStations) return false;
    const Border* const around = borders + (grid.window_at(ns) - borders->window);
    return strip_hits * grid.length_ns > (kLeastTimesMean << kBinBits) * (around[1].core_row - around[0].core_row);
  }
};

}  // namespace fles
