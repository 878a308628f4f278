#pragma once

#include <cstdint>
#include <vector>

// Everything that changes the tracks. Cuts are in standard deviations, chi2 or kinematics, never in cm: the finder
// derives its search windows from them and from the setup's field, material and errors.
namespace fles {

/// One round of the finder, on the hits that earlier rounds left.
struct Pass {
  float min_momentum;  ///< GeV. The edge is soft.
  /// By how much a track may miss the line from the target, beyond what field and scattering explain; rad.
  /// Zero is the target constraint.
  float pointing_angle;
  int min_hits;      ///< Stations on a track; at most the number that the setup has.
  bool skip_station; ///< Whether neighbouring hits of a chain may have a live station between them.
  float min_score;   ///< See FinderCuts::hit_reward.
};

struct FinderCuts {
  float mass = 0.3F;             ///< GeV, for scattering. Between pion and proton, as the finder must keep both.
  float doublet_sigmas = 3.3F;   ///< The half width of the search for a hit's partner.
  float join_sigmas = 3.6F;      ///< How well two doublets must agree in direction to be tried as a triplet.
  float time_sigmas = 3.7F;      ///< How well neighbouring hits must agree in time.
  float triplet_chi2 = 18;       ///< Three degrees of freedom with the target constraint, one without.
  float neighbour_chi2 = 14;     ///< Of two triplets' momenta.
  float chain_reward = 30;       ///< What one more triplet is worth to a chain, in chi2.
  float outlier_chi2 = 30;       ///< A chain's hit that adds more to the filter's chi2 is dropped.
  float gather_chi2 = 16;        ///< A left-over hit that adds less is taken.
  float overlap_chi2 = 14;       ///< The same for a second hit on a station.
  /// A track's score is this for each hit, less its chi2 and the logarithm of the area in which it was expected.
  /// Candidates compete by score.
  float hit_reward = 20;
  float hole_penalty = 4;        ///< Off the score for a station that should have a hit.
  float shared_penalty = 3;      ///< Off the score for each cluster that another track has.
  float area_weight = 1;
  float gather_area_weight = 0.5F;
  float max_shared = 0.2F;       ///< The share of its clusters that a track may have in common with better ones.
  int max_holes = 1;             ///< Stations in a row without a hit that gathering looks across.
  int bidding_rounds = 6;        ///< Candidates that are still undecided then wait for the next pass.
  float merge_chi2 = 100;
  int variant = 0;
};

struct FitSettings {
  float mass = 0.13957F;       ///< GeV, for scattering, energy loss and speed.
  float assumed_momentum = 1;  ///< GeV, for scattering where there is no field to measure it.
};

/// Bounds on the work and memory that one window may take. A window that meets one is flagged.
struct Budget {
  int hits = 1 << 22;         ///< In a window and its halo. A larger window is not searched.
  int hits_per_cell = 256;    ///< A fuller cell of the grid, as on a hot sensor, is left out.
  int hits_per_search = 1 << 15;  ///< A search ends before it has looked at more.
  int partners = 1 << 11;     ///< A hit with more doublets is in the middle of no triplet.
  int combinations = 1 << 22; ///< Doublets, or pairs of them, in a pass. That pass and those after it are left out.
};

struct Settings {
  std::vector<Pass> passes{{0.8F, 0, 5, false, 0},    {0.25F, 0, 4, false, 0},    {0.1F, 0, 4, true, 0},
                           {0.3F, 0.08F, 4, false, 0}, {0.15F, 0.5F, 4, false, 0}};
  FinderCuts finder;
  FitSettings fit;
  Budget budget;
  /// The length of a window's core in ns. Zero: the power of two that is 12 to 24 times the halo.
  std::int64_t window_ns = 0;
};

}  // namespace fles
