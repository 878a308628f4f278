#pragma once

#include "reco/data/stage.hpp"
#include "reco/kalman/walk.hpp"

namespace fles {

template <class T>
struct alignas(4 * sizeof(float)) Estimate {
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
  std::array<int, 2> unused;  ///< In place of padding, which copies would read unwritten.
};

/// Track candidates, or the accepted tracks.
struct Candidates {
  List list;
  Candidate* entries;
  SlotView hits;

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
