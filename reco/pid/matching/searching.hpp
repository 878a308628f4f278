#pragma once

#include "reco/exec/stage.hpp"
#include "reco/pid/matching/advancing.hpp"

// The stages that find and weigh the hits for the branches on a layer, in their order.
namespace fles::downstream {

/// What a hit adds to the score before its chi2 is taken off. `area2` is the determinant of the residual's covariance.
template <class T>
FLES_INLINE T rarity(const T& area2, const T& density) {
  constexpr float kTwoPi = 6.2831853F;
  constexpr float kLeastChance = 1e-5F;  // No hit proves more than this, however empty the layer is.
  return -2.0F * rough_log(larger<T>(kTwoPi * sqrt(area2) * density, kLeastChance));
}

/// For each branch: the hits per cm^2 around it, at about its time.
struct MeasureDensities {
  HitGridView grid;
  const LayerPrediction<float>* predictions;
  const int* rows;  ///< Of the hit on the layer before; or kNone.
  float stray;      ///< Added after such a hit.
  float* densities;

  FLES_INLINE void operator()(int branch) const {
    const LayerPrediction<float>& prediction = predictions[branch];
    const float latest = prediction.latest + prediction.time_reach;
    float density = 0;
    for (int s = grid.first_slab(prediction.earliest - prediction.time_reach);
         s < grid.slab_count && grid.slabs[s].earliest <= latest; ++s)
      density += grid.slabs[s].density_at(grid.cell_begins, prediction.place);
    densities[branch] = density * prediction.magnification + (rows[branch] != kNone ? stray : 0);
  }
};

/// Where a branch's hit must lie.
template <class T>
struct alignas(kRecordAlignment<T>) SearchBox {
  Vec3<T> low, high;                ///< In x, y and t.
  Vec2<T> first_place, last_place;  ///< Through the mapping.
  T open;                           ///< 0: there is nothing to look for.
  T unused;
};

/// For each branch: its box.
struct BoundSearches {
  static constexpr bool kInLanes = true;
  HitGridView grid;
  LiveLayer layer;
  float chi2_max, hit_cost;
  const LayerPrediction<float>* predictions;
  const float* densities;
  SearchBox<float>* boxes;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    using T = typename L::Real;
    const LayerPrediction<T> prediction = L::gather(predictions, L::items(pack));
    const T affordable = hit_cost + rarity(determinant(prediction.covariance), L::gather(densities, L::items(pack)));
    const T gate = clamped<T>(affordable, 0.0F, chi2_max);
    const auto reach_for = [&](const T& x_variance, const T& y_variance) {
      return Vec2<T>{sqrt(gate * (prediction.covariance.xx + x_variance)) + abs(prediction.slope.x) * grid.z_offset,
                     sqrt(gate * (prediction.covariance.yy + y_variance)) + abs(prediction.slope.y) * grid.z_offset};
    };
    const Vec2<T>& centre = prediction.position;
    const T spread = grid.spread(Vec2<T>{abs(centre.x), abs(centre.y)} + reach_for(grid.variance.x, grid.variance.y));
    const Vec2<T> reach = reach_for(smaller<T>(spread * grid.variance_per_spread.x, grid.variance.x),
                                    smaller<T>(spread * grid.variance_per_spread.y, grid.variance.y));
    const Vec2<T> low = centre - reach;
    const Vec2<T> high = centre + reach;
    const auto open = gate > 0.0F && layer.holds(centre, reach * T(-1.0F));
    store_records<L>(SearchBox<T>{{low.x, low.y, prediction.earliest - prediction.time_reach},
                                  {high.x, high.y, prediction.latest + prediction.time_reach},
                                  grid.mapping.place_of(low),
                                  grid.mapping.place_of(high),
                                  select(open, prediction.alive, T(0.0F)),
                                  0.0F},
                     pack, boxes);
  }
};

/// For each branch: lists the hits in its box, a hit a lane.
struct ListHits {
  List list;
  HitGridView grid;
  const SearchBox<float>* boxes;
  int hits_per_search;
  int* branches;
  int* entries;  ///< In the grid.
  bool* cut_short;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    for (int branch = pack.first; branch < pack.first + pack.count; ++branch) {
      out.begin(branch);
      const SearchBox<float>& box = boxes[branch];
      if (box.open == 0) continue;
      int budget = hits_per_search;
      for (int s = grid.first_slab(box.low.z);
           s < grid.slab_count && grid.slabs[s].earliest <= box.high.z && budget >= 0; ++s)
        search<L>(grid.slabs[s], branch, budget, out);
      if (budget < 0) *cut_short = true;
    }
  }

 private:
  /// It ends where the budget turns negative.
  template <class L, class Out>
  FLES_INLINE void search(const TimeSlab& slab, int branch, int& budget, Out& out) const {
    using T = typename L::Real;
    const SearchBox<float> box = boxes[branch];
    const auto cell = [](float place, int cells) { return static_cast<int>(place * static_cast<float>(cells)); };
    const int stride = slab.columns;
    const int first_column = cell(box.first_place.x, stride);
    const int width = cell(box.last_place.x, stride) + 1 - first_column;
    const int* const corner = grid.cell_begins + slab.first_cell + first_column;
    const int* const last = corner + cell(box.last_place.y, slab.rows) * stride;
    for (const int* row = corner + cell(box.first_place.y, slab.rows) * stride; row <= last; row += stride) {
      const int end = row[width];
      budget -= end - *row;
      if (budget < 0) return;
      for (int first = *row; first < end; first += L::kWidth) {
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
  }
};

/// For each pair of a branch and a hit: its chi2, and what it adds to the score.
struct WeighHits {
  static constexpr bool kInLanes = true;
  HitGridView grid;
  WindowHits hits;
  float z, chi2_max, hit_cost, time_sigmas;
  const LayerPrediction<float>* predictions;
  const float* densities;
  const int* branches;
  const int* entries;
  float* chi2s;
  float* gains;  ///< Minus infinity for a hit that fails a cut.

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    using T = typename L::Real;
    const typename L::Index branch = L::gather(branches, L::items(pack));
    const typename L::Index entry = L::gather(entries, L::items(pack));
    const typename L::Index row = L::gather(grid.rows, entry);
    const LayerPrediction<T> prediction = L::gather(predictions, branch);

    const T dz = L::gather(hits.z, row) - z;
    const Vec2<T> miss =
        Vec2<T>{L::gather(grid.x, entry), L::gather(grid.y, entry)} - prediction.position - prediction.slope * dz;
    const Sym2<T> covariance = prediction.covariance + hits.covariance<L>(row);
    const T area2 = determinant(covariance);

    // The mass is unknown, so every time between those of the fastest and the slowest particle is as good.
    const T t = L::gather(grid.t, entry) - dz * (1 / kLightSpeed);
    const T outside = larger<T>(larger<T>(prediction.earliest - t, t - prediction.latest), 0.0F);
    const T t_chi2 = square(outside) / (prediction.t_variance + square(L::gather(hits.dt, row)));

    const T chi2 = dot(miss, adjugate(covariance) * miss) / area2 + t_chi2;
    const T gain = rarity(area2, L::gather(densities, branch)) - chi2;
    const auto fits = area2 > 0.0F && t_chi2 <= square(time_sigmas) && chi2 <= chi2_max && gain >= -hit_cost;
    L::store(chi2s + pack.first, chi2);
    L::store(gains + pack.first, select(fits, gain, T(-__builtin_inff())));
  }
};

}  // namespace fles::downstream
