#pragma once

#include <span>
#include <vector>

#include "reco/pid/rich/fit.hpp"

namespace fles::rich {

/// The search gives a hit to the first ring that passes it. This fits the rings of a frame together, as a mixture in
/// which a hit pulls on each ring as far as it may be a photon of it, and then deals the hits out anew.
class HitAssignment {
 public:
  HitAssignment(const Scale& scale, const RingSettings& settings, const CpuCode& code);

  /// `rings` are in the order in which they were found.
  void deal(const Frame& frame, std::span<Candidate> rings);
  /// The frame's rows of the hits of the ring with this number. A ring that the others make needless has none.
  [[nodiscard]] std::span<const int> rows_of(std::size_t ring) const {
    return std::span(rows_).subspan(claims_[ring].first, claims_[ring].count);
  }

 private:
  /// The hits near one ring: a run of entries in `rows_`, `chi2_` and `densities_`.
  struct Claim {
    int first, count;
    float background;  ///< The density of hits that no ring took.
  };

  void stake_claim(const Frame& frame, const Candidate& ring);
  /// Works out the ring's densities, and adds them to the totals.
  void spread(const Frame& frame, const Claim& claim, const Candidate& ring);
  void withdraw(const Claim& claim);
  [[nodiscard]] bool is_contested(const Claim& claim) const;
  void refit(const Frame& frame, const Claim& claim, Candidate& ring);
  /// By how much the ring raises the logarithm of the likelihood, given all the others.
  [[nodiscard]] float gain_of(const Claim& claim, const Candidate& ring) const;
  /// That the hit of this entry is a photon of the ring.
  [[nodiscard]] float probability(const Claim& claim, int entry) const {
    return densities_[entry] / (larger(totals_[rows_[entry]], densities_[entry]) + claim.background);
  }

  Scale scale_;
  RingSettings settings_;
  CpuCode code_;
  RingFit fit_;
  std::vector<Claim> claims_;
  std::vector<int> rows_;
  std::vector<float> chi2_;
  std::vector<float> densities_;  ///< Of the ring's photons at the hit; per cm^2.
  std::vector<float> totals_;     ///< By row, the sum of those of all rings.
  std::vector<int> near_;
  std::vector<float> memory_;
  Misses misses_;
};

}  // namespace fles::rich
