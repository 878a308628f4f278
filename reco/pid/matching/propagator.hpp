#pragma once

#include "reco/pid/matching/route.hpp"
#include "reco/tracking/kalman/filter.hpp"

// A track on its way along the route, one a lane.
namespace fles::downstream {

/// The state on arrival at a waypoint, before its hits and its material.
template <class T>
struct alignas(kRecordAlignment<T>) PropagatedState {
  Filter<T> filter;  ///< Its time is that of a particle at the speed of light.
  T waypoint;
  T length;     ///< From the target's plane.
  T lag;        ///< How much later the slowest particle arrives.
  T least_qp2;  ///< Stands in for a smaller (q/p)^2 in scattering and speed.
  T reserve;    ///< The energy that it may have beyond the estimate; GeV. Negative: it is lost.
  T unused;

  [[nodiscard]] FLES_INLINE T qp2() const { return larger<T>(square(filter.qp), least_qp2); }

  /// Makes the best q/p the one at which the motion is linearised.
  FLES_INLINE void recentre() {
    filter.position = filter.best_position();
    filter.slope = filter.best_slope();
    filter.qp = clamped<T>(filter.best_qp(), -kMaxQp, kMaxQp);
    filter.qp_shift = 0.0F;
  }

  /// Takes in a hit at `z`, which is near the filter's.
  template <class Mask>
  FLES_INLINE void add(const Vec2<T>& position, const T& z, const Sym2<T>& covariance, const Mask& present) {
    const Vec2<T> before = filter.position;
    const Heading<T> heading = heading_of(filter.slope);
    add_position(filter, position + heading.slope * (filter.z - z), covariance, present);
    recentre();
    length = length + dot(heading.slope, filter.position - before) / heading.path;
  }

  /// For a particle that is slower than was assumed, was scattered hard, or has radiated.
  FLES_INLINE void widen(float factor, float radiation) {
    least_qp2 = qp2() * square(factor);
    filter.position_covariance = filter.position_covariance * T(square(factor));
    filter.slope_covariance = filter.slope_covariance * T(square(factor));
    filter.qp_shift = filter.qp * radiation;
    filter.qp_weight = 1.0F / (square(factor) / filter.qp_weight + square(filter.qp_shift));
    recentre();
  }

  /// Adds a way that it has come.
  FLES_INLINE void lengthen(const T& path, float heaviest_mass) {
    constexpr float kLargestInverseBeta = 5;  // The halo holds no slower particle.
    const T inverse_beta = smaller<T>(sqrt(1.0F + square(heaviest_mass) * qp2()), kLargestInverseBeta);
    length = length + path;
    lag = lag + path * (inverse_beta - 1.0F) * (1 / kLightSpeed);
  }
};

/// Below this q/p (1/GeV), a track counts as straight.
inline constexpr float kLeastQp = 1e-3F;

template <class T>
FLES_INLINE T momentum_of(const T& qp) {
  return 1.0F / larger<T>(abs(qp), kLeastQp);
}

/// The mean loss by Bethe's formula, with a smooth density effect, along z.
template <class T>
FLES_INLINE T energy_loss(const AbsorberSlice& slice, const T& momentum, const T& energy, float mass) {
  constexpr float kElectronMass = 0.000511F;
  const T beta_gamma2 = square(momentum * (1 / mass));
  const T recoil = 1.0F + energy * (2 * kElectronMass / square(mass));
  const T logarithm =
      slice.log_at_rest + rough_log(beta_gamma2 / sqrt((1.0F + slice.polarisation * beta_gamma2) * recoil));
  return slice.loss_factor * larger<T>(logarithm * square(energy / momentum) - 1.0F, 1.0F);
}

/// Takes the energy that `depth` times a slice costs. Returns the (q/p)^2 to scatter with.
template <class T>
FLES_INLINE T slow_down(PropagatedState<T>& track_state, const AbsorberSlice& slice, const T& depth, float mass) {
  constexpr float kLeastKinetic = 0.05F;  // GeV. It is held here while its reserve lasts.
  constexpr float kStraggling = 0.1F;     // The share of the mean loss that a lucky particle keeps.
  Filter<T>& f = track_state.filter;
  const T before = momentum_of(f.qp);
  const T energy = sqrt(square(before) + square(mass));
  const T loss = energy_loss(slice, before, energy, mass) * depth;
  const T left = larger<T>(energy - loss, smaller<T>(energy, mass + kLeastKinetic));
  track_state.reserve = track_state.reserve + kStraggling * loss - (left - (energy - loss));

  const T kept = sqrt((left - mass) * (left + mass)) / before;
  const T old_per_new = square(kept) * kept * energy / left;
  const T qp2 = larger<T>(square(f.qp) / kept, track_state.least_qp2);
  f.qp = f.qp / kept;
  f.qp_weight = f.qp_weight * square(old_per_new);
  f.position_per_qp = f.position_per_qp * old_per_new;
  f.slope_per_qp = f.slope_per_qp * old_per_new;
  return qp2;
}

/// Moves track states from waypoint to waypoint.
template <class L>
class Propagator {
 public:
  using Real = typename L::Real;
  using Mask = typename L::Mask;

