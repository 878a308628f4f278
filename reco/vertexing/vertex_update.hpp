#pragma once

#include <cmath>

#include "reco/vertexing/mixture.hpp"

// One collision of the mixture: its maximisation step, and what it costs the likelihood.
namespace fles {

/// Where collisions are expected, as seen from the target's plane.
struct BeamSpot {
  Vec2<float> position;
  float xy_variance, z_variance;
  float dz = 0;
  bool resolves_charm = false;  ///< Whether pixels make tracks precise enough for that.
};

/// Of a spot that constrains nothing; cm^2.
inline constexpr float kLooseVariance = 4;
/// A vertex that is further from the spot contradicts it.
inline constexpr float kOffSpotChi2 = 20;
/// A vertex of no more tracks may be a decay.
inline constexpr int kMostProngs = 4;

/// The logarithm of a product with very many factors. It uses nothing that C libraries round differently.
class LogProduct {
 public:
  FLES_INLINE void multiply(double factor) {
    constexpr double kSafe = 1e100;
    product_ *= factor;
    if (product_ > kSafe || product_ < 1 / kSafe) normalise();
  }
  [[nodiscard]] FLES_INLINE double value() {
    constexpr double kLog2 = 0.6931471805599453;
    normalise();
    return exponent_ * kLog2 + rough_log(product_);
  }

 private:
  FLES_INLINE void normalise() {
    int exponent = 0;
    product_ = std::frexp(product_, &exponent);
    exponent_ += exponent;
  }

