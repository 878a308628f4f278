#pragma once

#include "reco/exec/stage.hpp"
#include "reco/math/columns.hpp"
#include "reco/math/dense.hpp"

// Tracks as a mixture of collisions. Each collision has a time and a vertex, and makes primaries, which come from that
// vertex, and secondaries, which share only its time. A few stray tracks belong to none. All errors have Student's
// tails, which stand for hard scatters and wrong hits and need nothing but arithmetic.
namespace fles {

/// A track at the target's plane.
template <class T>
struct VertexTrack {
  Vec2<T> position, slope;
  Sym2<T> covariance;
  Mat2<T> slope_with_position;
  T t, t_weight;
  T misfit;  ///< Its chi2 for a degree of freedom, with the tail cut off.
  T stray;   ///< Its density as a stray track. Like all densities here, it lacks the factor of its own time error.
};

struct Collision {
  Vec2<float> position;
  float dz;  ///< From the target's plane.
  float t;
  float tracks;
  /// Annealing: variances that are added to every track's residual at first, so that distant tracks count too.
  float blur_xy, blur_z;
  /// By how much the variances of its tracks exceed what their fits say, as where sensors or clocks are off.
  float spread_xy = 0, spread_t = 0;
  float charm_share = 0;  ///< Of its tracks, that come from decays so near that they could pass for primaries.
};

struct FittedCollision {
  Collision collision;
  Symmetric<float, 3> covariance;
  float t_variance;
  float chi2;
  float primaries;  ///< A sum of probabilities.
  float purity;     ///< The mean probability that one of its primaries does belong to it.
  float misfit;     ///< The mean of its tracks.
};

/// The density of secondaries around a vertex, times the root of the covariance's determinant. Their misses are about
/// flat in the logarithm, from charm to hyperons.
template <class T>
FLES_INLINE T secondary_density(const T& chi2) {
  constexpr float kShare = 0.25F;
  constexpr float kCore = 10;
  constexpr float kNorm = 31;  // pi * ln(largest chi2 / kCore)
  return (kShare / kNorm) * one_over(chi2 + kCore);
}

/// A track's residuals and densities under one collision.
template <class T>
struct Match {
  static constexpr float kPositionFreedom = 6;
  static constexpr float kTimeFreedom = 15;

  Vec2<T> miss;
  Sym2<T> weight;
  T delay, t_weight, chi2, time_chi2;
  T position_kernel, time_kernel;  ///< 1 / (1 + chi2 / freedom)
  T as_primary, as_charm, as_any;  ///< Densities, for all the collision's tracks together.

  FLES_INLINE Match(const VertexTrack<T>& track, const Collision& collision) {
    constexpr float kPrimaryPeak = 0.75F / 6.283F;
    miss = track.position + track.slope * T(collision.dz) - converted<T>(collision.position);
    const float added = collision.blur_xy + collision.spread_xy;
    const Sym2<T> covariance =
        track.covariance + outer(track.slope) * T(collision.blur_z) + Sym2<T>{added, 0.0F, added};
    const T inverse_determinant = one_over(determinant(covariance));
    weight = adjugate(covariance) * inverse_determinant;
    chi2 = dot(miss, weight * miss);
    delay = track.t - collision.t;
    const T kept_weight = one_over(1.0F + track.t_weight * collision.spread_t);
    t_weight = track.t_weight * kept_weight;
    time_chi2 = delay * delay * t_weight;
    position_kernel = kPositionFreedom * one_over(kPositionFreedom + chi2);
    time_kernel = kTimeFreedom * one_over(kTimeFreedom + time_chi2);
    // The floors keep the powers clear of denormal numbers, which are slow.
    const T common = square(square(square(larger<T>(time_kernel, 0.03F)))) *
                     quick_sqrt(inverse_determinant * kept_weight) * collision.tracks;
    as_primary = common * (kPrimaryPeak * square(square(larger<T>(position_kernel, 0.003F))));
    as_charm = 0.0F;
    if (collision.charm_share > 0) {
      as_primary = as_primary * (1 - collision.charm_share);
      as_charm = common * charm_density(track.slope) * collision.charm_share;
    }
    as_any = as_primary + as_charm + common * secondary_density(chi2);
  }

