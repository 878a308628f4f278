#pragma once

#include "reco/pid/matching/settings.hpp"

// The settings by their names in the menu file, for all that read, check or hash them.
namespace fles {

/// Calls `visit(name, value, least, most)` for each. The binding stops compiling when the struct gains a member.
template <class Cuts, class Visit>
void for_each_follow_cut(Cuts& cuts, const Visit& visit) {
  auto& [chi2_max, hole_penalty, holes, in_a_row, min_score, widening, radiation, retry_penalty] = cuts;
  visit("chi2_max", chi2_max, 1, 1e3);
  visit("hole_penalty", hole_penalty, 0, 1e3);
  visit("max_holes", holes, 0, 32);
  visit("max_holes_in_a_row", in_a_row, 0, 32);
  visit("min_score", min_score, -1e6, 1e6);
  visit("retry_widening", widening, 1, 100);
  visit("retry_radiation", radiation, 0, 2);
  visit("retry_penalty", retry_penalty, 0, 1e3);
}

/// The same for the numbers that all detectors share; and `visit_cuts(name, cuts)` for each detector.
template <class Settings, class Visit, class VisitCuts>
void for_each_downstream_key(Settings& settings, const Visit& visit, const VisitCuts& visit_cuts) {
  auto& [mode, branches, margin, give_up, cost, stray, sigmas, mass, shared, penalty, unseen, absorber, much, trd, tof,
         hits, pairs] = settings;
  visit("max_branches", branches, 1, 64);
  visit("score_margin", margin, 0, 1e3);
  visit("give_up", give_up, 0, 1e3);
  visit("hit_cost", cost, 0, 1e3);
  visit("stray_angle", stray, 0, 10);
  visit("time_sigmas", sigmas, 1, 100);
  visit("heaviest_mass", mass, 0, 100);
  visit("max_shared", shared, 0, 1);
  visit("shared_penalty", penalty, 0, 1e3);
  visit("unseen_penalty", unseen, 0, 1e3);
  visit("absorber_penalty", absorber, 0, 1e3);
  visit("hits_per_search", hits, 1, 1 << 24);
  visit("max_pairs", pairs, 1, 1 << 26);
  visit_cuts("much", much);
  visit_cuts("trd", trd);
  visit_cuts("tof", tof);
}

}  // namespace fles
