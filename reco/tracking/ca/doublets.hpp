#pragma once

#include "reco/exec/steps.hpp"
#include "reco/tracking/ca/deflection.hpp"
#include "reco/tracking/grid/search.hpp"

// Doublets: pairs of free hits on neighbouring stations. They are searched inward, from the outer hit, because the
// time of a pixel hit near the target says little about where to look in the strips.
namespace fles {

/// The hits that no accepted track has a cluster of, in the order of the grid.
struct FreeHits {
  List list;  ///< Its items are the grid's hits. It has no offsets if all are free.
  int* hit;
  PlaceColumns places;

  [[nodiscard]] FLES_INLINE bool are_all() const { return list.offsets == nullptr; }
  /// How many come before this hit of the grid.
  [[nodiscard]] FLES_INLINE int before(int grid_hit) const { return are_all() ? grid_hit : list.offsets[grid_hit]; }

  // The grid's hits for free ones.
  [[nodiscard]] FLES_INLINE int hit_at(int index) const { return are_all() ? index : hit[index]; }
  template <class L>
  [[nodiscard]] FLES_INLINE typename L::Index hits_at(const typename L::Index& index) const {
    return are_all() ? index : L::gather(hit, index);
  }
  template <class L>
  [[nodiscard]] FLES_INLINE typename L::Index hits_in(Pack pack) const {
    return are_all() ? L::items(pack) : load_pack<L>(hit, pack);
  }

  [[nodiscard]] FLES_INLINE SearchSpace space(const FinderContext& context) const {
    return {context.grid, places, list.offsets, context.budget.hits_per_search};
  }
};

/// For each hit.
struct ListFreeHits {
  List list;
  FinderContext context;
  FreeHits free;
  bool any_used;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    const Grid& grid = context.grid;
    const unsigned bits = Out::kFirstCall ? free_lanes<L>(pack) : 1;
    out.template begin<L>(pack, bits);
    out.add(count_bits(bits), [&](int entry) {
      if (L::kWidth == 1 && bits == 0) return;
      const auto kept = [&](const float* column) { return L::compressed(L::load(column + pack.first), bits); };
      const Vec3<typename L::Real> place{kept(grid.places.u), kept(grid.places.v), kept(grid.places.t)};
      L::store_set_bits(free.hit + entry, bits, pack.first);
      L::store(free.places.u + entry, place.x);
      L::store(free.places.v + entry, place.y);
      L::store(free.places.t + entry, place.z);
    });
  }

 private:
  template <class L>
  [[nodiscard]] FLES_INLINE unsigned free_lanes(Pack pack) const {
    const Grid& grid = context.grid;
    unsigned lanes = first_lanes<L>(pack.count);
    if (context.pass.min_dedx > 0) {
      const auto loss = L::load(grid.losses + pack.first);
      lanes &= L::bits(loss == 0.0F || loss >= context.pass.min_dedx);
    }
    if (!any_used || lanes == 0) return lanes;
    // DescribeHits has filled the spare lanes too.
    unsigned used = 0;
    FLES_UNROLL
    for (int lane = L::kWidth - 1; lane >= 0; --lane) {
      const ClusterPair pair = grid.clusters_of(pack.first + lane);
      used = 2 * used + (context.cluster_used[pair.front] | context.cluster_used[pair.back]);
    }
    return lanes & ~used;
  }
};

/// For each free hit: counts the free hits around it. That says how easily chance makes a track there.
struct MeasureDensity {
  static constexpr bool kInLanes = true, kInSteps = true;
  FinderContext context;
  FreeHits free;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack items) const {
    using Real = typename L::Real;
    using Search = JointSearch<L, Box, 1>;
    const FinderCuts& cuts = context.cuts;
    const Grid& grid = context.grid;
    in_steps<L, Search>(
        items,
        [&](Pack pack, Search& search) {
          const auto layer = L::gather(grid.layer_of, free.hits_in<L>(pack));
          const Box<Real> box{{L::load(free.places.u + pack.first), L::load(free.places.v + pack.first)},
                              {cuts.density_u, cuts.density_v},
                              Interval<Real>::after_hit(grid, L::load(free.places.t + pack.first), 0.0F,
                                                        3.0F * sqrt(context.shape_of<L>(layer).t_variance))};
          search.queries[0].aim(grid, layer, box, first_lanes<L>(pack.count));
        },
        [&](Pack /*pack*/, Search& search) { search.locate(free.space(context)); },
        [&](Pack /*pack*/, Search& search) { search.test(free.space(context)); },
        [&](Pack pack, const Search& search) {
          std::array<int, L::kWidth> counts{};
          search.report(free.space(context),
                        [&](int lane, int /*first*/, unsigned bits) { counts[lane] += count_bits(bits); });
          for (int lane = 0; lane < pack.count; ++lane) {
            // A hit finds itself. Half of that is kept, as seeing no other does not make chance impossible.
            const float others = static_cast<float>(larger(counts[lane], 1)) - 0.5F;
            context.density[free.hit_at(pack.first + lane)] = others / (4 * cuts.density_u * cuts.density_v);
          }
        });
  }
};

