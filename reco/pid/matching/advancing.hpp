#pragma once

#include "reco/math/columns.hpp"
#include "reco/pid/matching/hit_grid.hpp"
#include "reco/pid/matching/propagator.hpp"

namespace fles::downstream {

/// The columns of Hits, from a window's first row on.
struct WindowHits {
  const float *x, *y, *z, *dx, *dy, *dxy, *dt;

  template <class L>
  [[nodiscard]] FLES_INLINE Sym2<typename L::Real> covariance(const typename L::Index& row) const {
    return {square(L::gather(dx, row)), L::gather(dxy, row), square(L::gather(dy, row))};
  }
};

/// What a branch predicts on a layer.
template <class T>
struct alignas(kRecordAlignment<T>) LayerPrediction {
  Vec2<T> position, slope;
  Sym2<T> covariance;
  T earliest, latest, t_variance;
  T time_reach;   ///< No hit of the layer fits that is further outside those times.
  Vec2<T> place;  ///< Through the mapping.
  T magnification;
  T alive;    ///< 1 or 0.
  T expects;  ///< 1 if it is so far from the layer's edges that it should leave a hit.
};

/// For each branch: takes in the hit that it chose last, and moves on to a layer.
struct Advance {
  static constexpr bool kInLanes = true;
  RouteView route;
  LiveLayer layer;
  HitGridView grid;
  WindowHits hits;
  float heaviest_mass, time_sigmas;
  float widening, radiation;  ///< See PropagatedState::widen(). Zero: none.

  const PropagatedState<float>* track_states;
  const int* starts;  ///< Among those.
  const int* rows;    ///< kNone: no hit.
  PropagatedState<float>* arrivals;
  LayerPrediction<float>* predictions;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    using T = typename L::Real;
    int first = layer.waypoint;
    for (int i = pack.first; i < pack.first + pack.count; ++i)
      first = smaller(first, static_cast<int>(track_states[starts[i]].waypoint));
    PropagatedState<T> track_state = L::gather(track_states, L::gather(starts, L::items(pack)));
    take_hit<L>(track_state, L::gather(rows, L::items(pack)));
    if (widening > 0) track_state.widen(widening, radiation);
    Propagator<L>(route, track_state).go(first, layer.waypoint, heaviest_mass);
    store_records<L>(track_state, pack, arrivals);
    if (predictions != nullptr) predict<L>(track_state, pack);
  }

 private:
  template <class L, class T>
  FLES_INLINE void take_hit(PropagatedState<T>& track_state, const typename L::Index& chosen) const {
    const T place = L::to_real(chosen);
    const auto present = place >= 0.0F;
    if (!any(present)) return;
    const typename L::Index row = chosen < 0 ? typename L::Index{} : chosen;
    PropagatedState<T> updated = track_state;
    updated.add({L::gather(hits.x, row), L::gather(hits.y, row)}, L::gather(hits.z, row), hits.covariance<L>(row),
                present);
    assign_where(present, track_state, updated);
  }

  template <class L, class T>
  FLES_INLINE void predict(const PropagatedState<T>& track_state, Pack pack) const {
    constexpr float kEdgeSigmas = 2;
    const auto flag = [](const auto& mask) { return select(mask, T(1.0F), T(0.0F)); };
    const Filter<T>& f = track_state.filter;
    const Sym2<T> covariance = f.full_position_covariance();
    const auto alive = track_state.reserve >= 0.0F;
    const auto expects = layer.holds(f.position, Vec2<T>{sqrt(covariance.xx), sqrt(covariance.yy)} * T(kEdgeSigmas));
    const T time_reach = time_sigmas * sqrt(f.t_variance + grid.t_variance) + grid.z_offset * (kMaxSlope / kLightSpeed);
    store_records<L>(LayerPrediction<T>{f.position, f.slope, covariance, f.t, f.t + track_state.lag, f.t_variance,
                                        time_reach, grid.mapping.place_of(f.position),
                                        grid.mapping.magnification(f.position), flag(alive), flag(expects)},
                     pack, predictions);
  }
};

}  // namespace fles::downstream
