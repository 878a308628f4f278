#pragma once

#include <limits>

#include "reco/tracking/ca/doublets.hpp"

// Triplets: two doublets that share a hit and continue each other. They are the cells of the automaton.
namespace fles {

struct DoubletPairs {
  List list;  ///< Its items are the doublets, as outer ones.
  PairColumns doublets;
};

/// For each doublet: the doublets that end on its inner hit in about its direction.
struct PairDoublets {
  static constexpr bool kInSteps = true;
  List list;
  FinderContext context;
  FreeHits free;
  Doublets doublets;
  DoubletPairs pairs;

  [[nodiscard]] FLES_INLINE PairColumns columns() const { return pairs.doublets; }

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack items, Out& out) const {
    using Partners = Interval<typename L::Index>;
    in_steps<L, Partners>(
        items,
        [&](Pack pack, Partners& partners) {
          const auto middle = load_pack<L>(doublets.free.inner, pack);
          partners = {L::gather(doublets.list.offsets, middle), L::gather(doublets.list.offsets + 1, middle)};
        },
        [&](Pack pack, const Partners& partners) { pair<L>(pack, partners.low, partners.high, out); });
  }

 private:
  /// An outer doublet at its inner hit.
  template <class T>
  struct alignas(kRecordAlignment<T>) Joint {
    Vec2<T> slope, tolerance2;
  };

  template <class L, class Out, class Index>
  FLES_INLINE void pair(Pack pack, const Index& begin, const Index& end, Out& out) const {
    using Real = typename L::Real;
    const unsigned crowded = L::sign_bits(context.budget.partners - (end - begin)) & first_lanes<L>(pack.count);
    for_each_lane<L>(crowded, [&](int lane) {
      context.grid.flag_window_of(context.grid.layer_of[free.hit_at(doublets.free.inner[pack.first + lane])]);
    });
    const unsigned lanes = L::sign_bits(begin - end) & ~crowded & first_lanes<L>(pack.count);
    const auto continues = [&](const Joint<Real>& joint, std::ptrdiff_t i) {
      const auto& [slope, tolerance2] = joint;
      const auto at = [&](const float* column) { return L::load(in_chunks(column) + i); };
      const auto in_x = square(slope.x - at(doublets.outer_slope.x)) < tolerance2.x + at(doublets.tolerance2.x);
      const auto in_y = square(slope.y - at(doublets.outer_slope.y)) < tolerance2.y + at(doublets.tolerance2.y);
      return in_x & in_y;
    };
    pairs.doublets.append<L>(out, pack, [&](const auto& add) {
      // A GPU thread without partners still helps the others.
      for_each_lane<L>(L::kWidth == 1 ? 1 : lanes, [&](int lane) {
        const int outer = pack.first + lane;
        const Joint<Real> joint{{doublets.inner_slope.x[outer], doublets.inner_slope.y[outer]},
                                {doublets.tolerance2.x[outer], doublets.tolerance2.y[outer]}};
        scan_rows_in_team<L>(Team(), L::lane(begin, lane), L::lane(lanes == 0 ? begin : end, lane), joint, continues,
                             [&](int first, unsigned bits) { add(lane, first, bits); });
      });
    });
  }
};

/// By pair of doublets. Nearly all of those pass the fit, so the others keep their place.
struct Triplets {
  static constexpr float kFailed = -std::numeric_limits<float>::infinity();

  float *qp, *qp_variance;  ///< From its own kink alone, so that neighbours are independent.
  // These start with the triplet alone, and the automaton extends them over the best chain towards the target.
  float* value;  ///< Or kFailed.
  int* level;    ///< Triplets in that chain.
  int* next;
  int* continues_another;  ///< 1 if it is the `next` of some triplet.
};

