#pragma once

#include "reco/math/columns.hpp"
#include "reco/math/dense.hpp"
#include "reco/pid/matching/propagator.hpp"
#include "reco/tracking/kalman/factoring.hpp"
#include "reco/tracking/kalman/fitted.hpp"

namespace fles::downstream {

/// What following needs of a Track.
template <class T>
struct alignas(kRecordAlignment<T>) Departure {
  FittedState<T> last;  ///< Its time counts from the window's origin.
  T waypoint;
  T least_qp2;
  Vec2<T> first_position, first_slope;
  T first_z, first_qp;
  FieldPlane<T> first_field;
};

/// For each track: its state at the last hit. It is lost at once if the covariance is not positive definite.
struct StartStates {
  static constexpr bool kInLanes = true;
  RouteView route;
  float heaviest_mass;
  const Departure<float>* departures;
  PropagatedState<float>* track_states;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    using T = typename L::Real;
    constexpr float kRounding = 1.001F;  // Keeps the factors positive where one error dwarfs the others.
    constexpr float kReserveSigmas = 3;
    constexpr float kLargestReserve = 0.3F;  // Of the momentum.
    const Departure<T> track = L::gather(departures, L::items(pack));
    const FittedState<T>& last = track.last;
    const auto covariance = [&](Parameter a, Parameter b) -> T {
      // The mass is unknown, and with it what q/p does to the time.
      if ((a == kT) != (b == kT)) return 0.0F;
      const T& cell = last.covariances[Symmetric<T, kParameters>::place(a, b)];
      return a == b ? cell * kRounding : cell;
    };
    const Filter<T> filter = factored<T>(last, last.t, covariance);
    const T momentum = momentum_of(last.qp);
    const T reserve = momentum * smaller<T>(kReserveSigmas * momentum * sqrt(covariance(kQp, kQp)), kLargestReserve);
    PropagatedState<T> track_state{filter, track.waypoint,  0.0F,
                                   0.0F,   track.least_qp2, select(is_positive_definite(filter), reserve, T(-1.0F)),
                                   0.0F};
    track_state.recentre();
    track_state.lengthen(way_from_target<L>(track) + way_in_tracker(track), heaviest_mass);
    store_records<L>(track_state, pack, track_states);
  }

 private:
  template <class L, class T>
  [[nodiscard]] FLES_INLINE T way_from_target(const Departure<T>& track) const {
    const Vec3<T> field = field_at<L>(route.tables, track.first_field, track.first_position);
    const T qp = clamped<T>(track.first_qp, -kMaxQp, kMaxQp);
    const Step<T> back =
        step_through<T>({field, field, field}, track.first_slope, qp, route.tables.target.z - track.first_z);
    return arc(back.position_change, back.dz, track.first_slope, track.first_slope + back.slope_change);
  }

  template <class T>
  [[nodiscard]] FLES_INLINE static T way_in_tracker(const Departure<T>& track) {
    const FittedState<T>& last = track.last;
    return arc(Vec2<T>{last.x, last.y} - track.first_position, last.z - track.first_z, track.first_slope,
               Vec2<T>{last.tx, last.ty});
  }

  /// The length of a circle's arc, from its chord and the slopes at its ends.
  template <class T>
  [[nodiscard]] FLES_INLINE static T arc(const Vec2<T>& across, const T& dz, const Vec2<T>& from, const Vec2<T>& to) {
    const Heading<T> a = heading_of(from);
    const Heading<T> b = heading_of(to);
    const T turn2 = 2.0F - 2.0F * (1.0F + dot(a.slope, b.slope)) / (a.path * b.path);
    return sqrt(dot(across, across) + dz * dz) * (1.0F + turn2 * (1.0F / 24 + turn2 * (3.0F / 640)));
  }
};

}  // namespace fles::downstream
