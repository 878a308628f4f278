#pragma once

namespace fles {

inline constexpr int kMostRingTileHits = 1024;

/// The cuts of finding rings and matching them with tracks. Lengths are shares of the radius that the setup's optics
/// give to an electron's ring.
struct RingSettings {
  float min_radius = 0.55F;
  float max_radius = 1.25F;
  float blur = 0.02F;  ///< The width of a ring from dispersion and aberration. The hits' errors add to it.
  /// The spread of (a - b) / radius that the last fit expects, and all fits where the optics predict no shape.
  float flattening = 0.07F;
  float time_spread_ns = 0.3F;    ///< Of one ring's photons. The hits' errors add to it.
  float hit_sigmas = 3.5F;        ///< How far from a ring a hit still speaks for it, in place and in time.
  float min_probability = 0.65F;  ///< That a hit is a photon of its ring, and not of another or of the background.
  int min_hits = 6;
  float min_score = 5;  ///< The logarithm of the odds that the hits are a ring, and not chance among their neighbours.
  int passes = 2;       ///< How often a rejected peak is tried, if rings took hits near it meanwhile.
  float match_chi2 = 30;       ///< Between a reflected track and a ring's centre and time.
  float optics_error = 0.02F;  ///< How well the optics predict a ring's centre, size and shape.
  /// A budget. A square four radii wide with more simultaneous hits is not searched, and its window is flagged.
  int max_tile_hits = 512;
};

/// Throws MenuError.
void validate(const RingSettings& settings);

}  // namespace fles
