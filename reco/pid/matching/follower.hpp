#pragma once

#include <optional>
#include <span>
#include <vector>

#include "reco/data/identities.hpp"
#include "reco/pid/matching/sweep.hpp"
#include "reco/pid/matching/trd_likelihood.hpp"
#include "reco/profile.hpp"
#include "reco/settings.hpp"

namespace fles::downstream {

/// What the followers of all threads share.
struct FollowPlan {
  /// For a valid setup and valid settings.
  FollowPlan(const Setup& setup, const DownstreamSettings& own, const Settings& tracker);

  Route route;
  DownstreamSettings settings;
  float assumed_momentum;
  std::vector<std::optional<TrdLikelihood>> likelihoods;  ///< For each of Downstream::layers.
};

/// Follows one window's tracks through MuCh, TRD and TOF, and to the RICH.
class Follower {
 public:
  /// `profile` may be null.
  Follower(const FollowPlan& plan, CpuCode run, Profile* profile);
  Follower(const Follower&) = delete;
  Follower& operator=(const Follower&) = delete;

  /// Fills an identity for each track, and appends their hits to `hit_ids`. Returns false if a budget was met, or a
  /// track's covariance was not positive definite. Throws std::invalid_argument for a track that is not finite.
  [[nodiscard]] bool run(const Window& window, std::span<const Track> tracks, std::span<Identity> identities,
                         Column<std::uint64_t>& hit_ids);

  /// After run(), each track's state on the plane of the RICH's entrance, with the time for the speed of light behind
  /// the tracker. One that does not get there keeps its last state. It is empty without a live RICH.
  [[nodiscard]] std::span<const TrackState> at_rich() const { return at_rich_; }

 private:
  /// A hit that a track has won.
  struct Attached {
    int track, row;
    int place;  ///< Among the track's hits.
  };

  void depart();
  void sort_starts();
  void enter_rich();
  void cross(const Section& section);
  void retry(const Section& section, int first_entry);
  void record(const Section& section, int track, int winner);
  [[nodiscard]] int layers_ahead(const Section& section, int track_state, std::size_t first_layer) const;
  [[nodiscard]] const FollowCuts& cuts_for(const Section& section) const;
  void write_hits(Column<std::uint64_t>& hit_ids);

  const FollowPlan& plan_;
  CpuCode run_;
  Profile* profile_;
  Column<PropagatedState<float>> track_states_;
  Choices choices_;
  Sweep sweep_;

  const Window* window_ = nullptr;
  std::span<const Track> tracks_;
  std::span<Identity> identities_;
  bool complete_ = true;

  Column<Departure<float>> departures_;
  std::vector<Start> starts_, other_starts_;
  std::vector<int> numbers_;
  std::vector<double> electron_odds_;
  std::vector<Attached> attached_;
  Column<TrackState> at_rich_;
};

}  // namespace fles::downstream
