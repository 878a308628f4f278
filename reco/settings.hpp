#pragma once

#include <cstdint>
#include <vector>

#include "reco/data/tracks.hpp"

// Everything that changes the tracks. Cuts are in standard deviations, chi2, angles or momenta, never in cm: the finder
// derives its search regions from them and from the setup's field, material and errors.
namespace fles {

/// One round of the finder, on the hits that earlier rounds left.
struct Pass {
  float min_momentum = 0.1F;  ///< GeV. The edge is soft.
  /// By how much a track may miss the line from the target, beyond what field and scattering explain; rad.
  /// Zero is the target constraint.
  float pointing_angle = 0;
  int min_chain = 4;          ///< Hits that the automaton must chain before the Kalman filter is spent on them.
  int min_stations = 4;       ///< With a hit, after gathering. A small setup lowers both counts to what it can give.
  bool skip_station = false;  ///< Whether neighbours in a chain may have a live station between them.
  /// Whether to count the free hits around each first. Later passes go on using the counts.
  bool measure_density = false;
  /// Twice the logarithm of the odds that a particle, and not chance, lined up the hits.
  float min_score = 0;
  float mass = 0;  ///< GeV for each unit of charge, for scattering. Zero: FinderCuts::mass.
  /// Hits with a deposit take part only if they lose so much; MeV/cm.
  float min_dedx = 0;

  friend bool operator==(const Pass&, const Pass&) = default;
};

struct FinderCuts {
  float mass = 0.25F;  ///< GeV, for scattering. Between pion and proton, as the finder must keep both.

  float doublet_sigmas = 3;  ///< The half width of the search for a hit's partner.
  float time_sigmas = 3.5F;  ///< How well neighbouring hits must agree in time.
  /// A search that would meet more hits than this by chance is narrowed to faster tracks that point better.
  float max_random_partners = 6;
  float join_sigmas = 3.5F;     ///< How well two doublets must agree in direction to be tried as a triplet.
  float triplet_chi2 = 18;      ///< Three degrees of freedom with the target constraint, one without.
  float neighbour_chi2 = 14;    ///< Between two triplets' momenta.
  float chain_reward = 20;      ///< What one more triplet is worth to a chain, in chi2; so the longest comes first.
  float least_chain_value = 0;  ///< A chain whose rewards, less its chi2, are below this is not followed.

  float outlier_chi2 = 30;  ///< A chain's hit that adds more to the filter's chi2 is dropped.
  float gather_chi2 = 16;   ///< A left-over hit that adds more is not taken.
  float overlap_chi2 = 14;  ///< The same for a second hit on a station.
  int max_holes = 1;        ///< Live stations in a row without a hit that gathering and merging look across.

  float hit_reward = 1;          ///< Added to the score for each hit, to offset the mean chi2 of its time.
  float hole_penalty = 4;        ///< Off the score for a station that should have a hit.
  float deposit_reward = 10;     ///< Added once in a pass with `min_dedx` if hits have deposits, as few lose so much.
  float shared_penalty = 6;      ///< Off the score for each cluster that another track has.
  float density_u = 0.05F;       ///< Free hits are counted within this of a hit, in x / z from the target,
  float density_v = 0.015F;      ///< and within this in y / z.
  float assumed_density = 3000;  ///< Hits per unit of those two slopes, until they have been counted.
  float most_gain = 8;           ///< A candidate that lacks more score than this is not followed outward.

  /// The score takes it that tracks are as common as in CBM. Where the earlier passes have used up less than this share
  /// of a window's hits, they are rarer, and `min_score` rises by twice the logarithm of the ratio.
  float usual_yield = 0.15F;
  float most_yield_penalty = 10;

  float max_shared = 0.25F;  ///< The share of its clusters that a track may have in common with better ones.
  int bidding_rounds = 3;    ///< Candidates that are still undecided then wait for the next pass.
  float merge_chi2 = 400;    ///< Of the kinks where two tracks are joined.
};

/// The combinatorial Kalman filter. It also uses the masses, scores and overlap cut of FinderCuts.
struct CkfCuts {
  float chi2_max = 20;           ///< Of a hit against a branch's prediction, in x, y and t.
  int branches_per_surface = 3;  ///< Ways that one branch may go on from one station. The hole counts as one.
  int branches_per_seed = 6;     ///< That are kept after each station.
  float score_margin = 8;        ///< A branch whose score is further below that of its seed's best is dropped.
  int max_holes = 3;             ///< Live stations without a hit. A branch ends with the first one too many.
  int max_holes_in_a_row = 1;
  float seed_widening = 2;  ///< The factor on the errors of a seed from the automaton.
  /// Branches that there is room for at first, for each hit. The room grows as needed, so this changes no track.
  float first_room = 0.5F;
};

struct FitSettings {
  /// GeV, for scattering, energy loss and speed; unless the deposits of a track's hits show a heavier particle.
  float mass = 0.13957F;
  float assumed_momentum = 1;  ///< GeV, for scattering where no field measures it, unless the setup has one.
};

/// Bounds on the work and memory that one window may take. A window that meets one is flagged.
struct Budget {
  int hits = 1 << 22;             ///< In a window and its margins. A larger window is not searched.
  int hits_per_cell = 256;        ///< A fuller cell of the grid, as on a hot sensor, is left out.
  int hits_per_search = 1 << 15;  ///< A search ends before it has looked at more.
  int partners = 1 << 11;         ///< A hit with more doublets is in the middle of no triplet.
  int combinations = 1 << 22;     ///< Doublets, pairs of them or links in a pass. It and later passes are left out.
};

enum class Finder {
  kCa,   ///< The cellular automaton's chains become tracks.
  kCkf,  ///< They only seed a combinatorial Kalman filter.
};

/// How the combinatorial Kalman filter treats a user's own seeds.
struct SeedOptions {
  Direction direction = Direction::kOutward;
  int min_stations = 4;  ///< With a hit. A small setup lowers it, as it does Pass::min_stations.
  /// Whether tracks compete for their hits. Otherwise every branch that ends becomes a track.
  bool resolve_ambiguities = true;
};

struct Settings {
  Finder method = Finder::kCa;
  /// Fast primaries, all primaries, slow baryons and nuclei, then all tracks. If they are left as they are, a setup
  /// without a target, or with a momentum, gets passes of its own.
  std::vector<Pass> passes{
      {.min_momentum = 0.5F, .min_stations = 5, .min_score = -10},
      {.min_momentum = 0.1F, .min_chain = 3, .measure_density = true},
      {.min_momentum = 0.2F, .pointing_angle = 0.1F, .min_chain = 3, .min_score = 2, .mass = 1.6F, .min_dedx = 6},
      {.min_momentum = 0.15F, .pointing_angle = 0.5F, .min_chain = 3, .skip_station = true, .min_score = 1},
  };
  FinderCuts finder;
  CkfCuts ckf;
  FitSettings fit;
  Budget budget;
  /// The length of a window's core in ns. Zero: the power of two that is 12 to 24 times the margin.
  std::int64_t window_ns = 0;
};

}  // namespace fles
