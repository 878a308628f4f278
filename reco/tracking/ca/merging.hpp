#pragma once

#include "reco/tracking/ca/candidates.hpp"
#include "reco/tracking/ca/deflection.hpp"
#include "reco/tracking/ca/gathering.hpp"

// Clone merging. A hard scatter, far in the tail, breaks a track into two that are each found. They are joined if one
// starts where the other ends, they agree in momentum, and only one of the two kinks at the joint is unusual.
namespace fles {

struct Merging {
  FinderContext context;
  Candidates tracks;
  std::uint64_t* owner;   ///< By hit, zeroed: 1 + a track that has it and that could continue another.
  int* continuation;      ///< By track: the one that it would like to go on with, or kNone.
  std::uint64_t* suitor;  ///< By track, zeroed: the best bid to go on with it.

  [[nodiscard]] FLES_INLINE int last_station(int track) const {
    return tracks.next_station(track, context.detector.station_count - 1, -1);
  }
};

/// For each track.
struct MarkLateTracks {
  Merging merging;

  FLES_INLINE void operator()(int track) const {
    if (merging.tracks.next_station(track, 0, 1) < static_cast<int>(kMinStations) - 1) return;
    merging.tracks.for_each_hit(track, [&](int hit) { atomic_max(merging.owner + hit, track + 1); });
  }
};

/// For each track.
struct FindContinuations {
  static constexpr bool kInLanes = true;
  Merging merging;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    for (int track = pack.first; track < pack.first + pack.count; ++track) {
      Best best{kNone, merging.context.cuts.merge_chi2};
      const int last = merging.last_station(track);
      // The other track must have a hit on `s` and one more.
      const int end = smaller(last + 2 + merging.context.cuts.max_holes, merging.context.detector.station_count - 1);
      for (int s = last + 1; s < end; ++s) look_on<L>(s, track, last, best);
      merging.continuation[track] = best.track;
      if (best.track == kNone) continue;
      const auto rank =
          static_cast<std::uint64_t>(static_cast<int>((1 - best.chi2 / merging.context.cuts.merge_chi2) * 0x1p20F));
      atomic_max(merging.suitor + best.track, (rank + 1) << 32 | static_cast<std::uint32_t>(track));
    }
  }

 private:
  using Scalar = OneLane<float>;

  struct Best {
    int track;
    float chi2;
  };

  template <class L>
  FLES_INLINE void look_on(int s, int track, int last, Best& best) const {
    const FinderContext& context = merging.context;
    const Grid& grid = context.grid;
    const SlotView& hits = merging.tracks.hits;
    const Estimate<float>& own = merging.tracks.entries[track].estimate;
    const int layer_index = grid.layer_at(s, merging.tracks.entries[track].window);
    const Layer& layer = grid.layers[layer_index];
    const int before = hits.at(track, merging.tracks.next_station(track, last - 1, -1));
    const int end = hits.at(track, last);
    const float scale = scattering_scale(square(own.qp) + own.qp_variance, context.cuts.mass);

    // As if the track ran straight on, and then corrected by the kink that the field makes.
    const Measurement<float>& a = grid.hits[before];
    const Measurement<float>& b = grid.hits[end];
    const float dz = layer.shape.z - b.z;
    Measurement<float> straight = b;
    straight.z = layer.shape.z;
    straight.position = b.position + (b.position - a.position) * (dz / (b.z - a.z));
    Vec3<float> field = grid.around(end).field;
    if (!context.detector.has_smooth_field()) {
      const float share = dz / (layer.shape.z - a.z);
      field =
          context.field_between<Scalar>(end, b.position, before) * (1 - share) +
          field_towards<Scalar>(context.detector, static_cast<float>(last), static_cast<float>(s), b.position) * share;
    }
    const Deflection<float> expected = kink_of(a, b, straight, field, grid.around(end).scattering);
    const float flight = dz * (1 / kLightSpeed);
    const Vec2<float> variance = expected.total_variance(scale) * square(dz);
    const Prediction<float> predicted{straight.position + expected.per_qp * (own.qp * dz),
                                      (b.position - a.position) * (1 / (b.z - a.z)),
                                      layer.shape.z,
                                      {variance.x, 0, variance.y},
                                      b.t,
                                      flight,
                                      b.t_variance + square(flight),
                                      best.chi2};

    const auto consider = [&](int hit) {
      const int other = static_cast<int>(merging.owner[hit]) - 1;
      if (other == kNone || merging.tracks.next_station(other, 0, 1) < last) return;
      const int next = merging.tracks.next_station(other, s + 1, 1);
      if (next == kNone) return;
      const Estimate<float>& theirs = merging.tracks.entries[other].estimate;
      const float first = kink_chi2(before, end, hit, own.qp, scale);
      const float second = kink_chi2(end, hit, hits.at(other, next), theirs.qp, scale);
      const float momentum = square(own.qp - theirs.qp) / (own.qp_variance + theirs.qp_variance);
      if (smaller(first, second) < context.cuts.triplet_chi2 && momentum < context.cuts.neighbour_chi2 &&
          first + second < best.chi2) {
        best = {other, first + second};
      }
    };
    const auto box =
        converted<typename L::Real>(region_around(context, predicted, layer.shape, context.cuts.time_sigmas));
    search_apart(
        context.all_hits(), query_for<L>(grid, L::items({layer_index, 1}), box, 1U),
        [&](int /*lane*/, int first, unsigned bits) { for_each_bit(bits, [&](int i) { consider(first + i); }); });
  }

  [[nodiscard]] FLES_INLINE float kink_chi2(int a, int b, int c, float qp, float scale) const {
    const Grid& grid = merging.context.grid;
    const Surroundings<float> middle = grid.around(b);
    const Measurement<float>* const hits = grid.hits;
    const Vec3<float> field = merging.context.detector.has_smooth_field()
                                  ? middle.field
                                  : kink_field<Scalar>(merging.context, a, b, c, hits[b].position,
                                                       (hits[b].z - hits[a].z) / (hits[c].z - hits[a].z));
    return chi2_of(kink_of(hits[a], hits[b], hits[c], field, middle.scattering), scale, qp);
  }
};

/// For each track: one that continues no other takes over the hits of those that continue it.
struct JoinTracks {
  Merging merging;

  FLES_INLINE void operator()(int head) const {
    if (merging.suitor[head] != 0) {
      merging.tracks.entries[head].state = Candidate::kRejected;
      return;
    }
    const SlotView& hits = merging.tracks.hits;
    for (int track = head;;) {
      const int next = merging.continuation[track];
      if (next == kNone || static_cast<int>(merging.suitor[next] & 0xFFFFFFFFU) != track) return;
      for (int slot = (merging.last_station(head) + 1) * kSlotsPerStation; slot < hits.stride; ++slot) {
        hits.row(head)[slot] = hits.row(next)[slot];
      }
      track = next;
    }
  }
};

}  // namespace fles