/// For each pair of doublets.
struct FitTriplets {
  static constexpr bool kInLanes = true;
  FinderContext context;
  FreeHits free;
  Doublets doublets;
  DoubletPairs pairs;
  Triplets triplets;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    using Real = typename L::Real;
    const Grid& grid = context.grid;
    const auto inner_doublet = load_pack<L>(pairs.doublets.inner, pack);
    const auto outer_doublet = load_pack<L>(pairs.doublets.outer, pack);
    const auto ia = free.hits_at<L>(L::gather(doublets.free.inner, inner_doublet));
    const auto ib = free.hits_at<L>(L::gather(doublets.free.inner, outer_doublet));
    const auto ic = free.hits_at<L>(L::gather(doublets.free.outer, outer_doublet));
    const Measurement<Real> a = L::gather(grid.hits, ia);
    const Measurement<Real> b = L::gather(grid.hits, ib);
    const Measurement<Real> c = L::gather(grid.hits, ic);
    const Surroundings<Real> at_a = grid.around<L>(ia);
    const Surroundings<Real> at_b = grid.around<L>(ib);
    const Surroundings<Real> at_c = grid.around<L>(ic);

    const Real length = c.z - a.z;
    const Real outer_share = (c.z - b.z) / length;
    const Real inner_share = 1.0F - outer_share;
    const bool is_smooth = context.detector.has_smooth_field();
    const Vec3<Real> field =
        is_smooth ? (at_a.field * inner_share + at_c.field * outer_share + at_b.field + at_b.field) * Real(1.0F / 3)
                  : kink_field<L>(context, ia, ib, ic, b.position, inner_share);
    const Deflection<Real> kink = kink_of(a, b, c, field, at_b.scattering);
    const Vec3<Real> from_target =
        is_smooth ? at_b.field_from_target + (at_c.field_from_target - at_a.field_from_target) * (0.5F - inner_share)
                  : pointing_field(context.detector, at_a.field_from_target,
                                   context.field_between<L>(ia, a.position, ic), a.z, c.z);
    const Deflection<Real> to_target =
        pointing(context, a, c, from_target, at_a.scattering_from_target + at_b.scattering * square(outer_share));

    const Real scale = scattering_scale(kink.scattering_qp2(context.max_qp()), context.cuts.mass);
    MomentumFit<Real> own(context.max_qp());
    own.add(kink, scale);
    MomentumFit<Real> both = own;
    both.add(to_target, scale);
    const Real qp = both.qp();
    const Real chi2 = chi2_of(kink, scale, qp) + chi2_of(to_target, scale, qp);
    const auto good = chi2 < context.cuts.triplet_chi2 && abs(qp) < 1.2F * context.max_qp();

    // A slow triplet passes any cut more easily, and must pay for the room that it had.
    const Vec2<Real> room = kink.total_variance(scale);
    const Real least_room = larger<Real>(kink.variance.x * kink.variance.y, square(square(kFreeKink)));
    const Real penalty = rough_log(clamped<Real>(room.x * room.y / least_room, 1.0F, kMostRoom));
    const Real value = context.cuts.chain_reward - chi2 - time_chi2(a, b, c, outer_share) - penalty;
    const Real own_variance = 1.0F / own.weight;

    const typename L::Index zero{};
    L::store(triplets.qp + pack.first, own.weighted_qp * own_variance);
    L::store(triplets.qp_variance + pack.first, own_variance);
    L::store(triplets.value + pack.first, select(good, value, Real(Triplets::kFailed)));
    L::store(triplets.level + pack.first, zero + 1);
    L::store(triplets.next + pack.first, zero + kNone);
    L::store(triplets.continues_another + pack.first, zero);
  }

 private:
  /// A kink of this error costs nothing, however precise the hits are; rad.
  static constexpr float kFreeKink = 1.2e-3F;
  /// Keeps the penalty well below the reward of a triplet.
  static constexpr float kMostRoom = 3e4F;

  /// Of the middle hit against the other two, which needs no speed.
  template <class T>
  FLES_INLINE static T time_chi2(const Measurement<T>& a, const Measurement<T>& b, const Measurement<T>& c,
                                 const T& outer_share) {
    const T inner_share = 1.0F - outer_share;
    const T uneven = (c.z - a.z) * (kFlightError / kLightSpeed);
    return square((b.t - a.t) * outer_share + (b.t - c.t) * inner_share) /
           (a.t_variance * square(outer_share) + b.t_variance + c.t_variance * square(inner_share) + square(uneven));
  }
};

}  // namespace fles