 private:
  /// Daughters seem to come from behind the vertex, and so would draw it along the beam if they counted as primaries.
  [[nodiscard]] FLES_INLINE T charm_density(const Vec2<T>& slope) const {
    constexpr float kCore = 4, kReach = 300;  // In chi2.
    constexpr float kNorm = 3.2F;
    constexpr float kTiny = 1e-12F;
    const Vec2<T> weighted_slope = weight * slope;
    const T behind = larger<T>(0.0F - dot(miss, weighted_slope), 0.0F);
    return square(behind) * (kReach / kNorm) /
           ((dot(slope, weighted_slope) + kTiny) * (chi2 + 1.0F) * (chi2 + kCore) * (chi2 + kReach));
  }
};

/// For each track: its density under the whole mixture, and the collision under which that is largest.
struct WeighTracks {
  ColumnsView<VertexTrack> tracks;
  const FittedCollision* collisions;
  int collision_count;
  float most_time_chi2;
  float* inverse_density;
  float* best;           ///< kNone if there is none near enough in time.
  float* primary_share;  ///< The probability that it is a primary of that one.

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    using T = typename L::Real;
    const VertexTrack<T> track = tracks.load<L>(pack.first);
    T density = track.stray;
    T most = 0.0F;
    T chosen = static_cast<float>(kNone);
    T as_primary = 0.0F;
    for (int k = 0; k < collision_count; ++k) {
      const Match<T> match(track, collisions[k].collision);
      const auto better = match.as_any > most && match.time_chi2 < most_time_chi2;
      density = density + match.as_any;
      most = select(better, match.as_any, most);
      chosen = select(better, T(static_cast<float>(k)), chosen);
      as_primary = select(better, match.as_primary, as_primary);
    }
    const T inverse = one_over(density);
    L::store(inverse_density + pack.first, inverse);
    L::store(best + pack.first, chosen);
    L::store(primary_share + pack.first, as_primary * inverse);
  }
};

/// Sums over a collision's tracks, each weighted by the probability that it belongs there.
template <class T>
struct alignas(kRecordAlignment<T>) TrackSums {
  // The normal equations for a move of (x, y, z).
  Sym2<T> weight;
  Vec2<T> weighted_slope;
  T z_weight;
  Vec2<T> weighted_miss;
  T z_pull;

  T chi2;
  T t_weight, weighted_delay;
  T primaries, tracks;
  T own_primaries;  ///< Each counts with the square of its probability, so those that it shares count little.
  // For each spread: twice the likelihood's gradient, and twice its curvature.
  T xy_excess, xy_information, t_excess, t_information;
  T misfit;
  T charm;
  Vec3<T> unused;
};

/// For each collision and each of kMostLanes slots: sums the tracks `slot`, `slot + kMostLanes`, ... The order of the
/// additions is thus the same for any number of lanes.
struct SumTracks {
  ColumnsView<VertexTrack> tracks;
  const FittedCollision* collisions;
  const float* inverse_density;  ///< Zero in the rows beyond the last track.
  TrackSums<float>* out;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    using T = typename L::Real;
    constexpr float kPositionGain = 1 + 2 / Match<T>::kPositionFreedom;
    constexpr float kTimeGain = 1 + 1 / Match<T>::kTimeFreedom;
    const Collision collision = collisions[pack.first / kMostLanes].collision;
    auto sums = converted<T>(TrackSums<float>{});
    for (int row = pack.first % kMostLanes; row < tracks.stride; row += kMostLanes) {
      const VertexTrack<T> track = tracks.load<L>(row);
      const Match<T> match(track, collision);
      const T primary = match.as_primary * L::load(inverse_density + row);
      const T belongs = match.as_any * L::load(inverse_density + row);
      // The slope that the track has if it does come from the vertex. The measured one errs together with the miss,
      // which would draw the vertex along z.
      const Vec2<T> pull = match.weight * match.miss;
      const Vec2<T> slope = track.slope - track.slope_with_position * pull;
      const T robust_weight = primary * match.position_kernel * kPositionGain;
      const Vec2<T> weighted_slope = match.weight * slope * robust_weight;
      const T t_weight = belongs * match.time_kernel * kTimeGain * match.t_weight;
      const Sym2<T>& w = match.weight;
      sums = {.weight = sums.weight + match.weight * robust_weight,
              .weighted_slope = sums.weighted_slope + weighted_slope,
              .z_weight = sums.z_weight + dot(slope, weighted_slope),
              .weighted_miss = sums.weighted_miss + pull * robust_weight,
              .z_pull = sums.z_pull - dot(match.miss, weighted_slope),
              .chi2 = sums.chi2 + primary * match.chi2,
              .t_weight = sums.t_weight + t_weight,
              .weighted_delay = sums.weighted_delay + t_weight * match.delay,
              .primaries = sums.primaries + primary,
              .tracks = sums.tracks + belongs,
              .own_primaries = sums.own_primaries + primary * belongs,
              .xy_excess = sums.xy_excess + robust_weight * dot(pull, pull) - primary * (w.xx + w.yy),
              .xy_information = sums.xy_information + primary * (w.xx * w.xx + 2.0F * w.xy * w.xy + w.yy * w.yy),
              .t_excess = sums.t_excess + t_weight * match.time_chi2 - belongs * match.t_weight,
              .t_information = sums.t_information + belongs * square(match.t_weight),
              .misfit = sums.misfit + belongs * track.misfit,
              .charm = sums.charm + match.as_charm * L::load(inverse_density + row),
              .unused = sums.unused};
    }
    store_records<L>(sums, pack, out);
  }
};

}  // namespace fles
