#pragma once

#include <cstdint>
#include <optional>

#include "reco/data/digis.hpp"
#include "reco/data/events.hpp"
#include "reco/data/hits.hpp"
#include "reco/data/identities.hpp"
#include "reco/data/input_events.hpp"
#include "reco/data/losses.hpp"
#include "reco/data/quality.hpp"
#include "reco/data/time.hpp"
#include "reco/data/tracks.hpp"

namespace fles {

/// What a slice of digis leaves beyond one of hits.
struct DigiOutput {
  DigiCounts counts{};  ///< Of the core.
  double seconds = 0;   ///< Of hit finding.
  Hits track_hits{};    ///< Those that the kept tracks name, in order of time and id. Their places are aligned.
  /// All digis on which the raw hits depend, in the order of sorted_by_time().
  Digis flagged_digis{};
  Digis selected_digis{};
};

/// The columns that a user's analysis has added, row by row.
struct UserColumns {
  Column<double> of_events{}, of_tracks{}, of_decays{};
};

/// All that is kept of a time slice.
struct SliceOutput {
  TimeRange core{};
  std::uint64_t rows = 0;  ///< SliceInput::rows()
  Tracks tracks{};
  Events events{};
  std::uint64_t decays_found = 0;  ///< Kept or not.
  /// Raw hits, in order of time and id. They may lie in the halo, and so belong to a neighbouring slice too.
  Hits flagged_hits{};   ///< Of the flagged windows' cores and halos.
  Hits selected_hits{};  ///< Of the selected events' `hit_times`.
  double tracking_seconds = 0;
  double selection_seconds = 0;
  std::optional<DigiOutput> from_digis{};
  InputEvents input_events{};              ///< SliceInput::input_events
  std::optional<Identities> identities{};  ///< Set if the setup has detectors behind the tracker.
  double identification_seconds = 0;
  Quality quality{};
  std::vector<Loss> losses{};           ///< Those of the input, and the times that met a budget.
  std::uint64_t rows_not_live = 0;      ///< Those of `rows` that lie in the time of any of them.
  std::uint64_t rows_skipped = 0;       ///< Those of these that lie in time that is skipped.
  std::uint64_t unavailable_lines = 0;  ///< The bits of the trigger lines that its detectors could not have fired.
  UserColumns user{};
};

}  // namespace fles
