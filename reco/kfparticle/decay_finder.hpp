#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "reco/data/events.hpp"
#include "reco/exec/kernel.hpp"
#include "reco/kfparticle/combinations.hpp"
#include "reco/kfparticle/measuring.hpp"
#include "reco/kfparticle/search.hpp"
#include "reco/pid/leptons.hpp"

namespace fles {

/// The tracks and events of some windows. Numbers count from the first of them.
struct EventBatch {
  std::span<const Track> tracks;
  std::span<const std::uint16_t> species;  ///< May be empty.
  std::span<const Identity> identities;    ///< May be empty.
  const TrackParameters<float>* flights;
  const Path<float>* paths;
  const Crossing<float>* crossings;
  std::span<const int> event_of_track;  ///< Or kNone.
  std::span<Event> events;
};

struct DecayCandidate {
  Decay decay;  ///< Its tracks are in DecayFinder::tracks_of().
  int event;
  int sign;  ///< Against its channel's particle.
  bool stored;
  Values values;
  ParticleState<float> body;
};

/// Runs the searches, one after the other, each on all events of a batch so that the lanes are full.
class DecayFinder {
 public:
  DecayFinder(CpuCode run, const VolumeView& volume, std::span<const Search> searches, const EventSettings& settings,
              const LeptonIdentification& judge);

  /// Flags the events that meet a budget, and adds to the cut flows.
  void find(const EventBatch& batch, std::span<std::vector<std::uint64_t>> cut_flows);

  /// Those that pass their channel's `cuts`, in order of channel and event.
  [[nodiscard]] std::span<const DecayCandidate> candidates() const { return candidates_; }
  [[nodiscard]] std::span<const int> tracks_of(const DecayCandidate& candidate) const {
    return std::span(candidate_tracks_).subspan(candidate.decay.first_track, candidate.decay.track_count);
  }

 private:
  /// A track, or a candidate of an earlier channel, that may be a daughter.
  struct Member {
    int track;      ///< Or kNone.
    int candidate;  ///< Or kNone.
    int launched;   ///< A candidate's place in `launched_flights_`.
    float p, chi2_primary;
  };
  struct Pool {
    std::vector<Member> members;
    std::vector<Path<float>> paths;
  };
  struct Usable {
    int track;
    TrackValues values;
  };
  struct Combination {
    int event, sign;
  };

  void sort_tracks();
  void search(int channel, std::span<std::uint64_t> flow);
  void launch(const Slot& slot, std::vector<Member>& launched);
  /// Returns whether it has any member.
  bool fill_pool(std::size_t daughter, const Slot& slot, const Combination& of);
  void add_track(Pool& pool, const Slot& slot, const Usable& usable) const;
  /// Returns false if that is over budget.
  bool meet(const Search& search, std::span<std::uint64_t> flow);
  [[nodiscard]] bool is_allowed(const DaughterSet& meeting, std::size_t daughter, int twin) const;
  [[nodiscard]] std::span<const int> tracks_of(const Member& member) const;
  void queue_fits(const Search& search, const Combination& of);
  void fit_queue(int channel, std::span<std::uint64_t> flow);
  void judge(int channel, std::size_t fit, std::span<std::uint64_t> flow);
  [[nodiscard]] bool is_vetoed(const DecayCandidate& candidate, int by_channel, float sigmas) const;
  [[nodiscard]] std::span<const DecayCandidate> candidates_of(int channel) const;

  CpuCode run_;
  VolumeView volume_;
  std::span<const Search> searches_;
  EventSettings settings_;
  LeptonIdentification judge_;
  /// A track is a daughter in no search unless it reaches this, or passes one of the lists of cuts on its identity.
  float least_chi2_primary_;
  std::vector<std::vector<Bounds>> identity_cuts_;
  EventBatch batch_{};

  std::vector<Point<float>> primaries_;
  std::vector<std::vector<Usable>> usable_;  ///< For each event the positive tracks, and then the negative.

  std::array<std::vector<Member>, kMaxDaughters> launched_;  ///< For a slot of candidates, those of all events.
  std::vector<ParticleState<float>> bodies_;
  std::vector<TrackParameters<float>> launched_flights_;
  std::vector<Path<float>> launched_paths_;
  std::vector<Crossing<float>> launched_crossings_;

  std::array<Pool, kMaxDaughters> pools_;
  std::vector<float> columns_;
  Column<DaughterSet> meetings_, next_meetings_;
  std::size_t meeting_count_ = 0;

  // The queue of fits.
  std::vector<int> events_, signs_;
  std::vector<float> start_z_;
  std::vector<Member> members_;
  std::vector<TrackParameters<float>> daughters_;
  Column<Mother<float>> mothers_;
  Column<Produced<float>> produced_;

  std::vector<DecayCandidate> candidates_;
  std::vector<int> candidate_tracks_;
};

}  // namespace fles
