#pragma once

#include "reco/tracking/ca/candidates.hpp"
#include "reco/tracking/ca/gathering.hpp"

// Where sensors overlap, a track has a second hit on a station. That hardly tells a track from chance, so only the
// winners of the competition look for theirs.
namespace fles {

/// For each new track.
struct FindOverlaps {
  static constexpr bool kInLanes = true;
  FinderContext context;
  Candidates tracks;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    using Real = typename L::Real;
    using Index = typename L::Index;
    const Grid& grid = context.grid;
    const Index items = L::items(pack);
    const Index window = L::gather(&tracks.entries->window, items * static_cast<int>(sizeof(Candidate) / sizeof(int)));
    const Estimate<Real> estimate = L::gather(&tracks.entries->estimate, items, sizeof(Candidate));
    const Real qp = clamped<Real>(estimate.qp, -kMaxQp, kMaxQp);
    const Real scale = scattering_scale<Real>(qp * qp + estimate.qp_variance, context.cuts.mass);

    // The slope at a hit follows from the hit before it, and at the first from the second.
    Index neighbour{};
    for (int lane = 0; lane < L::kWidth; ++lane) {
      const int track = L::lane(items, lane);
      L::set_lane(neighbour, lane,
                  tracks.hits.at(track, tracks.next_station(track, tracks.next_station(track, 0, 1) + 1, 1)));
    }
    for (int s = 0; s < context.detector.station_count; ++s) {
      const Index own = L::gather(tracks.hits.slots + s * kSlotsPerStation, items * tracks.hits.stride);
      const Index layers = window + s * grid.windows;
      const LayerShape<Real> shape = context.shape_of<L>(layers);
      const unsigned lanes = first_lanes<L>(pack.count) & ~L::sign_bits(own) & L::bits(shape.z_spread > 0.0F);
      const Index present = own < 0 ? neighbour : own;
      if (Team().any(lanes != 0)) {
        const Measurement<Real> hit = L::gather(grid.hits, present);
        const Prediction<Real> beside =
            prediction_beside<Real>(context, hit, slope_at<L>(present, hit, neighbour, qp), shape, scale);
        const Index best = best_hits<L>(context, s, layers, shape, beside, lanes, own, [&](int first, int other) {
          return may_overlap(context, first, other) ? 0 : context.cuts.overlap_chi2;
        });
        for_each_lane<L>(~L::sign_bits(best) & lanes, [&](int lane) {
          tracks.place(grid, pack.first + lane, s, L::lane(own, lane), L::lane(best, lane));
        });
      }
      neighbour = present;
    }
  }

 private:
  template <class L, class Real = typename L::Real, class Index = typename L::Index>
  [[nodiscard]] FLES_INLINE Vec2<Real> slope_at(const Index& index, const Measurement<Real>& hit,
                                                const Index& neighbour, const Real& qp) const {
    const Measurement<Real> other = L::gather(context.grid.hits, neighbour);
    const Real dz = hit.z - other.z;
    const Vec2<Real> chord = limited((hit.position - other.position) * one_over(dz));
    const Vec3<Real> field = context.detector.has_smooth_field()
                                 ? context.grid.around<L>(index).field
                                 : context.field_between<L>(index, hit.position, neighbour);
    return limited(plus_product(chord, bend(chord, field), 0.5F * dz * qp));
  }
};

/// For each new track, once all have chosen.
struct UseOverlaps {
  FinderContext context;
  Candidates tracks;

  FLES_INLINE void operator()(int track) const {
    for (int s = 0; s < context.detector.station_count; ++s) {
      if (tracks.hits.at(track, s, 1) == kNone) continue;
      for (int slot = 0; slot < kSlotsPerStation; ++slot) {
        const ClusterPair pair = context.grid.clusters_of(tracks.hits.at(track, s, slot));
        context.cluster_used[pair.front] = context.cluster_used[pair.back] = 1;
      }
    }
  }
};

}  // namespace fles
