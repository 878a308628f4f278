#pragma once

#include <cmath>

#include "reco/vertexing/mixture.hpp"

// One collision of the mixture: its maximisation step, and what it costs the likelihood.
namespace fles {

/// Where collisions are expected, as seen from the target's plane.
struct BeamSpot {
  Vec2<float> position;
  float xy_variance, z_variance;
};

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
  narrowing.multiply(square(double{spot.xy_variance}) / determinant(converted<double>(corner(fitted.covariance))));
  narrowing.multiply(spot.z_variance / fitted.covariance(2, 2));
  const double chi2 = dot(off, off) / spot.xy_variance + square(collision.dz) / spot.z_variance;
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

/// Solves for the vertex and the time, and anneals. A blur well below `least_variance` changes nothing, and is dropped.
/// Returns whether the collision has yet to converge.
FLES_INLINE bool update_vertex(FittedCollision& fitted, const TrackSums<double>& sums, const BeamSpot& spot,
                               float least_variance) {
  constexpr double kNothing = 1e-12;
  Collision& collision = fitted.collision;

  // The beam spot joins the normal equations, from which x and y are eliminated first.
  const double xy_prior = 1.0 / spot.xy_variance;
  const double z_prior = 1.0 / spot.z_variance;
  const Sym2<double> across = inverse(sums.weight + Sym2<double>{xy_prior, 0, xy_prior});
  const Vec2<double> pull = sums.weighted_miss + converted<double>(spot.position - collision.position) * xy_prior;
  const Vec2<double> slope = across * sums.weighted_slope;
  const double z_variance = 1 / (larger(0.0, sums.z_weight - dot(slope, sums.weighted_slope)) + z_prior);
  const double dz = (sums.z_pull - collision.dz * z_prior + dot(slope, pull)) * z_variance;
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

  // It has converged when the blur is gone, and a round moves it by a small part of its errors.
  constexpr double kConvergedChi2 = 0.1;
  constexpr double kConvergedTracks = 0.1;
  constexpr float kAnnealing = 0.2F;
  constexpr float kTypicalSlope2 = 0.05F;
  const double moved = dot(shift, pull) + dz * dz / z_variance + delay * delay / t_variance;
  const bool moving = collision.blur_xy + collision.blur_z > 0 || moved > kConvergedChi2 ||
                      abs(sums.tracks - collision.tracks) > kConvergedTracks * sums.tracks;
  const float annealing =
      collision.blur_xy + kTypicalSlope2 * collision.blur_z > 0.5F * least_variance ? kAnnealing : 0.0F;
  collision = {collision.position + converted<float>(shift + slope * dz),
               collision.dz + static_cast<float>(dz),
               collision.t + static_cast<float>(delay),
               static_cast<float>(sums.tracks),
               collision.blur_xy * annealing,
               collision.blur_z * annealing};
  return moving;
}

}  // namespace fles
