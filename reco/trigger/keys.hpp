#pragma once

#include "reco/menu.hpp"

// The settings by their names in the menu file, as in downstream/keys.hpp.
namespace fles {

template <class Settings, class Visit>
void for_each_event_key(Settings& settings, const Visit& visit) {
  auto& [beam_spot, target, primaries, split_gain, time_sigmas, overlapping, combinations, fits, eta] = settings;
  visit("beam_spot_constraint", beam_spot, 0, 1);
  visit("target_constraint", target, 0, 1);
  visit("min_primaries", primaries, 2, 1 << 20);
  visit("split_gain", split_gain, 0, 1e6);
  visit("time_sigmas", time_sigmas, 1, 1e6);
  visit("max_overlapping", overlapping, 1, 1 << 10);
  visit("max_combinations", combinations, 1, 1 << 30);
  visit("max_fits", fits, 1, 1 << 20);
  visit("subevent_eta", eta, -10, 10);
}

template <class Settings, class Visit>
void for_each_species_key(Settings& settings, const Visit& visit) {
  auto& [tof_sigmas, muon_share, hadron_share, ring_chi2, trd_electron, trd_hadron] = settings;
  visit("tof_sigmas", tof_sigmas, 0.5, 1e6);
  visit("muon_share", muon_share, 0.1, 1);
  visit("hadron_share", hadron_share, 0, muon_share);
  visit("ring_chi2", ring_chi2, 0, 1e6);
  visit("trd_electron", trd_electron, 0, 1);
  visit("trd_hadron", trd_hadron, 0, trd_electron);
}

}  // namespace fles
