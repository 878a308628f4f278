#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "reco/data/identities.hpp"
#include "reco/pid/rich/hit_assignment.hpp"
#include "reco/pid/rich/ring_selection.hpp"

namespace fles::rich {

struct CameraHit {
  std::uint64_t id;
  Time time;
  float x, y;
  float variance, time_variance;  ///< Of its place, as a mean over all directions, and of its time.
};

struct FoundRing {
  FittedRing fitted;
  Time time;
  std::size_t first_hit;  ///< In RingSearch::hit_ids().
  std::uint32_t hit_count;
};

/// Finds the rings in a stream of hits. It cuts the stream into frames around the times at which hits are densest. In
/// each frame, the highest peak of the Hough transform becomes a ring and takes its hits out of the vote, then the
/// next.
class RingSearch {
 public:
  RingSearch(const DownstreamLayer& layer, const RingSettings& settings, const CpuCode& code);

  /// Hits on the two sides of a longer pause have no effect on each other's rings.
  [[nodiscard]] std::int64_t pause_ns() const { return 2 * half_ring_ns_; }

  /// Replaces rings() by those of `hits`, which are in order of whole nanoseconds. False if a budget was met.
  [[nodiscard]] bool run(std::span<const CameraHit> hits);
  [[nodiscard]] std::span<const FoundRing> rings() const { return rings_; }
  [[nodiscard]] std::span<const std::uint64_t> hit_ids() const { return hit_ids_; }

 private:
  /// A time at which a frame may be centred.
  struct Moment {
    std::size_t neighbours;
    std::size_t hit;
  };
  /// Where the search of one tile stands.
  struct Contest {
    Tile tile;
    Peak peak{};
    int taken = -1;  ///< Frame::taken_from() at the time of the vote.
  };

  void list_moments(std::span<const CameraHit> hits);
  /// `hits` are those from number `first` on that lie in the frame around `ns`.
  bool search_frame(std::span<const CameraHit> hits, std::size_t first, std::int64_t ns);
  /// Fills `candidates_`. False if a tile was too crowded.
  bool take_peaks();
  void enqueue(std::uint32_t contest, float votes);
  /// The next contest in the queue whose peak is up to date.
  [[nodiscard]] std::optional<std::uint32_t> next_peak();
  [[nodiscard]] Candidate candidate_of(const Contest& contest) const;

  Scale scale_;
  RingSettings settings_;
  CpuCode code_;
  std::int64_t half_ring_ns_;  ///< How far a hit may lie from its ring's time.
  std::vector<VotePair> stamps_;
  ShapeMap shapes_;
  Frame frame_;
  RingSelection selection_;
  HitAssignment assignment_;

  std::vector<HitState> states_;
  std::vector<Moment> moments_;
  std::vector<FrameHit> frame_hits_;
  std::vector<Tile> tiles_;
  std::vector<Contest> contests_;
  std::vector<std::uint64_t> queue_;  ///< A heap of votes in the upper half, and a contest's number in the lower.
  std::vector<std::uint32_t> rejected_;
  std::vector<Candidate> candidates_;
  std::vector<float> memory_;
  std::vector<FoundRing> rings_;
  std::vector<std::uint64_t> hit_ids_;
};

}  // namespace fles::rich
