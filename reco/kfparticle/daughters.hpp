#pragma once

#include "reco/exec/row_sorter.hpp"
#include "reco/kfparticle/decay_context.hpp"
#include "reco/kfparticle/measuring.hpp"
#include "reco/pid/leptons.hpp"

// The stages that list, for each search in each event, what may be its daughters.

namespace fles {

/// For each event.
struct ListPrimaryVertices {
  const Event* events;
  Point<float>* vertices;

  FLES_INLINE void operator()(int i) const {
    vertices[i] = {{events[i].x, events[i].y, events[i].z}, {events[i].covariances}, {}};
  }
};

/// For each track: lists it if any search may use it.
struct MeasureTracks {
  List list;
  VolumeView volume;
  EventBatch batch;
  const Point<float>* vertices;
  LeptonIdentification leptons;
  float least_chi2_primary;
  Table<Table<Bounds>> identity_cuts;
  UsableTrack* usable;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    Identity unseen{};
    unseen.ring = kNoRing;
    for (int track = pack.first; track < pack.first + pack.count; ++track) {
      const int event = batch.event_of_track[track];
      if (event == kNone || batch.tracks.tracks[track].momentum_measured == 0) continue;
      const TrackParameters<float>& parameters = batch.tracks.parameters[track];
      TrackValues values =
          measure_track(volume, batch.tracks.tracks[track], parameters, batch.tracks.crossings[track], vertices[event]);
      leptons.measure(batch.identities == nullptr ? unseen : batch.identities[track], values);
      bool is_usable = values[kChi2Primary] >= least_chi2_primary || is_nucleus(batch.species_at(track));
      for (const Table<Bounds>& cuts : identity_cuts) is_usable = is_usable || passes(cuts, values);
      if (is_usable)
        out.add(1, [&](int entry) { usable[entry] = {track, 2 * event + (parameters.charge < 0 ? 1 : 0), values}; });
    }
  }
};

/// For each usable track: gives it the form that a use other than kAsFitted needs.
struct RecastTracks {
  DecayContext context;
  FitSettings fit;
  TrackUse use;
  TrackParameters<float>* parameters;
  Path<float>* paths;

  FLES_INLINE void operator()(int i) const {
    const int track = context.usable[i].track;
    parameters[track] = use == kRotated ? rotated(context.batch.tracks.parameters[track],
                                                  context.batch.events[context.usable[i].group / 2])
                                        : at_last_hit(context.batch.tracks.tracks[track]);
    const TrackParameters<float> end = use == kRotated ? parameters[track] : at(next_z(parameters[track].z), track);
    paths[track] = path_of<L>(context.volume, end, at(context.volume.detector.vertex_z, track));
  }

 private:
  using L = OneLane<float>;

  [[nodiscard]] FLES_INLINE TrackParameters<float> at(float z, int track) const {
    return moved(context.volume, parameters[track], transfer<L>(context.volume, parameters[track], z), z);
  }

  /// It keeps its errors, since the field bends it the same way as before.
  [[nodiscard]] FLES_INLINE TrackParameters<float> rotated(TrackParameters<float> own, const Event& event) const {
    const Transfer<float> back = transfer<L>(context.volume, own, event.z);
    TrackParameters<float> turned = own;
    turned.z = event.z;
    turned.position = Vec2<float>{2 * event.x, 2 * event.y} - back.position;
    turned.slope = limited(back.slope) * -1.0F;
    const Transfer<float> out = transfer<L>(context.volume, turned, own.z);
    own.position = out.position;
    own.slope = limited(out.slope);
    return own;
  }

  [[nodiscard]] FLES_INLINE TrackParameters<float> at_last_hit(Track track) const {
    track.first = track.last;
    return parameters_of<float>(context.volume, track, fit);
  }

  /// Of the first station behind this z, or else of the last.
  [[nodiscard]] FLES_INLINE float next_z(float z) const {
    const DetectorView& detector = context.volume.detector;
    int s = 0;
    while (s + 1 < detector.station_count && detector.stations[s].z() < z + context.volume.station_reach) ++s;
    return detector.stations[s].z();
  }
};

/// Candidates in the form of daughters, once for each slot that they may fill.
struct MothersAsDaughters {
  struct Row {
    int candidate;
    SlotName slot;
    bool is_fitted;
  };

  int* first_of_candidate;
  Row* rows;
  ParticleState<float>* particles;
  float* masses;
  TrackParameters<float>* parameters;
  Path<float>* paths;
};

/// For each candidate so far.
struct ListMothers {
  List list;
  DecayContext context;
  Table<SlotName> slots;
  MothersAsDaughters mothers;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    for (int row = pack.first; row < pack.first + pack.count; ++row) {
      out.begin(row);
      const DecayCandidate& candidate = context.candidates.rows[row];
      for (const SlotName name : slots) {
        const SlotRow& slot = context.searches[name.channel].slots[name.daughter];
        if (slot.channel != candidate.decay.channel || !passes(slot.cuts, candidate.decay.values)) continue;
        out.add(1, [&](int entry) {
          mothers.rows[entry] = {row, name, false};
          mothers.particles[entry] = candidate.particle;
          mothers.masses[entry] = slot.hypothesis.mass;
        });
      }
    }
  }
};

/// For each of those, after its mass constraint.
struct ParametriseMothers {
  DecayContext context;
  MothersAsDaughters mothers;

