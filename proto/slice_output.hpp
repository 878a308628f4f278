#pragma once

#include <cstdint>

#include "reco/data/events.hpp"
#include "reco/data/hits.hpp"
#include "reco/data/time.hpp"
#include "reco/data/tracks.hpp"

namespace fles::proto {

/// All that is kept of a time slice.
struct SliceOutput {
  TimeRange core{};
  Tracks tracks{};
  Events events{};
  std::uint64_t decays_found = 0;  ///< Kept or not.
  /// Raw hits, in order of time and id. They may lie in the halo, and so belong to a neighbouring slice too.
  Hits flagged_hits{};   ///< Of the flagged windows' cores and halos.
  Hits selected_hits{};  ///< Of the selected events' `hit_times`.
  double tracking_seconds = 0;
  double selection_seconds = 0;
};

}  // namespace fles::proto
