#pragma once

#include "reco/data/units.hpp"
#include "reco/kfparticle/at_target.hpp"
#include "reco/vertexing/vertex_update.hpp"

// A track as event building sees it: when and where it left the target.
namespace fles {

struct TrackStart {
  double t;           ///< From the time of its window's first track; ns.
  float error;        ///< Zero for a track that gets no event.
  float clock_error;  ///< The part of it that is not due to its unknown mass.
  float chi2_ndf;

  /// The factor on its variances, where its hits disagree with their errors.
  [[nodiscard]] FLES_INLINE static float widening(float chi2_ndf) {
    constexpr float kUsualChi2 = 1.3F;
    constexpr float kMostWidening = 10;
    return clamped(chi2_ndf / kUsualChi2, 1.0F, kMostWidening);
  }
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
  constexpr float kMassDoubt = 0.02F;
  constexpr float kHeavyAmongPositive = 0.5F;
  constexpr float kHeavyAmongNegative = 0.03F;
  const Track& fit = tracks.tracks[row];
  const TrackParameters<float>& parameters = tracks.parameters[row];
  const auto ns_per_cm = [&](float mass2) { return sqrt(1 + mass2 * square(parameters.inverse_p)) / kLightSpeed; };
  const float to_first = tracks.crossings[row].path;
  // The fit may have taken it for a light particle. A proton would have left earlier, to be at the hits at the same
  // time.
  const float to_middle = to_first + 0.5F * (fit.last.z - fit.first.z) * path_factor(parameters.slope);
  const float lead = to_middle * (ns_per_cm(square(kProtonMass)) - ns_per_cm(parameters.mass2));
  const bool may_be_heavier = lead > 0 && (fit.species == 0 || (fit.species & kProton) != 0);
  const float heavy = may_be_heavier && parameters.charge >= 0 ? kHeavyAmongPositive
                      : may_be_heavier                         ? kHeavyAmongNegative
                                                               : 0;
  const float chi2_ndf = fit.chi2 / static_cast<float>(larger(fit.ndf, 1));
  const auto whole = static_cast<double>(fit.first.time_ns - zero_ns);
  const float t_variance = fit.first.covariances[Symmetric<float, kParameters>::place(kT, kT)];
  const TrackStart start{
      whole + (fit.first.time_fraction - to_first * ns_per_cm(parameters.mass2) - heavy * lead),
      sqrt(t_variance * TrackStart::widening(chi2_ndf) + (heavy * (1 - heavy) + kMassDoubt) * lead * lead),
      sqrt(t_variance), chi2_ndf};
  return is_moderate(tracks.crossings[row], start) ? start : TrackStart{0, 0, 0, 1};
}

/// Its time counts from `zero`.
FLES_INLINE VertexTrack<float> vertex_track_of(const Crossing<float>& c, const TrackStart& start, const BeamSpot& spot,
                                               double zero) {
  // Within a track's time error, in units of one collision's tracks.
  constexpr float kStrayTracks = 0.2F;
  constexpr float kMostMisfit = 3;
  const float widening = TrackStart::widening(start.chi2_ndf);
  const Sym2<float> around_beam = c.covariance + Sym2<float>{spot.xy_variance, 0, spot.xy_variance};
  const Vec2<float> miss = c.position - spot.position;
  const float stray =
      kStrayTracks * secondary_density(dot(miss, inverse(around_beam) * miss)) / sqrt(determinant(around_beam));
  return {c.position,
          c.slope,
          c.covariance * widening,
          c.slope_with_position * widening,
          static_cast<float>(start.t - zero),
          1 / square(start.error),
          smaller(start.chi2_ndf, kMostMisfit),
          larger(stray, 1e-20F)};
}

}  // namespace fles