  double product_ = 1;
  int exponent_ = 0;
};

/// What a collision takes off the logarithm of the likelihood: the tracks that it is expected to have, and the
/// probability that a vertex lies just there in the beam spot.
FLES_INLINE double likelihood_cost(const FittedCollision& fitted, const BeamSpot& spot) {
  const Collision& collision = fitted.collision;
  const Vec2<float> off = collision.position - spot.position;
  LogProduct narrowing;
  narrowing.multiply(
      larger(square(double{spot.xy_variance}) / determinant(converted<double>(corner(fitted.covariance))), 1.0));
  narrowing.multiply(larger(spot.z_variance / fitted.covariance(2, 2), 1.0F));
  const double chi2 =
      smaller(dot(off, off) / spot.xy_variance + square(collision.dz - spot.dz) / spot.z_variance, 2 * kOffSpotChi2);
  return collision.tracks + 0.5 * (narrowing.value() + chi2);
}

/// Of the kMostLanes slots of SumTracks.
FLES_INLINE TrackSums<double> total_of(const TrackSums<float>* slots) {
  std::array<float, kFields<TrackSums>> total{};
  for (int slot = 0; slot < kMostLanes; ++slot) {
    const auto fields = fields_of(slots[slot]);
    for (int i = 0; i < kFields<TrackSums>; ++i) total[i] += fields[i];
  }
  return converted<double>(same_bytes<TrackSums<float>>(total));
}

/// Whether its tracks fit their own hits so badly that sensors or clocks must be off.
FLES_INLINE bool is_uncalibrated(const FittedCollision& fitted) {
  constexpr float kUsualMisfit = 1.2F;
  constexpr float kOfOneTrack = 1;
  return fitted.misfit > kUsualMisfit + kOfOneTrack / sqrt(fitted.collision.tracks);
}

/// One scoring step from the variance `now`, to the least that the tracks allow.
FLES_INLINE float next_spread(float now, double excess, double information) {
  constexpr double kSigmas = 1;
  constexpr double kNothing = 1e-12;
  return static_cast<float>(larger(now + (excess - kSigmas * sqrt(2 * information)) / (information + kNothing), 0.0));
}

/// Whether the tracks alone, which put the vertex `dz` behind the spot with that weight, show that it is not there.
FLES_INLINE bool contradicts_target(const BeamSpot& spot, double dz, double weight, double primaries) {
  constexpr double kBeyondCharm = 0.5;  // cm
  const double least = dz < 0 || dz > kBeyondCharm ? 3 : kMostProngs + 1;
  return primaries > least - 0.5 && dz * dz * weight > kOffSpotChi2 * (1 + spot.z_variance * weight);
}

/// Solves for the vertex and the time, and anneals. A blur well below `least_variance` changes nothing, and is dropped.
/// Returns whether the collision has yet to converge.
FLES_INLINE bool update_vertex(FittedCollision& fitted, const TrackSums<double>& sums, const BeamSpot& spot,
                               float least_variance) {
  constexpr double kNothing = 1e-12;
  Collision& collision = fitted.collision;

  // The beam spot joins the normal equations, from which x and y are eliminated first.
  const Vec2<float> off = collision.position - spot.position;
  const bool is_searching = collision.blur_z > spot.z_variance;
  const bool is_off_beam = dot(off, off) > kOffSpotChi2 * spot.xy_variance && (is_searching || sums.primaries > 2.5);
  const double xy_prior = 1.0 / (spot.xy_variance + (is_off_beam ? kLooseVariance + dot(off, off) : 0));
  const Sym2<double> across = inverse(sums.weight + Sym2<double>{xy_prior, 0, xy_prior});
  const Vec2<double> pull = sums.weighted_miss + converted<double>(spot.position - collision.position) * xy_prior;
  const Vec2<double> slope = across * sums.weighted_slope;
  const double z_weight = larger(kNothing, sums.z_weight - dot(slope, sums.weighted_slope));
  const double z_pull = sums.z_pull + dot(slope, pull);
  const double behind = collision.dz - spot.dz;
  const bool is_off_target =
      is_searching || contradicts_target(spot, behind + z_pull / z_weight, z_weight, sums.primaries);
  const double z_prior = 1.0 / (spot.z_variance + (is_off_target ? kLooseVariance : 0));
  const double z_variance = 1 / (z_weight + z_prior);
  const double dz = (z_pull - behind * z_prior) * z_variance;
  const Vec2<double> shift = across * pull;
  const double t_variance = 1 / (sums.t_weight + kNothing);
  const double delay = sums.weighted_delay * t_variance;

  const Sym2<float> xy = converted<float>(across + outer(slope) * z_variance);
  const Vec2<float> with_z = converted<float>(slope * z_variance);
  fitted.covariance = {{xy.xx, xy.xy, xy.yy, with_z.x, with_z.y, static_cast<float>(z_variance)}};
  fitted.t_variance = static_cast<float>(t_variance);
  fitted.chi2 = static_cast<float>(sums.chi2);
  fitted.primaries = static_cast<float>(sums.primaries);
  fitted.purity = static_cast<float>(sums.own_primaries / (sums.primaries + kNothing));
  fitted.misfit = static_cast<float>(sums.misfit / (sums.tracks + kNothing));

  // It has converged when the blur is gone, and a round moves it by a small part of its errors.
  constexpr double kConvergedChi2 = 0.1;
  constexpr double kConvergedTracks = 0.1;
  constexpr float kAnnealing = 0.2F;
  constexpr float kFasterInZ = 0.5F;
  constexpr float kTypicalSlope2 = 0.05F;
  const double moved = dot(shift, pull) + dz * dz / z_variance + delay * delay / t_variance;
  // With sound tracks, a wide collision is two.
  const bool may_spread = is_uncalibrated(fitted);
  const float spread_xy =
      !may_spread ? 0 : next_spread(collision.blur_xy + collision.spread_xy, sums.xy_excess, sums.xy_information);
  const float spread_t = !may_spread ? 0 : next_spread(collision.spread_t, sums.t_excess, sums.t_information);
  // Some tracks of any collision look like daughters.
  constexpr double kChanceCharm = 0.5, kChanceShare = 0.01, kMostCharm = 0.7, kConvergedCharm = 0.02;
  const float charm_share =
      collision.blur_xy + collision.blur_z > 0
          ? collision.charm_share
          : static_cast<float>(
                clamped((sums.charm - kChanceCharm) / (sums.charm + sums.primaries + kNothing) - kChanceShare, 0.0,
                        kMostCharm));
  const bool moving = collision.blur_xy + collision.blur_z > 0 ||
                      square<double>(spread_xy - collision.spread_xy) * sums.xy_information > 1 ||
                      square<double>(spread_t - collision.spread_t) * sums.t_information > 1 ||
                      abs(charm_share - collision.charm_share) > kConvergedCharm || moved > kConvergedChi2 ||
                      abs(sums.tracks - collision.tracks) > kConvergedTracks * sums.tracks;
  const float annealing =
      collision.blur_xy + kTypicalSlope2 * collision.blur_z > 0.5F * least_variance ? kAnnealing : 0.0F;
  collision = {collision.position + converted<float>(shift + slope * dz),
               collision.dz + static_cast<float>(dz),
               collision.t + static_cast<float>(delay),
               static_cast<float>(sums.tracks),
               collision.blur_xy * annealing,
               collision.blur_z * annealing * kFasterInZ,
               spread_xy,
               spread_t,
               charm_share};
  return moving;
}

}  // namespace fles