/// For each window, if the free hits are all that the earlier passes have left.
struct MeasureYield {
  FinderContext context;
  FreeHits free;

  FLES_INLINE void operator()(int window) const {
    int hits = 0;
    int left = 0;
    for (int station = 0; station < context.detector.station_count; ++station) {
      const int layer = context.grid.layer_at(station, window);
      hits += context.grid.layers[layer].hits;
      left += free.before(context.grid.first_hit_of(layer + 1)) - free.before(context.grid.first_hit_of(layer));
    }
    const float rarity =
        (context.cuts.usual_yield * static_cast<float>(hits) + 1) / static_cast<float>(hits - left + 1);
    context.yield_penalty[window] = rarity > 1 ? smaller(2 * rough_log(rarity), context.cuts.most_yield_penalty) : 0;
  }
};

/// The share by which a way may be longer or shorter than it looks from the target.
inline constexpr float kFlightError = 0.1F;

struct Doublets {
  List list;         ///< Its items are the free hits, as outer hits.
  PairColumns free;  ///< Indices of free hits.
  // The track's slopes at either end, for the momentum that the target suggests, and the square of their tolerance.
  Vec2<float*> inner_slope, outer_slope, tolerance2;
};

/// For each free hit.
struct FindDoublets {
  static constexpr bool kInSteps = true;
  static constexpr int kMostRegisters = 80;
  List list;
  FinderContext context;
  FreeHits free;
  Doublets doublets;

