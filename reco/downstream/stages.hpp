#pragma once

#include "reco/data/stage.hpp"
#include "reco/downstream/hit_grid.hpp"
#include "reco/downstream/traveller.hpp"
#include "reco/math/columns.hpp"

// The work on one layer: branches get there, list the hits near them, and weigh those.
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
  T alive;    ///< 1 or 0.
  T expects;  ///< 1 if it is so far from the layer's edges that it should leave a hit.
};

/// Where its hit must lie.
template <class T>
struct alignas(kRecordAlignment<T>) SearchBox {
  Vec3<T> low, high;                ///< In x, y and t.
  Vec2<T> first_place, last_place;  ///< Through the lens.
  T magnification;
  T on_layer;  ///< 1 if any of it is.
};

/// For each branch: takes in the hit that it chose last, and moves on to a layer.
struct Advance {
  static constexpr bool kInLanes = true;
  RouteView route;
  LiveLayer layer;
  HitGridView grid;
  WindowHits hits;
  float heaviest_mass, chi2_max, time_sigmas;
  float widening, radiation;  ///< See Traveller::widen(). Zero: none.

  const Traveller<float>* travellers;
  const int* starts;  ///< Among those.
  const int* rows;    ///< kNone: no hit.
  Traveller<float>* arrivals;
  Outlook<float>* outlooks;
  SearchBox<float>* boxes;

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
    const T latest = f.t + traveller.lag;
    store_records<L>(Outlook<T>{f.position, f.slope, covariance, f.t, latest, f.t_variance, flag(alive), flag(expects)},
                     pack, outlooks);

    const Vec2<T> reach{sqrt(chi2_max * (covariance.xx + grid.variance.x)) + abs(f.slope.x) * grid.z_offset,
                        sqrt(chi2_max * (covariance.yy + grid.variance.y)) + abs(f.slope.y) * grid.z_offset};
    const T wait = time_sigmas * sqrt(f.t_variance + grid.t_variance) + grid.z_offset * (kMaxSlope / kLightSpeed);
    const Vec2<T> low = f.position - reach;
    const Vec2<T> high = f.position + reach;
    store_records<L>(SearchBox<T>{{low.x, low.y, f.t - wait},
                                  {high.x, high.y, latest + wait},
                                  grid.lens.place_of(low),
                                  grid.lens.place_of(high),
                                  grid.lens.magnification(f.position),
                                  flag(alive && layer.holds(f.position, reach * T(-1.0F)))},
                     pack, boxes);
  }
};

