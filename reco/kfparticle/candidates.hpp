#pragma once

#include "reco/kfparticle/daughters.hpp"

// The stages that take sets of daughters through their fits and cuts.

namespace fles {

/// By fit.
struct Fits {
  int stride;  ///< Of `daughters`.
  int* set;
  TrackParameters<float>* daughters;
  Topology* topologies;
  float* start_z;
  int* events;
  Mother<float>* mothers;
  Produced<float>* produced;
};

/// For each set of daughters.
struct QueueFits {
  List list;
  DecayContext context;
  Daughters daughters;
  const TrackParameters<float>* mother_parameters;
  const DaughterSet* sets;
  Fits fits;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    for (int item = pack.first; item < pack.first + pack.count; ++item) {
      const DaughterSet& set = sets[item];
      const EventSearch& search = daughters.searches[set.search];
      if (search.state != EventSearch::kActive) continue;
      out.add(1, [&](int fit) {
        const SearchRow& row = context.searches[search.channel];
        fits.set[fit] = item;
        fits.topologies[fit] = {row.slots.size(), row.collinear, row.missing_mass};
        fits.start_z[fit] = context.volume.detector.vertex_z + set.approach.s;
        fits.events[fit] = search.event;
        for (int d = 0; d < row.slots.size(); ++d) {
          const PossibleDaughter& daughter = daughters.rows[set.members[d]];
          fits.daughters[fit * fits.stride + d] =
              daughter.track != kNone
                  ? row.slots[d].hypothesis.applied_to(context.used[row.slots[d].use].parameters[daughter.track])
                  : mother_parameters[daughter.row];
        }
      });
    }
  }
};

struct PassedFit {
  int fit;
  Values values;
};

/// For each fit: lists it if it passes its channel's `cuts`.
struct CutFits {
  List list;
  DecayContext context;
  Daughters daughters;
  const DaughterSet* sets;
  Fits fits;
  PassedFit* passed;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    for (int fit = pack.first; fit < pack.first + pack.count; ++fit) {
      if (fits.produced[fit].particle.status != kFitted) continue;
      const DaughterSet& set = sets[fits.set[fit]];
      const SearchRow& row = context.searches[daughters.searches[set.search].channel];
      Values values = measure(fit, set, row);
      int cuts = cuts_passed(row.cuts, values);
      // The trees take far longer than the cuts before them.
      if (row.trees.roots.size() > 0 && (cuts == row.cuts.size() || row.cuts[cuts].variable == kBdt)) {
        values[kBdt] = row.trees.score(
            values, [&](int d, Variable variable) { return daughters.rows[set.members[d]].value(context, variable); });
        cuts = cuts_passed(row.cuts, values);
      }
      for (int step = 0; Out::kFirstCall && step <= cuts; ++step) context.count(row, Search::kFits + step);
      if (cuts == row.cuts.size()) out.add(1, [&](int entry) { passed[entry] = {fit, values}; });
    }
  }

 private:
  [[nodiscard]] FLES_INLINE Values measure(int fit, const DaughterSet& set, const SearchRow& row) const {
    const int count = row.missing_mass >= 0 ? 1 : row.slots.size();
    Values values =
        measure_candidate(context.volume, fits.mothers[fit], fits.produced[fit], row.mass, count,
                          [&](int d) { return view_of(daughters.rows[set.members[d]], fit, d, row.slots[d].use); });
    if (row.missing_mass >= 0) {
      const Gaussian<float, 7>& decay = fits.mothers[fit].particle.estimate;
      const float last_hit_z = fits.daughters[fit * fits.stride + 1].z;
      values[kOvershoot] = larger((last_hit_z - decay.state(2)) / sqrt(decay.covariance(2, 2)), values[kOvershoot]);
    }
    const Event& event = context.batch.events[fits.events[fit]];
    values[kScore] = score_of(values, count, row.ctau, event.primaries);
    values[kBdt] = row.trees.roots.size() > 0 ? kUnmeasured : 0;
    values[kTracks] = static_cast<float>(event.tracks);
    values[kPrimaries] = static_cast<float>(event.primaries);
    return values;
  }

  [[nodiscard]] FLES_INLINE DaughterView view_of(const PossibleDaughter& daughter, int fit, int slot,
                                                 TrackUse use) const {
    const float z = fits.daughters[fit * fits.stride + slot].z;
    if (daughter.track != kNone)
      return {z, 0, &context.used[use].paths[daughter.track], daughter.chi2_primary,
              is_nucleus(context.batch.species_at(daughter.track))};
    return {z, context.candidates.rows[daughter.candidate].particle.estimate.covariance(2, 2), nullptr,
            daughter.chi2_primary, false};
  }
};

/// For each fit that has passed.
struct StoreCandidates {
  DecayContext context;
  Daughters daughters;
  const DaughterSet* sets;
  Fits fits;
  const PassedFit* passed;
  int first_candidate;
  std::size_t first_track, tracks_each;
  std::size_t first_daughter;  ///< Each has room for Fits::stride.

