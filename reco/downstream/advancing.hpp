#pragma once

#include "reco/downstream/hit_grid.hpp"
#include "reco/downstream/traveller.hpp"
#include "reco/math/columns.hpp"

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
struct alignas(kRecordAlignment<T>) Outlook {
  Vec2<T> position, slope;
  Sym2<T> covariance;
  T earliest, latest, t_variance;
  T patience;     ///< No hit of the layer fits that is further outside those times.
  Vec2<T> place;  ///< Through the lens.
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
  float widening, radiation;  ///< See Traveller::widen(). Zero: none.

  const Traveller<float>* travellers;
  const int* starts;  ///< Among those.
  const int* rows;    ///< kNone: no hit.
  Traveller<float>* arrivals;
  Outlook<float>* outlooks;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    using T = typename L::Real;
    int first = layer.waypoint;
    for (int i = pack.first; i < pack.first + pack.count; ++i)
      first = smaller(first, static_cast<int>(travellers[starts[i]].waypoint));
    Traveller<T> traveller = L::gather(travellers, L::gather(starts, L::items(pack)));
    take_hit<L>(traveller, L::gather(rows, L::items(pack)));
    if (widening > 0) traveller.widen(widening, radiation);
    Journey<L>(route, traveller).go(first, layer.waypoint, heaviest_mass);
    store_records<L>(traveller, pack, arrivals);
    if (outlooks != nullptr) look<L>(traveller, pack);
  }

 private:
  template <class L, class T>
  FLES_INLINE void take_hit(Traveller<T>& traveller, const typename L::Index& chosen) const {
    const T place = L::to_real(chosen);
    const auto present = place >= 0.0F;
    if (!any(present)) return;
    const typename L::Index row = chosen < 0 ? typename L::Index{} : chosen;
    Traveller<T> updated = traveller;
    updated.add({L::gather(hits.x, row), L::gather(hits.y, row)}, L::gather(hits.z, row), hits.covariance<L>(row),
                present);
    assign_where(present, traveller, updated);
  }

  template <class L, class T>
  FLES_INLINE void look(const Traveller<T>& traveller, Pack pack) const {
    constexpr float kEdgeSigmas = 2;
    const auto flag = [](const auto& mask) { return select(mask, T(1.0F), T(0.0F)); };
    const Filter<T>& f = traveller.filter;
    const Sym2<T> covariance = f.full_position_covariance();
    const auto alive = traveller.reserve >= 0.0F;
    const auto expects = layer.holds(f.position, Vec2<T>{sqrt(covariance.xx), sqrt(covariance.yy)} * T(kEdgeSigmas));
    const T patience = time_sigmas * sqrt(f.t_variance + grid.t_variance) + grid.z_offset * (kMaxSlope / kLightSpeed);
    store_records<L>(
        Outlook<T>{f.position, f.slope, covariance, f.t, f.t + traveller.lag, f.t_variance, patience,
                   grid.lens.place_of(f.position), grid.lens.magnification(f.position), flag(alive), flag(expects)},
        pack, outlooks);
  }
};

}  // namespace fles::downstream