/// For each branch: lists the hits in its box, a hit a lane, and measures the density of hits around it.
struct ListHits {
  List list;
  HitGridView grid;
  const SearchBox<float>* boxes;
  int hits_per_search;
  int* branches;
  int* entries;      ///< In the grid.
  float* densities;  ///< By branch; hits per cm^2.
  bool* cut_short;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    for (int branch = pack.first; branch < pack.first + pack.count; ++branch) {
      out.begin(branch);
      const SearchBox<float>& box = boxes[branch];
      if (box.on_layer == 0) continue;
      float density = 0;
      int budget = hits_per_search;
      for (int s = first_slab(box.low.z); s < grid.slab_count && grid.slabs[s].earliest <= box.high.z; ++s) {
        density += density_in(grid.slabs[s], (box.first_place + box.last_place) * 0.5F);
        if (search<L>(grid.slabs[s], branch, budget, out)) continue;
        *cut_short = true;
        break;
      }
      densities[branch] = density * box.magnification;
    }
  }

 private:
  [[nodiscard]] FLES_INLINE int first_slab(float t) const {
    int first = 0;
    for (int count = grid.slab_count; count > 0; count /= 2) {
      const int middle = first + count / 2;
      if (grid.slabs[middle].latest >= t) continue;
      first = middle + 1;
      --count;
    }
    return first;
  }

  /// Hits per area of the unit square, in the three by three cells around a place.
  [[nodiscard]] FLES_INLINE float density_in(const TimeSlab& slab, const Vec2<float>& place) const {
    const int width = smaller(slab.side, 3);
    const auto side = static_cast<float>(slab.side);
    const auto first = [&](float value) { return clamped(static_cast<int>(value * side) - 1, 0, slab.side - width); };
    const int* row = grid.cell_begins + slab.first_cell + first(place.y) * slab.side + first(place.x);
    int count = 0;
    for (int i = 0; i < width; ++i, row += slab.side) count += row[width] - row[0];
    return static_cast<float>(count * slab.side) * side / static_cast<float>(width * width);
  }

  /// Returns whether the budget lasted.
  template <class L, class Out>
  FLES_INLINE bool search(const TimeSlab& slab, int branch, int& budget, Out& out) const {
    using T = typename L::Real;
    const SearchBox<float> box = boxes[branch];
    const auto cell = [&](float place) { return static_cast<int>(place * static_cast<float>(slab.side)); };
    const int first_column = cell(box.first_place.x);
    const int end_column = cell(box.last_place.x) + 1;
    for (int row = cell(box.first_place.y), last = cell(box.last_place.y); row <= last; ++row) {
      const int* const begins = grid.cell_begins + slab.first_cell + row * slab.side;
      const int end = begins[end_column];
      budget -= end - begins[first_column];
      if (budget < 0) return false;
      for (int first = begins[first_column]; first < end; first += L::kWidth) {
        const T x = L::load(grid.x + first);
        const T y = L::load(grid.y + first);
        const T t = L::load(grid.t + first);
        const auto inside =
            x >= box.low.x && x <= box.high.x && y >= box.low.y && y <= box.high.y && t >= box.low.z && t <= box.high.z;
        const unsigned bits = L::bits(inside) & first_lanes<L>(end - first);
        out.add(count_bits(bits), [&](int pair) {
          L::store_set_bits(entries + pair, bits, first);
          const typename L::Index same = typename L::Index{} + branch;
          std::memcpy(branches + pair, &same, sizeof(same));
        });
      }
    }
    return true;
  }
};

/// For each pair of a branch and a hit: its chi2, and what it adds to the score.
struct WeighHits {
  static constexpr bool kInLanes = true;
  HitGridView grid;
  WindowHits hits;
  float z, time_sigmas;
  const Outlook<float>* outlooks;
  const float* densities;
  const int* branches;
  const int* entries;
  float* chi2s;  ///< Infinite for a hit at the wrong time.
  float* gains;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    using T = typename L::Real;
    constexpr float kTwoPi = 6.2831853F;
    constexpr float kLeastChance = 1e-5F;  // No hit proves more than this, however empty the layer is.
    const typename L::Index branch = L::gather(branches, L::items(pack));
    const typename L::Index entry = L::gather(entries, L::items(pack));
    const typename L::Index row = L::gather(grid.rows, entry);
    const Outlook<T> outlook = L::gather(outlooks, branch);

    const T dz = L::gather(hits.z, row) - z;
    const Vec2<T> miss =
        Vec2<T>{L::gather(grid.x, entry), L::gather(grid.y, entry)} - outlook.position - outlook.slope * dz;
    const Sym2<T> covariance = outlook.covariance + hits.covariance<L>(row);
    const T area2 = determinant(covariance);

    // The mass is unknown, so every time between those of the fastest and the slowest particle is as good.
    const T t = L::gather(grid.t, entry) - dz * (1 / kLightSpeed);
    const T outside = larger<T>(larger<T>(outlook.earliest - t, t - outlook.latest), 0.0F);
    const T t_chi2 = square(outside) / (outlook.t_variance + square(L::gather(hits.dt, row)));

    const T chi2 = dot(miss, adjugate(covariance) * miss) / area2 + t_chi2;
    const T chance = larger<T>(kTwoPi * sqrt(area2) * L::gather(densities, branch), kLeastChance);
    L::store(chi2s + pack.first, select(t_chi2 <= square(time_sigmas) && area2 > 0.0F, chi2, T(__builtin_inff())));
    L::store(gains + pack.first, -2.0F * rough_log(chance) - chi2);
  }
};

}  // namespace fles::downstream
