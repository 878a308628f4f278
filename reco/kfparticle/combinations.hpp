#pragma once

#include "reco/kfparticle/decay_context.hpp"

// The stages that go through all combinations of daughters, and list the few that are worth a fit. Each step adds the
// daughters of one slot.

namespace fles {

/// For each EventSearch: holds it to its budget, before the step that adds the daughters of `slot`.
struct PlanStep {
  enum Occasion { kFirstTry, kRetry, kAfterLastStep };

  DecayContext context;
  EventSearch* searches;
  int slot;
  Occasion occasion;

  FLES_INLINE void operator()(int item) const {
    EventSearch& search = searches[item];
    const SearchRow& row = context.searches[search.channel];
    if (search.state == EventSearch::kActive && search.met > context.settings.max_fits)
      search.state = EventSearch::kOverBudget;
    if (search.state == EventSearch::kActive && slot < row.slots.size()) {
      const std::uint64_t so_far = slot == 1 ? search.daughters_in(0).size() : search.kept;
      if (occasion == kFirstTry) search.combinations += so_far * search.daughters_in(slot).size();
      if (search.combinations > static_cast<std::uint64_t>(context.settings.max_combinations))
        search.state = EventSearch::kOverBudget;
      search.met = search.kept = 0;
    }
    if (occasion != kAfterLastStep || search.state == EventSearch::kIdle) return;
    if (search.state == EventSearch::kOverBudget) {
      context.batch.events[search.event].flagged = 1;
    } else {
      context.count(row, Search::kCombinations, search.combinations);
      context.count(row, Search::kMeetings, search.kept);
    }
  }
};

/// For each row of Daughters, or each set so far: lists the daughters of `slot` that join it.
template <bool kFirstPair>
struct CombineDaughters {
  List list;
  DecayContext context;
  Daughters daughters;
  const DaughterSet* so_far;  ///< Unused for the first pair.
  int slot;
  DaughterSet* sets;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    for (int item = pack.first; item < pack.first + pack.count; ++item) {
      EventSearch& search = daughters.searches[kFirstPair ? daughters.rows[item].search : so_far[item].search];
      if (search.state != EventSearch::kActive || (kFirstPair && item >= search.daughters_in(0).end)) continue;
      const SearchRow& row = context.searches[search.channel];
      if (slot >= row.slots.size()) {
        out.add(1, [&](int entry) { sets[entry] = so_far[item]; });
        continue;
      }
      const Path<float> first =
          daughters.path_columns().load<OneLane<float>>(kFirstPair ? item : so_far[item].members[0]);
      const DaughterSet before =
          kFirstPair ? DaughterSet{{item}, {}, {}, first.energy, daughters.rows[item].search} : so_far[item];
      combine<L>(row, search, before, converted<typename L::Real>(first), out);
    }
  }

 private:
  template <class T>
  [[nodiscard]] FLES_INLINE Approach<T> approach_of(bool collinear, const DaughterSet& before, const Path<T>& first,
                                                    const Path<T>& next) const {
    const VolumeView& volume = context.volume;
    if (kFirstPair) return collinear ? touching_approach(volume, first, next) : closest_approach(volume, first, next);
    // A later daughter is held against the first alone, at the place where the others met that.
    return approach_from<T>(converted<T>(before.approach), first, next, first.line - next.line, -volume.station_reach,
                            next.end);
  }

  template <class L, class Out, class T = typename L::Real>
  FLES_INLINE void combine(const SearchRow& row, EventSearch& search, const DaughterSet& before, const Path<T>& first,
                           Out& out) const {
    const float most_chi2 = row.meeting_chi2 * static_cast<float>(2 * slot - 1);
    const float least_mass2 = slot + 1 == row.slots.size() && row.least_mass > 0 ? square(row.least_mass) : -1.0F;
    const float most_mass2 = square(row.most_mass - row.slots[slot].mass_to_come);
    const RowRange rows = search.daughters_in(slot);
    const bool collinear = row.collinear;
    int met = 0;
    int kept = 0;
    for (int begin = rows.begin; begin < rows.end; begin += L::kWidth) {
      const Path<T> next = daughters.path_columns().template load<L>(begin);
      const Approach<T> approach = approach_of(collinear, before, first, next);
      const auto near = approach.chi2 < most_chi2;
      if (!any(near)) continue;
      const Vec3<T> so_far_p = kFirstPair ? first.momentum_at(approach.s) : converted<T>(before.momentum);
      const Vec3<T> own = next.momentum_at(approach.s);
      Vec3<T> p = so_far_p + own;
      T energy = next.energy + before.energy;
      if (kFirstPair && row.missing_mass >= 0) {
        p = own;
        energy = sqrt(square(own.x - so_far_p.x) + square(own.y - so_far_p.y) + square(own.z - so_far_p.z) +
                      square(row.missing_mass)) +
                 before.energy;
      }
      const T mass2 = (energy - p.z) * (energy + p.z) - p.x * p.x - p.y * p.y;
      for_each_bit(L::bits(near && mass2 > least_mass2 && mass2 < most_mass2) & first_lanes<L>(rows.end - begin),
                   [&](int lane) {
                     ++met;
                     if (!is_allowed(before, daughters.rows[begin + lane], row.slots[slot])) return;
                     ++kept;
                     out.add(1, [&](int entry) {
                       sets[entry] = {before.members, L::lane(approach, lane), L::lane(p, lane), L::lane(energy, lane),
                                      before.search};
                       sets[entry].members[slot] = begin + lane;
                     });
                   });
    }
    if (!Out::kFirstCall || met == 0) return;
    atomic_count(&search.met, met);
    atomic_count(&search.kept, kept);
  }

  /// No track may be used twice, twins must be in order of falling momentum, and a mother must end before her
  /// daughter starts.
  [[nodiscard]] FLES_INLINE bool is_allowed(const DaughterSet& before, const PossibleDaughter& next,
                                            const SlotRow& own) const {
    for (int d = 0; d < slot; ++d) {
      for (const int used : daughters.rows[before.members[d]].tracks(context.candidates)) {
        if (next.tracks(context.candidates).contains(used)) return false;
      }
    }
    const Track* const tracks = context.batch.tracks.tracks;
    if (own.use == kAsMother)
      return tracks[next.track].last.z < tracks[daughters.rows[before.members[0]].track].first.z;
    if (own.twin == kNone) return true;
    const PossibleDaughter& other = daughters.rows[before.members[own.twin]];
    if (other.p != next.p) return other.p > next.p;
    return other.track != next.track ? other.track > next.track : other.candidate > next.candidate;
  }
};

}  // namespace fles
