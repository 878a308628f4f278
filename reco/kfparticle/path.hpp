#pragma once

#include "reco/kfparticle/track_parameters.hpp"

// A cubic approximation of a particle's trajectory, for a cheap distance of closest approach. `s` is the distance from
// the target along z.
namespace fles {

template <class T>
struct Cubic {
  Vec2<T> c0, c1, c2, c3;

  [[nodiscard]] FLES_INLINE Vec2<T> at(const T& s) const { return c0 + (c1 + (c2 + c3 * s) * s) * s; }
  [[nodiscard]] FLES_INLINE Vec2<T> slope_at(const T& s) const { return c1 + (c2 + c2 + c3 * (3.0F * s)) * s; }
  friend FLES_INLINE Cubic operator-(const Cubic& a, const Cubic& b) {
    return {a.c0 - b.c0, a.c1 - b.c1, a.c2 - b.c2, a.c3 - b.c3};
  }
};

template <class T>
struct alignas(kRecordAlignment<T>) Path {
  Cubic<T> line;
  /// The standard deviations in x and y. They are convex in s, so a straight line between the ends errs on the safe
  /// side.
  Vec2<T> error, error_per_s;
  T end;  ///< The largest s at which it can have been made.
  T p, energy;
  T unused;

  [[nodiscard]] FLES_INLINE Vec2<T> error_at(const T& s) const { return error + error_per_s * s; }
  [[nodiscard]] FLES_INLINE Vec3<T> momentum_at(const T& s) const {
    const Vec2<T> slope = line.slope_at(s);
    return Vec3<T>{slope.x, slope.y, 1.0F} * (p / path_factor(slope));
  }
};

/// From the parameters where they are known best, and the same at the target.
template <class L, class T = typename L::Real>
FLES_INLINE Path<T> path_of(const VolumeView& volume, const TrackParameters<T>& known,
                            const TrackParameters<T>& at_target) {
  constexpr float kLeastSpan = 0.005F;  // Of the tracker's length. A shorter span cannot show a third derivative.
  constexpr float kSteep = 2;
  const T span = known.z - at_target.z;
  const auto is_long = abs(span) > kLeastSpan * volume.length;
  const T per_span = select(is_long, 1.0F / span, T(0.0F));
  const Vec2<T> chord = (known.position - at_target.position) * per_span;
  Cubic<T> line{at_target.position, at_target.slope,
                (chord * T(3.0F) - at_target.slope - at_target.slope - known.slope) * per_span,
                (at_target.slope + known.slope - chord - chord) * (per_span * per_span)};

  // One that curls up on its way back was not made near the target. A parabola serves for its last stretch.
  const Vec2<T> half_bend = bend(heading_of(known.slope), volume.field_at<L>(known.position, known.z)) *
                            (0.5F * known.charge * known.inverse_p);
  const Vec2<T> slope = known.slope - half_bend * (span + span);
  assign_where(!(is_long && abs(at_target.slope.x) < kSteep && abs(at_target.slope.y) < kSteep), line,
               {known.position - (slope + half_bend * span) * span, slope, half_bend, {0.0F, 0.0F}});

  const auto errors = [](const TrackParameters<T>& f) {
    return Vec2<T>{sqrt(f.covariance(kX, kX)), sqrt(f.covariance(kY, kY))};
  };
  const T p = 1.0F / known.inverse_p;
  return {.line = line,
          .error = errors(at_target),
          .error_per_s = (errors(known) - errors(at_target)) * per_span,
          .end = larger<T>(span, 0.0F) + volume.station_reach,
          .p = p,
          .energy = sqrt(p * p + known.mass2),
          .unused = 0.0F};
}

/// Where two paths come closest.
template <class T>
struct Approach {
  T s, s_weight;
  T chi2;
};

/// One Gauss-Newton step from `start`, which stays within [low, high].
template <class T>
FLES_INLINE Approach<T> approach_from(const Approach<T>& start, const Path<T>& a, const Path<T>& b,
                                      const Cubic<T>& between, const T& low, const T& high) {
  const Vec2<T> miss = between.at(start.s);
  const Vec2<T> slope = between.slope_at(start.s);
  const Vec2<T> error_a = a.error_at(start.s);
  const Vec2<T> error_b = b.error_at(start.s);
  const Vec2<T> variance{square(error_a.x) + square(error_b.x), square(error_a.y) + square(error_b.y)};
  const Vec2<T> weight = Vec2<T>{variance.y, variance.x} * (1.0F / (variance.x * variance.y));
  const Vec2<T> pull{weight.x * slope.x, weight.y * slope.y};
  const T s_weight = start.s_weight + dot(pull, slope);
  const T s = clamped<T>(start.s - dot(pull, miss) / s_weight, low, high);
  const T step = s - start.s;
  const Vec2<T> left = miss + slope * step;
  return {s, s_weight,
          start.chi2 + start.s_weight * step * step + weight.x * square(left.x) + weight.y * square(left.y)};
}

/// The field bends in x, where two paths may cross twice. This starts from both crossings, and takes the better.
template <class T>
FLES_INLINE Approach<T> closest_approach(const VolumeView& volume, const Path<T>& a, const Path<T>& b) {
  const Cubic<T> between = a.line - b.line;
  const T low = -volume.station_reach;
  const T high = smaller(a.end, b.end);
  // The parabola in x that follows the cubic best up to `high`.
  const T cubic = between.c3.x * high;
  const T c2 = between.c2.x + 1.5F * cubic;
  const T c1 = between.c1.x - 0.5625F * cubic * high;
  const T c0 = between.c0.x + 0.03125F * cubic * high * high;
  const T discriminant = c1 * c1 - 4.0F * c2 * c0;
  const T root = sqrt(larger<T>(discriminant, 0.0F));
  const T q = -0.5F * (c1 + select(c1 < 0.0F, 0.0F - root, root));
  const T far = q / c2;
  const T near = select(discriminant > 0.0F, c0 / q, far);

  // The faint weight keeps a step finite where the paths are parallel.
  const T faint = 1 / square(volume.length);
  Approach<T> best = approach_from<T>({clamped(near, low, high), faint, 0.0F}, a, b, between, low, high);
  const Approach<T> other = approach_from<T>({clamped(far, low, high), faint, 0.0F}, a, b, between, low, high);
  assign_where(other.chi2 < best.chi2, best, other);
  return best;
}

/// For paths that touch and do not cross: near where their slopes in x agree.
template <class T>
FLES_INLINE Approach<T> touching_approach(const VolumeView& volume, const Path<T>& a, const Path<T>& b) {
  constexpr float kLeeway = 0.01F;  // Of the tracker's length.
  const Cubic<T> between = a.line - b.line;
  const T low = -volume.station_reach;
  const T high = smaller(a.end, b.end);
  T s = high;
  for (int round = 0; round < 2; ++round) {
    s = clamped<T>(s - between.slope_at(s).x / (2.0F * between.c2.x + 6.0F * between.c3.x * s), low, high);
  }
  return approach_from<T>({s, 1 / square(kLeeway * volume.length), 0.0F}, a, b, between, low, high);
}

}  // namespace fles
