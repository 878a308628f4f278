#pragma once

#include "reco/detector/setup.hpp"
#include "reco/settings.hpp"
#include "reco/tracking/kalman/motion.hpp"

// The settings by their names in a file. Each function calls `visit(name, member, low, high, meaning)`.
namespace fles {

inline constexpr double kSmallestCut = 1e-4;
inline constexpr double kLargestCut = 1e6;

template <class Pass, class Visit>
void for_each_pass_key(Pass& pass, const Visit& visit) {
  auto& [momentum, angle, chain, stations, skip, density, score, mass, dedx] = pass;
  visit("min_momentum", momentum, 1 / kMaxQp, kLargestCut, "GeV; the edge is soft");
  visit("pointing_angle", angle, 0, kMaxSlope, "By how much a track's slope may miss the line from the target");
  visit("min_chain", chain, kMinStations, kMaxStations, "Hits that the automaton must chain");
  visit("min_stations", stations, kMinStations, kMaxStations, "Stations with a hit");
  visit("skip_station", skip, 0, 1, "Whether neighbours in a chain may have a live station between them");
  visit("measure_density", density, 0, 1, "Whether to count the free hits around each first");
  visit("min_score", score, -kLargestCut, kLargestCut, "Twice the logarithm of the odds against chance");
  visit("mass", mass, 0, 10, "GeV, for scattering; 0: the finder's");
  visit("min_dedx", dedx, 0, kLargestCut, "MeV/cm; hits with a deposit take part only if they lose so much");
}

template <class Cuts, class Visit>
void for_each_finder_key(Cuts& cuts, const Visit& visit) {
  const auto positive = [&](const char* name, auto& value, const char* meaning) {
    visit(name, value, kSmallestCut, kLargestCut, meaning);
  };
  const auto from_zero = [&](const char* name, auto& value, const char* meaning) {
    visit(name, value, 0, kLargestCut, meaning);
  };
  visit("mass", cuts.mass, 0, 10, "GeV, for scattering");
  positive("doublet_sigmas", cuts.doublet_sigmas, "The half width of the search for a hit's partner");
  positive("time_sigmas", cuts.time_sigmas, "How well neighbouring hits must agree in time");
  positive("max_random_partners", cuts.max_random_partners, "A search that meets more hits by chance is narrowed");
  positive("join_sigmas", cuts.join_sigmas, "How well two doublets must agree in direction");
  positive("triplet_chi2", cuts.triplet_chi2, "Of a triplet's kink and pointing");
  positive("neighbour_chi2", cuts.neighbour_chi2, "Between two triplets' momenta");
  positive("chain_reward", cuts.chain_reward, "What one more triplet is worth to a chain, in chi2");
  visit("least_chain_value", cuts.least_chain_value, -kLargestCut, kLargestCut, "Of a chain's rewards less its chi2");
  positive("outlier_chi2", cuts.outlier_chi2, "A chain's hit that adds more to the filter's chi2 is dropped");
  from_zero("gather_chi2", cuts.gather_chi2, "A left-over hit that adds more is not taken");
  from_zero("overlap_chi2", cuts.overlap_chi2, "The same for a second hit on a station");
  visit("max_holes", cuts.max_holes, 0, kMaxStations, "Live stations in a row without a hit to look across");
  from_zero("hit_reward", cuts.hit_reward, "Added to the score for each hit");
  from_zero("hole_penalty", cuts.hole_penalty, "Off the score for a station that should have a hit");
  from_zero("deposit_reward", cuts.deposit_reward, "Added once in a pass with min_dedx");
  from_zero("shared_penalty", cuts.shared_penalty, "Off the score for each cluster that another track has");
  positive("density_u", cuts.density_u, "Free hits are counted within this in x / z from the target,");
  positive("density_v", cuts.density_v, "and within this in y / z");
  positive("assumed_density", cuts.assumed_density, "Hits per unit of those two slopes, until they are counted");
  from_zero("most_gain", cuts.most_gain, "A candidate that lacks more score is not followed outward");
  visit("usual_yield", cuts.usual_yield, 0, 1, "If earlier passes use up a smaller share of the hits, min_score rises");
  from_zero("most_yield_penalty", cuts.most_yield_penalty, "By at most so much");
  // The room for tracks relies on each one using up four clusters or more.
  visit("max_shared", cuts.max_shared, 0, 1.0 / 3, "The share of its clusters that a track may have in common");
  visit("bidding_rounds", cuts.bidding_rounds, 1, 255, "Rounds of the competition in each pass");
  positive("merge_chi2", cuts.merge_chi2, "Of the kinks where two tracks are joined");
}

/// The upper bounds keep indices within 32 bits, and tracks within kTrackIdsPerWindow.
template <class Budget, class Visit>
void for_each_budget_key(Budget& budget, const Visit& visit) {
  auto& [hits, per_cell, per_search, partners, combinations] = budget;
  visit("hits", hits, 1, 1 << 23, "In a window; a larger one is not searched");
  visit("hits_per_cell", per_cell, 1, 1 << 20, "A fuller cell of the grid is left out");
  visit("hits_per_search", per_search, 1, 1 << 20, "A search ends before it has looked at more");
  visit("partners", partners, 1, 1 << 20, "A hit with more doublets is in the middle of no triplet");
  visit("combinations", combinations, 1, 1 << 25, "Doublets, pairs of them or links in a pass");
}

/// Calls `visit(table's name, for_each_key)` for the tables that a file has once.
template <class Settings, class Visit>
void for_each_settings_table(Settings& settings, const Visit& visit) {
  visit("finder", [&](const auto& key) { for_each_finder_key(settings.finder, key); });
  visit("fit", [&](const auto& key) {
    key("mass", settings.fit.mass, 0, 10, "GeV, unless the deposits of a track's hits show a heavier particle");
  });
  visit("budget", [&](const auto& key) { for_each_budget_key(settings.budget, key); });
}

}  // namespace fles