  FLES_INLINE Propagator(const RouteView& route, PropagatedState<Real>& track_state)
      : route_(route), state_(track_state), loss_(momentum_loss(track_state.filter.qp, route.mass)) {}

  /// No lane is before the waypoint `first`. Those that range out or turn back get a negative reserve.
  FLES_INLINE void go(int first, int last, float heaviest_mass) {
    constexpr float kSteepest = 3;
    Mask alive = state_.reserve >= 0.0F;
    Real path = 0.0F;
    for (int from = first; from < last && any(alive); ++from) {
      const Mask moves = state_.waypoint <= static_cast<float>(from);
      const bool some_wait = !all(moves);
      PropagatedState<Real> old;
      if (some_wait) old = state_;
      path = path + select(moves, step(route_.waypoints[from], route_.waypoints[from + 1]), Real(0.0F));
      if (some_wait) assign_where(!moves, state_, old);
      const Vec2<Real>& slope = state_.filter.slope;
      alive = alive && (!moves || (state_.reserve >= 0.0F && dot(slope, slope) < square(kSteepest)));
    }
    state_.waypoint = static_cast<float>(last);
    state_.reserve = select(alive, state_.reserve, Real(-1.0F));
    state_.lengthen(path, heaviest_mass);
  }

 private:
  /// Returns the length of the way.
  FLES_INLINE Real step(const Waypoint& from, const Waypoint& to) {
    constexpr float kShortest = 1e-3F;
    Filter<Real>& f = state_.filter;
    const Heading<Real> heading = heading_of(f.slope);
    Real qp2 = state_.qp2();
    Real scattering = from.scattering;
    if (from.absorber.loss_factor > 0) {
      const Vec2<Real> off_axis = f.position - Vec2<Real>{route_.tables.target.x, route_.tables.target.y};
      const Mask inside = dot(off_axis, off_axis) >= square(from.absorber.hole_radius);
      qp2 = slow_down<Real>(state_, from.absorber, select(inside, heading.path, Real(0.0F)), route_.mass);
      scattering = select(inside, scattering, Real(0.0F));
    }
    const Particle<Real> particle{scattering_scale(qp2, route_.mass), loss_, 1 / kLightSpeed, 0.0F, 0.0F};
    cross_material<Real>(f, heading, scattering, from.radiation_lengths, particle, 0.0F);

    const Real dz = larger<Real>(to.z() - f.z, kShortest);
    const Step<Real> way = from.bends ? curved(from, to, dz) : straight(heading, dz);
    propagate<Real>(f, way, to.z(), particle);
    return way.path;
  }

  [[nodiscard]] FLES_INLINE Step<Real> curved(const Waypoint& from, const Waypoint& to, const Real& dz) const {
    const Filter<Real>& f = state_.filter;
    const auto field = [&](const FieldPlane<float>& plane, const Vec2<Real>& point) {
      return field_at<L>(route_.tables, converted<Real>(plane), point);
    };
    const Vec3<Real> start = field(from.field, f.position);
    const Vec2<Real> half_way = f.slope * (0.5F * dz);
    const Vec2<Real> sag = Vec2<Real>{0.0F - start.y, start.x} * (0.125F * kCurvaturePerTesla * f.qp * dz * dz);
    const Vec2<Real> middle = f.position + half_way + sag;
    return step_through<Real>(
        {start, field(from.field_behind, middle), field(to.field, middle + half_way + sag * Real(3.0F))}, f.slope, f.qp,
        dz);
  }

  [[nodiscard]] FLES_INLINE static Step<Real> straight(const Heading<Real>& heading, const Real& dz) {
    const Vec2<Real> none{0.0F, 0.0F};
    return {dz, heading.slope * dz, none, none, none, {1.0F, 0.0F, 0.0F, 1.0F}, heading.path * dz, heading};
  }

  const RouteView& route_;
  PropagatedState<Real>& state_;
  Real loss_;  ///< In thin layers; see momentum_loss().
};

}  // namespace fles::downstream
