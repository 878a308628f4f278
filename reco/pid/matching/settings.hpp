#pragma once

// Following tracks through MuCh, TRD and TOF. A score is twice the logarithm of the odds that the track, and not chance
// at the measured density of hits, made the hits.
namespace fles {

enum class FollowMode {
  kBranching,  ///< A track tries several hits on a layer, and the hole. Later layers decide.
  kNearest,    ///< It takes the hit with the least chi2.
};

/// For one detector.
struct FollowCuts {
  float chi2_max = 25;     ///< Of a hit against the prediction, in x, y and t.
  float hole_penalty = 6;  ///< Off the score for a layer that should have a hit, and once for ending early.
  int max_holes = 2;       ///< Such layers. A branch ends with the first one too many.
  int max_holes_in_a_row = 2;
  float min_score = 0;  ///< A track with less gets no hit in this detector.
  /// A track that lacks a hit tries again with errors so many times as large, except across an absorber. 1: it does
  /// not, unless it may radiate.
  float retry_widening = 2;
  float retry_radiation = 0;  ///< The share by which q/p may have grown then, as mean and as standard deviation.
  float retry_penalty = 4;    ///< Off the score of that second try.
};

struct DownstreamSettings {
  FollowMode mode = FollowMode::kBranching;
  int max_branches = 10;    ///< That a track keeps after each layer.
  float score_margin = 12;  ///< A branch whose score is further below that of its track's best is dropped.
  float give_up = 14;       ///< So is one that has fallen further below its own highest score.
  float hit_cost = 8;       ///< No hit may take more off the score. This narrows the search where hits are dense.
  /// Chance hits come in rows, as other particles cross several layers. This is the spread of their angles; rad.
  float stray_angle = 0.7F;
  float time_sigmas = 4;        ///< How far a hit may lie before the fastest particle, or after the slowest.
  float heaviest_mass = 2.81F;  ///< GeV for each unit of charge, of the slowest particle: a triton.
  float max_shared = 0.25F;  ///< The share of its hits in a detector that a track may have in common with better ones.
  float shared_penalty = 6;  ///< Off the score for each of those.
  /// Few particles pass the absorbers. So a track with the score s in the MuCh starts behind it with the score
  /// min(0, s - unseen_penalty).
  float unseen_penalty = 20;
  /// Off the score for going on behind an absorber within the MuCh, where a hadron would most likely have stopped.
  float absorber_penalty = 4.5F;

  FollowCuts much{.hole_penalty = 3, .max_holes = 4, .max_holes_in_a_row = 3, .min_score = 4, .retry_widening = 1};
  FollowCuts trd{.hole_penalty = 5, .min_score = -3, .retry_widening = 3, .retry_radiation = 0.25F};
  FollowCuts tof{.min_score = -4};

  /// Budgets. A window that meets one is flagged.
  int hits_per_search = 1 << 12;  ///< A search ends before it has looked at more.
  int max_pairs = 1 << 20;        ///< Of branches and hits near them, on one layer. With more, the layer is left out.
};

}  // namespace fles