  [[nodiscard]] FLES_INLINE PairColumns columns() const { return doublets.free; }

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack items, Out& out) const {
    if constexpr (L::kWidth == 1) {
      // A GPU has too few registers to hold one query while it searches for another.
      doublets.free.append<L>(out, items, [&](const auto& add) {
        const Team team;
        Way<L> way = way_from<L>(items);
        FLES_UNROLL_ON_GPU(1)
        for (int q = 0; q < kQueries && team.any(way.lanes != 0); ++q) {
          std::array<Query<L, Band>, 1> query;
          aim_further(way, outer_hit_of(way), query[0]);
          search_apart(free.space(context), query, add);
        }
      });
    } else {
      using Search = JointSearch<L, Band, kQueries>;
      in_steps<L, Search>(
          items, [&](Pack pack, Search& search) { aim(pack, search.queries); },
          [&](Pack /*pack*/, Search& search) { search.locate(free.space(context)); },
          [&](Pack /*pack*/, Search& search) { search.test(free.space(context)); },
          [&](Pack pack, const Search& search) {
            doublets.free.append<L>(out, pack, [&](const auto& add) { search.report(free.space(context), add); });
          });
    }
  }

 private:
  static constexpr int kQueries = 2;  ///< At the nearest station with hits, and at the one after it.

  /// From outer hits inward.
  template <class L>
  struct Way {
    typename L::Index hit, layer;
    unsigned lanes;  ///< Those that go on beyond that layer.
  };

  template <class T>
  struct OuterHit {
    Measurement<T> measurement;
    Surroundings<T> around;
    T density;
  };

  template <class L>
  [[nodiscard]] FLES_INLINE Way<L> way_from(Pack pack) const {
    const auto hit = free.hits_in<L>(pack);
    return {hit, L::gather(context.grid.layer_of, hit), first_lanes<L>(pack.count)};
  }

  template <class L>
  [[nodiscard]] FLES_INLINE OuterHit<typename L::Real> outer_hit_of(const Way<L>& way) const {
    return {L::gather(context.grid.hits, way.hit), context.grid.around<L>(way.hit),
            L::gather(context.density, way.hit)};
  }

  template <class L>
  FLES_INLINE void aim(Pack pack, std::array<Query<L, Band>, kQueries>& queries) const {
    if (!free.are_all())
      prefetch_rows<L>(L::load(free.hit + pack.first + 2 * L::kWidth), context.grid.hits, context.grid.surroundings);
    Way<L> way = way_from<L>(pack);
    const auto outer = outer_hit_of(way);
    for (Query<L, Band>& query : queries) {
      aim_further(way, outer, query);
      if (way.lanes == 0) break;
    }
  }

  template <class L, class Real>
  FLES_INLINE void aim_further(Way<L>& way, const OuterHit<Real>& outer, Query<L, Band>& query) const {
    way.layer = gather_alike<L>(context.grid.inner_layer, way.layer);
    way.lanes &= ~L::sign_bits(way.layer);
    if (way.lanes == 0) return;
    const LayerShape<Real> shape = context.shape_of<L>(way.layer);
    const Vec3<Real> field = context.detector.has_smooth_field()
                                 ? outer.around.field_from_target
                                 : field_from_outer<L>(way.hit, outer.measurement, outer.around, way.layer, shape.z);
    query.aim(context.grid, way.layer, narrowed_region(outer.measurement, field, shape, outer.density), way.lanes);
    if (!context.pass.skip_station) way.lanes = masked_lanes(query);
  }

  /// What pointing_field() is for any hit on the inner layer.
  template <class L, class Real = typename L::Real>
  [[nodiscard]] FLES_INLINE Vec3<Real> field_from_outer(const typename L::Index& hit, const Measurement<Real>& outer,
                                                        const Surroundings<Real>& around,
                                                        const typename L::Index& layer, const Real& layer_z) const {
    const Real station = context.station_of_layer<L>(L::gather(context.grid.layer_of, hit));
    const Vec3<Real> back =
        field_towards<L>(context.detector, station, context.station_of_layer<L>(layer), outer.position);
    return around.field_from_target +
           (around.field_from_target - back) * ((outer.z - layer_z) / (layer_z - context.detector.target.z));
  }

  /// Where chance alone would fill the region, no slow or stray track could be told from it.
  template <class T>
  [[nodiscard]] FLES_INLINE Band<T> narrowed_region(const Measurement<T>& outer, const Vec3<T>& field,
                                                    const LayerShape<T>& layer, const T& density) const {
    Band<T> region = region_for(outer, field, layer, T(1.0F));
    const T chance = density * region.area();
    const auto crowded = chance > context.cuts.max_random_partners;
    if (any(crowded)) {
      assign_where(crowded, region, region_for(outer, field, layer, sqrt(context.cuts.max_random_partners / chance)));
    }
    return region;
  }

  template <class L>
  [[nodiscard]] FLES_INLINE unsigned masked_lanes(const Query<L, Band>& query) const {
    unsigned masked = 0;
    for_each_lane<L>(context.detector.has_masks() ? query.lanes : 0, [&](int lane) {
      masked |= static_cast<unsigned>(is_masked(L::lane(query.layer, lane), L::lane(query.region, lane))) << lane;
    });
    return masked;
  }

  /// Whether the middle or an end of the region is masked.
  [[nodiscard]] FLES_INLINE bool is_masked(int layer_index, const Band<float>& region) const {
    const Layer& layer = context.grid.layers[layer_index];
    const DetectorView& detector = context.detector;
    const float distance = layer.shape.z - detector.target.z;
    const float reach = sqrt(region.u_reach2);
    const auto at = [&](float du) {
      return detector.is_masked(layer.station, detector.target.x + (region.centre.x + du) * distance,
                                detector.target.y + (region.centre.y + region.shear * du) * distance);
    };
    return at(0) || at(-reach) || at(reach);
  }

  /// Where the track through `outer` can have crossed a layer: along a line that q/p runs over, and the wider
  /// the slower the track.
  template <class T>
  [[nodiscard]] FLES_INLINE Band<T> region_for(const Measurement<T>& outer, const Vec3<T>& field,
                                               const LayerShape<T>& layer, const T& shrink) const {
    const DetectorView& detector = context.detector;
    const T max_qp = context.max_qp() * shrink;
    const float sigmas2 = square(context.cuts.doublet_sigmas);
    const T near = layer.z - detector.target.z;
    const T far = outer.z - detector.target.z;
    const T dz = outer.z - layer.z + layer.z_spread;
    const T lever = dz * one_over(far);  // Turns an angle to the line from the target into a change of (u, v).
    const Vec2<T> direction = detector.direction_to(outer.position, outer.z);
    const Vec2<T> per_qp = bend(limited(direction), field) * (0.5F * far);
    const Vec2<T> sweep = per_qp * (max_qp * lever);

    const T allowed = square(context.pass.pointing_angle * shrink * lever);
    const Vec2<T> fixed = plus_product(
        Vec2<T>{allowed, allowed},
        plus_product(plus_product(layer.variance * square(one_over(near)), variances(outer), square(one_over(far))),
                     vertex_variance(detector, direction, near), square(lever)),
        T(sigmas2));
    const Vec2<T> scattered = slope_noise(limited(direction), layer.scattering_from_target, per_qp) *
                              (sigmas2 * scattering_scale(square(max_qp), context.cuts.mass) * square(lever));
    // A bent path is longer than its chord, which moves v in the second order of q/p.
    const T second_order = square(direction.y * sweep.x * per_qp.x * (0.5F * max_qp));

    const T u_reach2 = square(abs(sweep.x) + sqrt(fixed.x + scattered.x));
    const T per_u = sweep.x / plus_product<T>(fixed.x + scattered.x, sweep.x, sweep.x);
    const T told_by_u = sweep.x * per_u;
    const T slow = scattered.y + second_order;
    const T v_reach2 = plus_product(fixed.y, 1.0F - told_by_u, plus_product(slow, sweep.y, sweep.y));

    const T flight = dz * path_factor(direction) * (1 / kLightSpeed);
    const T delay = flight * (0.5F * (most_inverse_beta(square(max_qp)) - 1.0F));
    const T t_reach =
        context.cuts.time_sigmas * sqrt(outer.t_variance + layer.t_variance) + delay + kFlightError * flight;
    return {direction,
            u_reach2,
            v_reach2,
            sweep.y * per_u,
            told_by_u * slow / u_reach2,
            Interval<T>::after_hit(context.grid, outer.t, 0.0F - flight - delay, t_reach)};
  }
};

