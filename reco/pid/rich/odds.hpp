#pragma once

#include <span>
#include <vector>

#include "reco/pid/rich/fit.hpp"

namespace fles::rich {

/// Hits further from a ring than this, in standard deviations, are its background.
inline constexpr float kCoreSigmas = 2.5F;

/// A fitted ring and what lies around it at its time.
struct Evidence {
  float size;
  ColumnsView<Photon> hits;  ///< Those that may be its photons.
  const Misses* misses;
  std::span<const Neighbour> core, background;
  float tile_density;  ///< Of other hits on its whole tile; per cm^2.
};

/// Fake rejection: compares the likelihood of a ring on top of the background with that of the background alone.
class RingOdds {
 public:
  RingOdds(const Scale& scale, const CpuCode& code);

  /// The logarithm of that ratio.
  [[nodiscard]] float gain(const Evidence& evidence);
  /// After gain(), the probability that this one of its hits is a photon of the ring.
  [[nodiscard]] float probability(int hit) const { return 1 - 1 / (1 + photons_ * contrasts_[hit]); }

 private:
  void measure_contrasts(const Evidence& evidence);
  void measure_worths(const Evidence& evidence);

  float electron_radius_;
  CpuCode code_;
  std::vector<float> contrasts_;  ///< At each hit, the density of a ring of one photon over that of the background.
  std::vector<float> worths_;     ///< As how much of an independent photon each hit counts.
  float photons_ = 0;
};

}  // namespace fles::rich
