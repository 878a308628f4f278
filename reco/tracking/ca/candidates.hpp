#pragma once

#include "reco/math/warp.hpp"
#include "reco/tracking/grid/grid.hpp"
#include "reco/tracking/kalman/walk.hpp"

namespace fles {

template <class T>
struct alignas(kRecordAlignment<T>) Estimate {
  T qp;
  T qp_variance;  ///< Of a single triplet, not of the whole track: the filter sees the same hits again.
  T score;
  T stations;  ///< With a hit.
};

struct Candidate {
  enum State : int { kUndecided, kRejected, kAccepted };

  Estimate<float> estimate;
  int window;
  State state;
  int seed;  ///< Its number, if the combinatorial filter found the track.
  int pass;  ///< That accepted it.
};

/// Track candidates, or the accepted tracks.
struct Candidates {
  List list;
  Candidate* entries;
  SlotView hits;

  /// The first station from `station` on, in steps of `step`, on which a candidate has a hit; or kNone.
  [[nodiscard]] FLES_INLINE int next_station(int candidate, int station, int step) const {
    for (; station >= 0 && station * kSlotsPerStation < hits.stride; station += step) {
      if (hits.at(candidate, station) != kNone) return station;
    }
    return kNone;
  }

  FLES_INLINE void clear_hits(int candidate) const { fill_in_row(hits.row(candidate), hits.stride, kNone); }

  /// Gives a candidate its hit on a station, and a second one unless `beside` is kNone.
  FLES_INLINE void place(const Grid& grid, int candidate, int station, int hit, int beside = kNone) const {
    const bool swapped = beside != kNone && grid.hits[beside].z < grid.hits[hit].z;
    hits.at(candidate, station, 0) = swapped ? beside : hit;
    hits.at(candidate, station, 1) = swapped ? hit : beside;
  }

  /// Calls `visit(hit)` for each hit of a candidate, in order of z.
  template <class Visit>
  FLES_INLINE void for_each_hit(int candidate, Visit&& visit) const {
    const int* const row = hits.row(candidate);
    for (int slot = 0; slot < hits.stride; ++slot) {
      if (row[slot] != kNone) visit(row[slot]);
    }
  }
};

}  // namespace fles
