#pragma once

#include "reco/grid/grid.hpp"

namespace fles {

/// A region of a layer. With (du, dv, dt) the distance from its centre, a hit is inside if
/// du^2 < u_reach2, (dv - shear * du)^2 < v_reach2 + flare * du^2, and dt^2 < t_reach2.
template <class T>
struct Region {
  Vec2<T> centre;
  T u_reach2, v_reach2;
  T shear, flare;
  T t, t_shift;  ///< The centre is at t + t_shift. Differences from t are exact, wherever the window starts.
  T t_reach2;
  T v_extent, t_extent;  ///< Half the size of the box around it.

  /// In u and v, roughly.
  [[nodiscard]] FLES_INLINE T area() const { return 4.0F * sqrt(u_reach2 * (v_reach2 + flare * u_reach2 * 0.25F)); }

  FLES_INLINE static Region around(const Vec2<T>& centre, const Vec2<T>& reach2, const T& shear, const T& flare,
                                   const T& t, const T& t_shift, const T& t_reach) {
    constexpr float kRounding = 1.001F;
    const T v_extent = abs(shear) * sqrt(reach2.x) + sqrt(reach2.y + flare * reach2.x);
    return {centre,
            reach2.x,
            reach2.y,
            shear,
            flare,
            t,
            t_shift,
            square(t_reach),
            v_extent * kRounding,
            t_reach * kRounding};
  }
};

/// Calls `take(first, bits)` for packs of [begin, end), with a bit for each entry at which `test(first)` holds.
template <class L, class Test, class Take>
FLES_INLINE void scan(int begin, int end, const Test& test, const Take& take) {
  // A pack costs less than a mispredicted branch, so SIMD tests one even if the range is empty.
  if (L::kWidth == 1 && begin == end) return;
  do {
    take(begin, L::bits(test(begin)) & first_lanes<L>(end - begin));
    begin += L::kWidth;
  } while (begin < end);
}

/// Finds the entries of `places` in a region, and reports them as scan() does. `entry_of(hit)` maps the grid's order
/// to that of `places`, which may hold a subset. Flags the window rather than look at more than `limit` entries.
template <class L, class EntryOf, class Take>
FLES_INLINE void search(const Grid& grid, const Layer& layer, const Region<float>& region, const PlaceColumns& places,
                        const EntryOf& entry_of, int limit, const Take& take) {
  using Real = typename L::Real;
  const Region<Real> r = converted<Real>(region);
  const auto inside = [&](int i) {
    const Real du = L::load(places.u + i) - r.centre.x;
    const Real dv = L::load(places.v + i) - r.centre.y - r.shear * du;
    const Real dt = L::load(places.t + i) - r.t - r.t_shift;
    return du * du < r.u_reach2 && dv * dv < r.v_reach2 + r.flare * (du * du) && dt * dt < r.t_reach2;
  };
  const float low = Grid::place_of(layer, region.centre.y - region.v_extent);
  const float high = larger(Grid::place_of(layer, region.centre.y + region.v_extent), low);
  const float t = region.t + region.t_shift;
  const int last_bin = Grid::bin_of(layer, t + region.t_extent);
  for (int bin = Grid::bin_of(layer, t - region.t_extent); bin <= last_bin; ++bin) {
    const Slab slab = grid.slabs[layer.first_slab + bin];
    const int begin = entry_of(grid.cell_begin[slab.cell(low)]);
    const int end = entry_of(grid.cell_begin[slab.cell(high) + 1]);
    limit -= end - begin;
    if (limit < 0) {
      grid.window_flags[layer.window] = 1;
      return;
    }
    scan<L>(begin, end, inside, take);
  }
}

}  // namespace fles