  FLES_INLINE void operator()(int i) const {
    const ParticleState<float>& free = context.candidates.rows[mothers.rows[i].candidate].particle;
    // Collinear daughters have fixed the mass already.
    const bool stays_free = mothers.masses[i] < 0 || mothers.particles[i].status == kMassIsFixed;
    const bool is_constrained = !stays_free && mothers.particles[i].status == kFitted;
    mothers.rows[i].is_fitted = is_constrained || (stays_free && free.status == kFitted);
    mothers.parameters[i] = parameters_of<OneLane<float>>(context.volume, is_constrained ? mothers.particles[i] : free);
  }
};

/// For each channel of a generation, each event and each sign: starts its EventSearch.
struct ListDaughters {
  List list;
  DecayContext context;
  Table<int> channels;
  Table<std::uint64_t> usable_by_group;
  MothersAsDaughters mothers;
  Daughters daughters;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    for (int item = pack.first; item < pack.first + pack.count; ++item) {
      const int events = context.batch.event_count;
      EventSearch search{
          channels[item / 2 / events], item / 2 % events, item % 2 == 0 ? 1 : -1, EventSearch::kIdle, {}, 0, 0, 0};
      const SearchRow& row = context.searches[search.channel];
      bool filled = search.sign > 0 || row.antiparticle;
      search.first_daughter[0] = out.next;
      for (int d = 0; d < row.slots.size() && filled; ++d) {
        row.slots[d].channel == kNone ? add_tracks(item, search, row.slots[d], out) : add_mothers(item, search, d, out);
        search.first_daughter[d + 1] = out.next;
        filled = search.daughters_in(d).size() > 0;
      }
      // An active one has entries, so on a GPU the call that knows their places comes last.
      if (filled) search.state = EventSearch::kActive;
      daughters.searches[item] = search;
    }
  }

 private:
  /// Whether it ends early enough for a daughter to leave a track.
  [[nodiscard]] FLES_INLINE bool may_have_decayed(int track) const {
    constexpr int kLeastStations = 3;
    const DetectorView& detector = context.volume.detector;
    return context.batch.tracks.tracks[track].last.z + context.volume.station_reach <
           detector.stations[larger(detector.station_count - kLeastStations, 0)].z();
  }

  template <class Out>
  FLES_INLINE void add_tracks(int item, const EventSearch& search, const SlotRow& slot, Out& out) const {
    const std::uint64_t group = 2 * static_cast<std::uint64_t>(search.event) + (slot.sign * search.sign < 0 ? 1 : 0);
    const Hypothesis hypothesis = slot.hypothesis;
    const SearchRow& row = context.searches[search.channel];
    // Two tracks may cross twice, and a cut on the decay length says which crossing is meant.
    const float last_s =
        larger(context.batch.events[search.event].z - context.volume.detector.vertex_z + row.longest, 0.0F) +
        context.volume.station_reach;
    int i = first_row_not(0, usable_by_group.size(), [&](int place) { return usable_by_group[place] >> 32U < group; });
    for (; i < usable_by_group.size() && usable_by_group[i] >> 32U == group; ++i) {
      const UsableTrack& one = context.usable[row_in(usable_by_group[i])];
      const std::uint16_t species = context.batch.species_at(one.track);
      if (slot.use == kAsMother ? !may_have_decayed(one.track) : (species & slot.species) == 0) continue;
      const float widening = hypothesis.widening(context.batch.tracks.parameters[one.track]);
      TrackValues values = one.values;
      values[kP] *= hypothesis.units;
      values[kPt] *= hypothesis.units;
      values[kChi2Primary] /= widening;
      values[kChi2Ndf] /= widening;
      values[kOdds] =
          is_nucleus(species) ? kNucleusOdds + odds_of(1 + values[kChi2Primary]) : odds_of(values[kChi2Primary]);
      if (!passes(slot.cuts, values)) continue;
      out.add(1, [&](int entry) {
        daughters.rows[entry] = PossibleDaughter::of(one.track, kNone, row_in(usable_by_group[i]), values, item);
        Path<float> path = context.used[slot.use].paths[one.track];
        path.error = path.error * sqrt(widening);
        path.error_per_s = path.error_per_s * sqrt(widening);
        path.p = values[kP];
        path.end = smaller(path.end + row.beyond_first_hit, last_s);
        path.energy = sqrt(square(path.p) + square(hypothesis.mass));
        store_in_columns(path, daughters.paths, daughters.stride, entry);
      });
    }
  }

  template <class Out>
  FLES_INLINE void add_mothers(int item, const EventSearch& search, int daughter, Out& out) const {
    constexpr float kDecaySigmas = 3;
    const SlotRow& slot = context.searches[search.channel].slots[daughter];
    const RowRange rows = context.candidates_of(slot.channel, search.event);
    for (int i = mothers.first_of_candidate[rows.begin]; i < mothers.first_of_candidate[rows.end]; ++i) {
      const MothersAsDaughters::Row mother = mothers.rows[i];
      const DecayCandidate& candidate = context.candidates.rows[mother.candidate];
      if (mother.slot.channel != search.channel || mother.slot.daughter != daughter || !mother.is_fitted ||
          candidate.sign * slot.sign * search.sign < 0) {
        continue;
      }
      out.add(1, [&](int entry) {
        daughters.rows[entry] = PossibleDaughter::of(kNone, mother.candidate, i, candidate.decay.values, item);
        Path<float> path = mothers.paths[i];
        path.end += kDecaySigmas * sqrt(candidate.particle.estimate.covariance(2, 2));
        store_in_columns(path, daughters.paths, daughters.stride, entry);
      });
    }
  }
};

}  // namespace fles
