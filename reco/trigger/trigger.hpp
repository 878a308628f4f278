#pragma once

#include "reco/data/hash.hpp"
#include "reco/exec/row_sorter.hpp"
#include "reco/kfparticle/decay_finder.hpp"

// The stages that write the stored candidates as decays, and apply the trigger lines.

namespace fles {

/// For each stored candidate. The list's entries are the tracks of the decays.
struct WriteDecays {
  List list;
  FoundDecays found;
  const Track* tracks;
  Decay* decays;
  int* event_of_decay;
  std::uint32_t* decay_tracks;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    for (int i = pack.first; i < pack.first + pack.count; ++i) {
      const int row = row_in(found.stored[i]);
      const Table<int> own = found.candidates.tracks_of(row);
      out.add(own.size(), [&](int first) {
        decays[i] = found.candidates.rows[row].decay;
        decays[i].first_track = first;
        decays[i].index = i - first_row_not(0, i, [&](int other) {
                            return found.candidates.rows[row_in(found.stored[other])].decay.window < decays[i].window;
                          });
        event_of_decay[i] = found.candidates.rows[row].event;
        for (const int track : own) decay_tracks[first++] = tracks[track].index;
      });
    }
  }
};

/// For each decay whose `first_daughter` is still a row of `from`. The list's entries are the daughters.
struct CopyDaughters {
  List list;
  const DecayDaughter* from;
  const Track* tracks;  ///< Null unless `from` names tracks by their rows.
  Decay* decays;
  DecayDaughter* daughters;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    for (int i = pack.first; i < pack.first + pack.count; ++i) {
      Decay& decay = decays[i];
      out.add(static_cast<int>(decay.daughter_count), [&](int first) {
        for (std::uint32_t d = 0; d < decay.daughter_count; ++d) {
          DecayDaughter& daughter = daughters[first + d] = from[decay.first_daughter + d];
          if (tracks != nullptr && daughter.track != kNone)
            daughter.track = static_cast<int>(tracks[daughter.track].index);
        }
        decay.first_daughter = first;
      });
    }
  }
};

/// A Condition in an executor's memory.
struct ConditionRow {
  Table<Bounds> event_cuts, cuts;
  Table<int> channels;
  int min_candidates;
  std::uint32_t prescale;
  std::uint64_t salt;
  bool analysis;
};

struct DecisionCounts {
  std::uint64_t selected, flagged;
  std::array<LineCounts, kMaxLines> lines;
};

/// Gives each event a hash of its time and content, from which prescales draw. It owes nothing to the file, the run,
/// the worker or the other events of the window.
struct EventHashes {
  const std::uint64_t* signatures;  ///< As in BuiltEvents.
  const Track* tracks;
  /// As in InputEvents. The times of such events are made up, so their numbers stand in.
  Table<std::uint64_t> numbers;
  std::int64_t slot_ns, first_index;

  [[nodiscard]] FLES_INLINE std::uint64_t of(int row, const Event& event) const {
    const auto track = static_cast<std::uint32_t>(signatures[row]);
    if (track == 0) return mixed(when(event.time_ns));
    const TrackState& state = tracks[track - 1].first;
    return mixed(mixed(when(state.time_ns)) + mixed(state.x, state.y)) + mixed(state.tx, state.ty);
  }

 private:
  [[nodiscard]] FLES_INLINE std::uint64_t when(std::int64_t ns) const {
    if (numbers.size() == 0) return static_cast<std::uint64_t>(ns);
    return numbers[clamped(static_cast<int>(ns / slot_ns - first_index), 0, numbers.size() - 1)];
  }
};

/// For each event: sets its trigger bits, its class and its number of decays, and counts it.
struct DecideEvents {
  Table<ConditionRow> conditions;
  FoundDecays found;
  Event* events;
  EventHashes hashes;
  DecisionCounts* counts;
  Table<std::int64_t> multiplicity_classes;
  /// Null at first, which leaves out the lines that need an analysis. A second call adds those whose bits it has.
  const std::uint64_t* by_analysis;

  FLES_INLINE void operator()(int item) const {
    const auto first_from = [&](std::uint64_t event) {
      return first_row_not(0, found.stored.size(), [&](int i) { return found.stored[i] >> 32U < event; });
    };
    const RowRange stored{first_from(item), first_from(item + 1)};
    Event& event = events[item];
    event.decays = stored.size();
    event.multiplicity_class =
        first_row_not(0, multiplicity_classes.size(), [&](int i) { return event.primaries < multiplicity_classes[i]; });
    const bool was_counted = by_analysis != nullptr && event.selected();
    const std::uint64_t hash = hashes.of(item, event);
    Values values{};
    values[kTracks] = static_cast<float>(event.tracks);
    values[kPrimaries] = static_cast<float>(event.primaries);
    for (int line = 0; line < conditions.size(); ++line) {
      const ConditionRow& condition = conditions[line];
      if (by_analysis == nullptr ? condition.analysis : (by_analysis[item] >> line & 1U) == 0) continue;
      if (!passes(condition.event_cuts, values) || !has_candidates(condition, stored)) continue;
      atomic_count(&counts->lines[line].seen);
      if (condition.prescale == 0 || mixed(condition.salt + hash) % condition.prescale != 0) continue;
      atomic_count(&counts->lines[line].accepted);
      event.triggers |= std::uint64_t{1} << line;
    }
    if (was_counted) return;
    if (event.selected()) atomic_count(&counts->selected);
    if (event.flagged != 0) atomic_count(&counts->flagged);
  }

 private:
  [[nodiscard]] FLES_INLINE bool has_candidates(const ConditionRow& condition, RowRange stored) const {
    int count = 0;
    for (int i = stored.begin; i < stored.end; ++i) {
      const DecayCandidate& candidate = found.candidates.rows[row_in(found.stored[i])];
      count += condition.channels.contains(candidate.decay.channel) && passes(condition.cuts, candidate.decay.values)
                   ? 1
                   : 0;
    }
    return condition.channels.size() == 0 || count >= condition.min_candidates;
  }
};

}  // namespace fles