  FLES_INLINE void operator()(int i) const {
    const int fit = passed[i].fit;
    const DaughterSet& set = sets[fits.set[fit]];
    const EventSearch& search = daughters.searches[set.search];
    const SearchRow& row = context.searches[search.channel];
    int* const tracks = context.candidates.tracks + first_track + i * tracks_each;
    const std::size_t own_daughters = first_daughter + static_cast<std::size_t>(i) * fits.stride;
    std::size_t count = 0;
    for (int d = 0; d < row.slots.size(); ++d) {
      for (const int track : daughters.rows[set.members[d]].tracks(context.candidates)) {
        if (count < tracks_each) tracks[count++] = track;
      }
      context.candidates.daughters[own_daughters + d] =
          daughter_of(daughters.rows[set.members[d]], search.sign > 0 ? row.slots[d].pdg : row.slots[d].anti_pdg,
                      fits.mothers[fit].daughters[d]);
    }

    const ParticleState<float>& particle = fits.mothers[fit].particle;
    const Produced<float>& produced = fits.produced[fit];
    const Tuple<float, 7>& state = particle.estimate.state;
    const Vec3<float> born = momentum_at_origin(particle, produced);
    const Decay decay{.window = context.batch.events[search.event].window,
                      .first_track = first_track + i * tracks_each,
                      .event = context.batch.events[search.event].index,
                      .channel = static_cast<std::uint16_t>(search.channel),
                      .track_count = static_cast<std::uint16_t>(count),
                      .pdg = search.sign * row.pdg,
                      .ndf = static_cast<std::int32_t>(particle.ndf),
                      .chi2 = particle.chi2,
                      .mass = particle.mass(),
                      .sigma_mass = particle.mass_error(),
                      .x = state(0),
                      .y = state(1),
                      .z = state(2),
                      .px = state(3),
                      .py = state(4),
                      .pz = state(5),
                      .chi2_primary = produced.chi2,
                      .decay_length = produced.length,
                      .sigma_decay_length = produced.length_error,
                      .ctau = produced.ctau,
                      .sigma_ctau = produced.ctau_error,
                      .first_daughter = own_daughters,
                      .daughter_count = static_cast<std::uint32_t>(row.slots.size()),
                      .index = 0,
                      .energy = particle.momentum().energy(),
                      .primary_px = born.x,
                      .primary_py = born.y,
                      .primary_pz = born.z,
                      .covariances = with_energy(particle.estimate.covariance).cells,
                      .values = passed[i].values};
    context.candidates.rows[first_candidate + i] = {particle, decay, search.event, search.sign};
  }

 private:
  [[nodiscard]] FLES_INLINE DecayDaughter daughter_of(const PossibleDaughter& daughter, std::int32_t pdg,
                                                      const Tuple<float, 4>& p) const {
    DecayDaughter made{daughter.track, pdg, p(0), p(1), p(2), {}};
    for (int variable = 0; variable < kOfDaughter.end; ++variable)
      made.values[variable] = daughter.value(context, static_cast<Variable>(variable));
    return made;
  }

  /// In place of E - pz.
  [[nodiscard]] FLES_INLINE static Symmetric<float, 7> with_energy(Symmetric<float, 7> covariance) {
    constexpr int kPz = 5, kLast = 6;
    covariance(kLast, kLast) += 2 * covariance(kLast, kPz) + covariance(kPz, kPz);
    for (int i = 0; i < kLast; ++i) covariance(kLast, i) += covariance(kPz, i);
    return covariance;
  }
};

/// For each candidate: lists its row if it passes the final cuts and the vetoes.
struct ListStoredCandidates {
  List list;
  DecayContext context;
  std::uint64_t* rows;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    for (int i = pack.first; i < pack.first + pack.count; ++i) {
      const SearchRow& row = context.searches[context.candidates.rows[i].decay.channel];
      int steps = cuts_passed(row.final_cuts, context.candidates.rows[i].decay.values);
      for (int v = 0; v < row.vetoes.size() && steps == row.final_cuts.size() + v; ++v) {
        steps += is_vetoed(i, row.vetoes[v], row.veto_sigmas) ? 0 : 1;
      }
      for (int step = 0; Out::kFirstCall && step < steps; ++step)
        context.count(row, Search::kFirstCut + row.cuts.size() + step);
      if (steps == row.final_cuts.size() + row.vetoes.size()) out.add(1, [&](int entry) { rows[entry] = i; });
    }
  }

 private:
  [[nodiscard]] FLES_INLINE bool is_vetoed(int candidate, int by_channel, float sigmas) const {
    const Table<int> own = context.candidates.tracks_of(candidate);
    const RowRange rivals = context.candidates_of(by_channel, context.candidates.rows[candidate].event);
    for (int rival = rivals.begin; rival < rivals.end; ++rival) {
      const Table<int> others = context.candidates.tracks_of(rival);
      bool same = others.size() == own.size();
      for (const int track : own) same = same && others.contains(track);
      if (same && (context.searches[by_channel].collinear ||
                   abs(context.candidates.rows[rival].decay.values[kMassPull]) < sigmas))
        return true;
    }
    return false;
  }
};

}  // namespace fles
