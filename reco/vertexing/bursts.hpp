#pragma once

#include <limits>

#include "reco/exec/group_sort.hpp"
#include "reco/exec/tables.hpp"
#include "reco/vertexing/overlap.hpp"
#include "reco/vertexing/start_times.hpp"

// The stages that find collisions. Tracks whose times agree, directly or through others, make a burst, and are fitted
// together. A window has fewer bursts than tracks, and a burst fewer collisions, so each uses the rows of its tracks.
namespace fles {

struct WindowTracks {
  RowRange tracks;
  int bursts, collisions;
};

struct Burst {
  RowRange places;  ///< In BurstArrays::order.
  int window;
  int collisions;
  bool complete;  ///< False if it met the budget.
};

struct TrackInCollision {
  int collision;  ///< A row of BurstArrays::collisions, or kNone.
  bool is_primary;
};

/// Each has a row for each track.
struct BurstArrays {
  TracksAtTarget tracks;
  WindowTracks* windows;
  TrackStart* starts;
  int* order;  ///< Each window's tracks by their earliest start.
  Burst* bursts;
  FittedCollision* collisions;
  TrackInCollision* membership;
};

/// For each track: lists its window, if it is the first of that.
struct ListWindows {
  List list;
  BurstArrays arrays;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    const Track* const tracks = arrays.tracks.tracks;
    for (int row = pack.first; row < pack.first + pack.count; ++row) {
      if (row > 0 && tracks[row - 1].window == tracks[row].window) continue;
      out.add(1, [&](int entry) {
        const auto is_in_window = [&](int other) { return tracks[other].window == tracks[row].window; };
        arrays.windows[entry] = {{row, first_row_not(row, arrays.tracks.count, is_in_window)}, 0, 0};
      });
    }
  }
};

/// Rows of BurstArrays::bursts, in any order.
struct BurstList {
  int* rows;
  int* count;
};

/// For each window.
struct FindBursts {
  static constexpr int kGroupThreads = 256;
  struct Shared {};
  BurstArrays arrays;
  /// A track with a poorer time, as from pixels alone, would join all bursts. It gets its event afterwards.
  float most_time_error;
  int least_tracks;
  KeyedRow *keys, *spare_keys;
  int most_small;  ///< Tracks in a burst.
  BurstList small, large;

  template <class L, class G>
  FLES_INLINE void operator()(L /*lanes*/, G group, Shared& /*shared*/, int window) const {
    constexpr double kBurstSigmas = 3;
    // A burst's times are floats that count from its first track, which an absurd flight would put far off.
    constexpr float kMostFlightError = 1000;  // ns
    const RowRange rows = arrays.windows[window].tracks;
    const std::int64_t zero_ns = arrays.tracks.tracks[rows.begin].first.time_ns;
    KeyedRow* const own = keys + rows.begin;
    KeyedRow* const spare = spare_keys + rows.begin;
    group.for_each(rows.size(), [&](int i) {
      const int row = rows.begin + i;
      const TrackStart start = arrays.starts[row] = start_of(arrays.tracks, row, zero_ns);
      arrays.membership[row] = {kNone, false};
      const bool is_precise =
          start.error > 0 && start.clock_error < most_time_error && start.error < start.clock_error + kMostFlightError;
      own[i] = is_precise ? KeyedRow{start.t - kBurstSigmas * start.error, row}
                          : KeyedRow{std::numeric_limits<double>::infinity(), kNone};
    });
    const KeyedRow* const earliest = sort_in_group(group, own, spare, rows.size());
    KeyedRow* const latest = earliest == own ? spare : own;
    group.for_each(rows.size(), [&](int i) {
      const int row = arrays.order[rows.begin + i] = earliest[i].row;
      latest[i].key = row == kNone ? earliest[i].key : arrays.starts[row].t + kBurstSigmas * arrays.starts[row].error;
    });
    mark_starts(group, rows.size(), earliest, latest);
    group.once([&] { list_bursts(window, rows, earliest, latest); });
  }

 private:
  static constexpr int kChunk = 32;

