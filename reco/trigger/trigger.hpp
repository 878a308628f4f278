#pragma once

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
        event_of_decay[i] = found.candidates.rows[row].event;
        for (const int track : own) decay_tracks[first++] = tracks[track].index;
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
};

struct DecisionCounts {
  std::uint64_t selected, flagged;
  std::array<LineCounts, kMaxLines> lines;
};

/// For each event: sets its trigger bits and its number of decays, and counts it.
struct DecideEvents {
  Table<ConditionRow> conditions;
  FoundDecays found;
  Event* events;
  DecisionCounts* counts;

  FLES_INLINE void operator()(int item) const {
    const auto first_from = [&](std::uint64_t event) {
      return first_row_not(0, found.stored.size(), [&](int i) { return found.stored[i] >> 32U < event; });
    };
    const RowRange stored{first_from(item), first_from(item + 1)};
    Event& event = events[item];
    event.decays = stored.size();
    Values values{};
    values[kTracks] = static_cast<float>(event.tracks);
    values[kPrimaries] = static_cast<float>(event.primaries);
    for (int line = 0; line < conditions.size(); ++line) {
      const ConditionRow& condition = conditions[line];
      if (!passes(condition.event_cuts, values) || !has_candidates(condition, stored)) continue;
      atomic_count(&counts->lines[line].seen);
      if (!survives_prescale(condition, event)) continue;
      atomic_count(&counts->lines[line].accepted);
      event.triggers |= std::uint64_t{1} << line;
    }
    if (event.selected()) atomic_count(&counts->selected);
    if (event.flagged != 0) atomic_count(&counts->flagged);
  }

 private:
  [[nodiscard]] FLES_INLINE bool has_candidates(const ConditionRow& condition, RowRange stored) const {
    int count = 0;
    for (int i = stored.begin; i < stored.end; ++i) {
      const DecayCandidate& candidate = found.candidates.rows[row_in(found.stored[i])];
      count += condition.channels.contains(candidate.decay.channel) && passes(condition.cuts, candidate.values) ? 1 : 0;
    }
    return condition.channels.size() == 0 || count >= condition.min_candidates;
  }

  /// The finaliser of SplitMix64.
  [[nodiscard]] FLES_INLINE static std::uint64_t mixed(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31U);
  }

  /// It draws from the event's name and no counter, so every worker decides alike.
  [[nodiscard]] FLES_INLINE static bool survives_prescale(const ConditionRow& condition, const Event& event) {
    const std::uint64_t draw = mixed(mixed(condition.salt + static_cast<std::uint64_t>(event.window)) + event.index);
    return condition.prescale != 0 && draw % condition.prescale == 0;
  }
};

}  // namespace fles
