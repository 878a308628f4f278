#pragma once

#include "reco/data/events.hpp"
#include "reco/data/identities.hpp"
#include "reco/kfparticle/at_target.hpp"
#include "reco/kfparticle/measuring.hpp"
#include "reco/kfparticle/particle_state.hpp"
#include "reco/kfparticle/search_tables.hpp"
#include "reco/menu.hpp"

namespace fles {

/// The tracks and events of some windows, in an executor's memory. Numbers are their rows.
struct EventBatch {
  TracksAtTarget tracks;
  const std::uint16_t* species;  ///< May be null.
  const Identity* identities;    ///< May be null.
  const int* event_of_track;     ///< Or kNone.
  Event* events;
  int event_count;

  [[nodiscard]] FLES_INLINE std::uint16_t species_at(int track) const {
    return species_of(tracks.tracks[track], species == nullptr ? nullptr : species + track);
  }
};

/// One that passes its channel's `cuts`.
struct DecayCandidate {
  ParticleState<float> particle;
  Decay decay;  ///< Its tracks and daughters are in DecayCandidates, and name tracks by their rows.
  int event;
  int sign;  ///< Against its channel's particle.
};

/// In order of SearchRow::rank, and then of event.
struct DecayCandidates {
  DecayCandidate* rows;
  int* tracks;
  DecayDaughter* daughters;
  int count;
  std::size_t track_room, daughter_room;  ///< The lengths of those lists, which have gaps.

  [[nodiscard]] FLES_INLINE Table<int> tracks_of(int candidate) const {
    return {tracks + rows[candidate].decay.first_track, rows[candidate].decay.track_count};
  }
};

struct UsableTrack {
  int track;
  int group;  ///< Twice its event, plus one if it is negative.
  TrackValues values;
};

/// By track, for one TrackUse.
struct UsedTracks {
  const TrackParameters<float>* parameters;
  const Path<float>* paths;
};

struct DecayContext {
  VolumeView volume;
  Table<SearchRow> searches;
  EventSettings settings;
  EventBatch batch;
  DecayCandidates candidates;
  std::uint64_t* cut_flows;
  const UsableTrack* usable;
  std::array<UsedTracks, kTrackUses> used;

  [[nodiscard]] FLES_INLINE RowRange candidates_of(int channel, int event) const {
    const int rank = searches[channel].rank;
    const auto first_from = [&](int begin, int from_event) {
      return first_row_not(begin, candidates.count, [&](int row) {
        const int other = searches[candidates.rows[row].decay.channel].rank;
        return other < rank || (other == rank && candidates.rows[row].event < from_event);
      });
    };
    const int begin = first_from(0, event);
    return {begin, first_from(begin, event + 1)};
  }

  FLES_INLINE void count(const SearchRow& search, int step, std::uint64_t entries = 1) const {
    atomic_count(cut_flows + search.first_step + step, entries);
  }
};

/// The search for one channel, or for its antiparticle, in one event.
struct EventSearch {
  enum State : int { kIdle, kActive, kOverBudget };

  int channel, event, sign;
  State state;
  std::array<int, kMaxDaughters + 1> first_daughter;  ///< Where the rows of each slot start in Daughters.
  std::uint64_t combinations;
  int met;   ///< The combinations of the last step whose daughters meet,
  int kept;  ///< and those of them that use no track twice.

  [[nodiscard]] FLES_INLINE RowRange daughters_in(int slot) const {
    return {first_daughter[slot], first_daughter[slot + 1]};
  }
};

/// A track, or a candidate of an earlier generation, that may fill a slot.
struct PossibleDaughter {
  int track;      ///< Or kNone.
  int candidate;  ///< Or kNone.
  int row;        ///< A track's of DecayContext::usable, and a candidate's of MothersAsDaughters.
  float p, pt, chi2_ndf, chi2_primary, odds;  ///< A track's are for the slot's hypothesis.
  int search;                                 ///< Its EventSearch.

  template <class Floats>
  [[nodiscard]] FLES_INLINE static PossibleDaughter of(int track, int candidate, int row, const Floats& values,
                                                       int search) {
    return {track,         candidate, row, values[kP], values[kPt], values[kChi2Ndf], values[kChi2Primary],
            values[kOdds], search};
  }

  /// As the slot's cuts saw it.
  [[nodiscard]] FLES_INLINE float value(const DecayContext& context, Variable variable) const {
    switch (variable) {
      case kP:
        return p;
      case kPt:
        return pt;
      case kChi2Ndf:
        return chi2_ndf;
      case kChi2Primary:
        return chi2_primary;
      case kOdds:
        return odds;
      default:
        if (track != kNone) return variable < kOfTrack.end ? context.usable[row].values[variable] : kUnmeasured;
        return variable >= kOfCandidate.first ? context.candidates.rows[candidate].decay.values[variable] : kUnmeasured;
    }
  }

  [[nodiscard]] FLES_INLINE Table<int> tracks(const DecayCandidates& candidates) const {
    return track != kNone ? Table<int>{&track, 1} : candidates.tracks_of(candidate);
  }
};

struct Daughters {
  EventSearch* searches;
  PossibleDaughter* rows;
  float* paths;  ///< A column for each field.
  int stride;

  [[nodiscard]] FLES_INLINE ColumnsView<Path> path_columns() const { return {paths, stride, stride}; }
};

/// Daughters that roughly share a point.
struct DaughterSet {
  std::array<int, kMaxDaughters> members;  ///< Rows of Daughters.
  Approach<float> approach;
  Vec3<float> momentum;
  float energy;
  int search;  ///< Its EventSearch.
};

}  // namespace fles