  /// Bit `k` of the `row` of a chunk's first entry of `latest` gets set if its `k`th track starts after all earlier
  /// ones.
  template <class G>
  FLES_INLINE static void mark_starts(G group, int count, const KeyedRow* earliest, KeyedRow* latest) {
    const int chunks = (count + kChunk - 1) / kChunk;
    const auto last_of = [&](int chunk) { return smaller((chunk + 1) * kChunk, count) - 1; };
    group.for_each(chunks, [&](int chunk) {
      for (int i = chunk * kChunk; i < last_of(chunk); ++i)
        latest[i + 1].key = larger(latest[i + 1].key, latest[i].key);
    });
    group.once([&] {
      double until = latest[last_of(0)].key;
      for (int chunk = 1; chunk < chunks; ++chunk)
        latest[last_of(chunk)].key = until = larger(latest[last_of(chunk)].key, until);
    });
    group.for_each(chunks, [&](int chunk) {
      const int first = chunk * kChunk;
      unsigned starts = 0;
      for (int i = larger(first, 1); i <= last_of(chunk); ++i) {
        const double until = larger(latest[i - 1].key, latest[larger(first - 1, 0)].key);
        starts |= (earliest[i].key > until ? 1U : 0U) << (i - first);
      }
      latest[first].row = static_cast<int>(starts);
    });
  }

  FLES_INLINE void list_bursts(int window, RowRange rows, const KeyedRow* earliest, const KeyedRow* latest) const {
    int count = 0;
    int begin = 0;
    const auto end_at = [&](int end) {
      if (end - begin >= least_tracks && earliest[begin].row != kNone) {
        const BurstList& list = end - begin > most_small ? large : small;
        list.rows[atomic_add(list.count, 1)] = rows.begin + count;
        arrays.bursts[rows.begin + count++] = {{rows.begin + begin, rows.begin + end}, window, 0, false};
      }
      begin = end;
    };
    for (int first = 0; first < rows.size(); first += kChunk)
      for_each_bit(static_cast<unsigned>(latest[first].row), [&](int k) { end_at(first + k); });
    end_at(rows.size());
    arrays.windows[window].bursts = count;
  }
};

/// For each burst of a list. The result does not depend on how many of its collisions a GPU works on at once.
template <int kCollisionsAtOnce>
struct FitBursts {
  static constexpr int kGroupThreads = kCollisionsAtOnce * kMostLanes;
  using Shared = OverlapShared<kCollisionsAtOnce>;
  BurstArrays arrays;
  EventSettings settings;
  BeamSpot spot;
  const int* burst_rows;
  float* floats;  ///< OverlapMemory::kFloatsPerTrack for each track, and for kMostLanes more.
  FittedCollision* saved_collisions;

  template <class L, class G>
  FLES_INLINE void operator()(L /*lanes*/, G group, Shared& shared, int item) const {
    Burst& burst = arrays.bursts[burst_rows[item]];
    const int first = burst.places.begin;
    const int size = burst.places.size();
    const int* const rows = arrays.order + first;
    const double zero = arrays.starts[rows[0]].t;
    // Only SIMD lanes write into the next burst's floats, and a CPU fits one burst at a time.
    OverlapFit<L, G, Shared> overlap(shared, settings, spot, size,
                                     {floats + std::ptrdiff_t{first} * OverlapMemory::kFloatsPerTrack,
                                      arrays.collisions + first, saved_collisions + first});
    const bool complete = overlap.fit(
        [&](int i) { return vertex_track_of(arrays.tracks.crossings[rows[i]], arrays.starts[rows[i]], spot, zero); });
    group.for_each(size, [&](int i) {
      if (overlap.collision_of(i) != kNone)
        arrays.membership[rows[i]] = {first + overlap.collision_of(i), overlap.is_primary(i)};
    });
    group.once([&] {
      burst.collisions = overlap.collision_count();
      burst.complete = complete;
      atomic_add(&arrays.windows[burst.window].collisions, burst.collisions);
    });
  }
};

// Most bursts have a collision or two, and further threads would idle. But the largest ones would hold up their stream.
using FitSmallBursts = FitBursts<2>;
using FitLargeBursts = FitBursts<4>;

}  // namespace fles
