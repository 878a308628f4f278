#pragma once

#include "reco/pid/rich/settings.hpp"

namespace fles {

/// Calls `visit(name, value, least, most)` for each setting, by its name in the menu file. The binding stops compiling
/// when the struct gains a member.
template <class Settings, class Visit>
void for_each_ring_key(Settings& settings, const Visit& visit) {
  auto& [min_radius, max_radius, blur, flattening, time_spread, sigmas, probability, hits, score, passes, match, optics,
         tile_hits] = settings;
  visit("min_radius", min_radius, 0.2, 2);
  visit("max_radius", max_radius, 0.5, 2);
  visit("blur", blur, 0, 0.2);
  visit("flattening", flattening, 1e-3, 0.3);
  visit("time_spread_ns", time_spread, 0, 100);
  visit("hit_sigmas", sigmas, 1, 6);
  visit("min_probability", probability, 0.51, 1);
  visit("min_hits", hits, 5, 100);
  visit("min_score", score, 0, 1e3);
  visit("passes", passes, 1, 8);
  visit("match_chi2", match, 0, 1e4);
  visit("optics_error", optics, 1e-3, 1);
  visit("max_tile_hits", tile_hits, 16, kMostRingTileHits);
}

}  // namespace fles
