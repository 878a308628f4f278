#pragma once

#include "reco/data/units.hpp"
#include "reco/kfparticle/at_target.hpp"
#include "reco/vertexing/vertex_update.hpp"

// A track as event building sees it: when and where it left the target.
namespace fles {

struct TrackStart {
  double t;     ///< From the time of its window's first track; ns.
  float error;  ///< Zero for a track that gets no event.
};

/// An extreme track would make the sums of its whole burst infinite.
FLES_INLINE bool is_moderate(const Crossing<float>& crossing, const TrackStart& start) {
  constexpr float kHuge = 1e5F;  // cm
  constexpr float kTiny = 1e-28F;
  constexpr double kLongest = 1e18;  // ns
  const Mat2<float>& with = crossing.slope_with_position;
  const float size = abs(crossing.position.x) + abs(crossing.position.y) + abs(with.xx) + abs(with.xy) + abs(with.yx) +
                     abs(with.yy) + sqrt(crossing.covariance.xx + crossing.covariance.yy);
  return size < kHuge && determinant(crossing.covariance) > kTiny && abs(start.t) < kLongest &&
         start.error > 1 / kHuge && start.error < kLongest;
}

FLES_INLINE TrackStart start_of(const TracksAtTarget& tracks, int row, std::int64_t zero_ns) {
  constexpr float kProtonMass = 0.93827F;
  constexpr float kHeavyAmongPositive = 0.3F;
  constexpr float kHeavyAmongNegative = 0.03F;
  const Track& fit = tracks.tracks[row];
  const TrackParameters<float>& parameters = tracks.parameters[row];
  const auto ns_per_cm = [&](float mass2) { return sqrt(1 + mass2 * square(parameters.inverse_p)) / kLightSpeed; };
  const float to_first = tracks.crossings[row].path;
  // The fit took it for a light particle. A proton would have left earlier, to be at the hits at the same time.
  const float to_middle = to_first + 0.5F * (fit.last.z - fit.first.z) * path_factor(parameters.slope);
  const float lead = to_middle * (ns_per_cm(square(kProtonMass)) - ns_per_cm(parameters.mass2));
  const float heavy = parameters.charge > 0 ? kHeavyAmongPositive : kHeavyAmongNegative;
  const auto whole = static_cast<double>(fit.first.time_ns - zero_ns);
  const float t_variance = fit.first.covariances[Symmetric<float, kParameters>::place(kT, kT)];
  const TrackStart start{whole + (fit.first.time_fraction - to_first * ns_per_cm(parameters.mass2) - heavy * lead),
                         sqrt(t_variance + heavy * (1 - heavy) * lead * lead)};
  return is_moderate(tracks.crossings[row], start) ? start : TrackStart{0, 0};
}

/// Its time counts from `zero`.
FLES_INLINE VertexTrack<float> vertex_track_of(const Crossing<float>& c, const TrackStart& start, const BeamSpot& spot,
                                               double zero) {
  // Within a track's time error, in units of one collision's tracks.
  constexpr float kStrayTracks = 0.2F;
  const Sym2<float> around_beam = c.covariance + Sym2<float>{spot.xy_variance, 0, spot.xy_variance};
  const Vec2<float> miss = c.position - spot.position;
  const float stray =
      kStrayTracks * secondary_density(dot(miss, inverse(around_beam) * miss)) / sqrt(determinant(around_beam));
  return {c.position,
          c.slope,
          c.covariance,
          c.slope_with_position,
          static_cast<float>(start.t - zero),
          1 / square(start.error),
          larger(stray, 1e-20F)};
}

}  // namespace fles
