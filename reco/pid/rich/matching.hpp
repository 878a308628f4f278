#pragma once

#include <span>
#include <vector>

#include "reco/data/tracks.hpp"
#include "reco/pid/rich/search.hpp"

namespace fles::rich {

/// Pairs tracks with rings, on one thread.
class RingMatcher {
 public:
  RingMatcher(const DownstreamLayer& layer, const RingSettings& settings, const CpuCode& code);

  /// Each track asks for its likeliest ring, and each ring takes the likeliest of the tracks that ask. Those get their
  /// `ring`, `ring_distance` and `ring_electron`. `rings` are in order of time. A track whose state is not on
  /// the plane of the entrance did not get there.
  void match(std::span<const TrackState> tracks, std::span<const FoundRing> rings, std::span<Identity> identities);

 private:
  struct Target {
    float x, y, t;
    float x_variance, y_variance, time_variance;
  };
  struct Suitor {
    int track = kNone;
    float cost = std::numeric_limits<float>::infinity();
  };

  /// Where the ring of this track would be.
  [[nodiscard]] Target target_of(const TrackState& track, const Image<float>& image, std::int64_t origin_ns) const;
  [[nodiscard]] float electron_chi2(const Target& target, const Image<float>& image, const FittedRing& ring) const;

  Mirror mirror_;
  RingSettings settings_;
  CpuCode code_;
  float electron_radius_;
  std::vector<float> entry_memory_, image_memory_;
  std::vector<Target> rings_;
  std::vector<Suitor> suitors_;
};

}  // namespace fles::rich