/// For each doublet.
struct DescribeDoublets {
  static constexpr bool kInLanes = true;
  FinderContext context;
  FreeHits free;
  Doublets doublets;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    using Real = typename L::Real;
    const Grid& grid = context.grid;
    const auto a = free.hits_at<L>(load_pack<L>(doublets.free.inner, pack));
    const auto b = free.hits_at<L>(load_pack<L>(doublets.free.outer, pack));
    const Measurement<Real> inner = L::gather(grid.hits, a);
    const Measurement<Real> outer = L::gather(grid.hits, b);
    const Surroundings<Real> at_inner = grid.around<L>(a);
    const Surroundings<Real> at_outer = grid.around<L>(b);

    const bool is_smooth = context.detector.has_smooth_field();
    const Vec3<Real> onward =
        is_smooth ? (at_inner.field + at_outer.field) * Real(0.5F) : context.field_between<L>(a, inner.position, b);
    const Deflection<Real> to_target =
        pointing(context, inner, outer,
                 is_smooth ? (at_inner.field_from_target + at_outer.field_from_target) * Real(0.5F)
                           : pointing_field(context.detector, at_inner.field_from_target, onward, inner.z, outer.z),
                 at_inner.scattering_from_target);
    const Real scale = scattering_scale(to_target.scattering_qp2(context.max_qp()), context.cuts.mass);
    MomentumFit<Real> fit(context.max_qp());
    fit.add(to_target, scale);
    const Real qp_variance = 1.0F / fit.weight;

    const Real dz = outer.z - inner.z;
    const Real inverse_dz = 1.0F / dz;
    const Vec2<Real> chord = limited((outer.position - inner.position) * inverse_dz);
    const Vec2<Real> inner_per_qp = bend(chord, onward) * (0.5F * dz);
    const Vec2<Real> outer_per_qp =
        is_smooth ? inner_per_qp : bend(chord, context.field_between<L>(b, outer.position, a)) * (0.5F * dz);
    const Vec2<Real> per_qp{larger(abs(inner_per_qp.x), abs(outer_per_qp.x)),
                            larger(abs(inner_per_qp.y), abs(outer_per_qp.y))};
    const Real qp = fit.weighted_qp * qp_variance;
    // Two doublets add their tolerances. The hit that they share counts twice, and its material once.
    const Vec2<Real> tolerance2 =
        plus_product(plus_product((variances(inner) + variances(outer)) * (1.5F * square(inverse_dz)),
                                  Vec2<Real>{square(per_qp.x), square(per_qp.y)}, qp_variance),
                     slope_noise(chord, 0.25F * (at_inner.scattering + at_outer.scattering), per_qp * Real(3.0F)),
                     scale) *
        Real(square(context.cuts.join_sigmas));

    const auto store = [&](const Vec2<float*>& columns, const Vec2<Real>& value) {
      L::store(columns.x + pack.first, value.x);
      L::store(columns.y + pack.first, value.y);
    };
    store(doublets.inner_slope, minus_product(chord, inner_per_qp, qp));
    store(doublets.outer_slope, plus_product(chord, outer_per_qp, qp));
    store(doublets.tolerance2, tolerance2);
  }
};

}  // namespace fles
