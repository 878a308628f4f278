#pragma once

#include "reco/data/hit_columns.hpp"
#include "reco/exec/row_sorter.hpp"
#include "reco/sts/crossings.hpp"
#include "reco/sts/pixels.hpp"

// From a point on a sensor to a row of hits.

namespace fles {

/// The hits in order of time.
struct HitOrder {
  const std::uint64_t* keys;  ///< See CrossClusters::keys.
  int count;
  int* first_of_bin;  ///< Only for the bins of ids that have a hit.

  [[nodiscard]] FLES_INLINE int time_at(int i) const { return static_cast<int>(keys[i] >> 32U); }
  [[nodiscard]] FLES_INLINE unsigned bin_at(int i) const {
    return static_cast<unsigned>(time_at(i)) / HitCuts::kIdBinNs;
  }
  [[nodiscard]] FLES_INLINE int rank_at(int i) const { return i - first_of_bin[bin_at(i)]; }
};

/// For each hit in order of time.
struct BoundIdBins {
  static constexpr bool kInLanes = true;
  HitOrder order;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    if (pack.first > 0 && order.bin_at(pack.first - 1) == order.bin_at(pack.first + pack.count - 1)) return;
    for (int i = pack.first; i < pack.first + pack.count; ++i) {
      if (i == 0 || order.bin_at(i - 1) != order.bin_at(i)) order.first_of_bin[order.bin_at(i)] = i;
    }
  }
};

/// For each hit in order of time: lists it if it is wanted and gets an id, which is its bin and its rank in that.
struct ListKeptHits {
  static constexpr int kMostRanks = 1 << HitCuts::kRankBits;
  List list;
  SignalContext context;
  HitOrder order;
  int first_time;  ///< Earlier hits only count for the ranks.
  int* kept;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    unsigned bits = first_lanes<L>(pack.count);
    if (Out::kFirstCall &&
        (order.time_at(pack.first) < first_time || order.rank_at(pack.first) + pack.count > kMostRanks)) {
      for (int lane = 0; lane < pack.count; ++lane) bits &= ~((is_kept(pack.first + lane) ? 0U : 1U) << lane);
    }
    out.add(count_bits(bits), [&](int entry) { L::store_set_bits(kept + entry, bits, pack.first); });
  }

 private:
  [[nodiscard]] FLES_INLINE bool is_kept(int i) const {
    if (order.time_at(i) < first_time) return false;
    if (order.rank_at(i) < kMostRanks) return true;
    context.count(&DigiCounts::hits_dropped, context.wanted.begin_ns + order.time_at(i));
    context.mark_crowded(context.wanted.begin_ns + order.time_at(i));
    return false;
  }
};

/// For each kept hit.
struct StoreHits {
  static constexpr bool kInLanes = true;
  SignalContext context;
  HitOrder order;
  const int* kept;
  const PixelHit* pixel_hits;
  int first_crossing;  ///< The rows before it are those of pixel hits.
  const StripCrossing<float>* crossings;
  const StripCluster<float>* clusters;
  WritableHitColumns out;
  /// See ClusterSharers. The clusters of pixels come first, as their hits do.
  std::uint64_t* cluster_pairs;
  int* row_of_cluster;
  std::int64_t* id_of_found;  ///< May be null.

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    prefetch_columns<L>(pack.first, out.id, out.x, out.y, out.z, out.time_ns, out.time_fraction, out.dx, out.dy,
                        out.dxy, out.dt, out.front, out.back, out.deposit, out.sensor, out.station, cluster_pairs,
                        kept);
    const auto place = load_pack<L>(kept, pack);
    const auto [found, time] = L::gather(order.keys, place);
    if (L::sign_bits(found - first_crossing) == 0) [[likely]] {
      if constexpr (L::kWidth > 1) prefetch_after<L>({kept[pack.first], L::kWidth});
      store_strip_hits<L>(found, pack);
    } else {
      for (int lane = 0; lane < pack.count; ++lane) {
        if (L::kWidth == 1 || L::lane(found, lane) < first_crossing) {
          store_pixel_hit(L::lane(found, lane), pack.first + lane);
        } else {
          store_strip_hits<OneLane<float>>(L::lane(found, lane), {pack.first + lane, 1});
        }
      }
    }
    const auto rank = place - gather_alike<L>(order.first_of_bin, time / HitCuts::kIdBinNs);
    for (int lane = 0; lane < pack.count; ++lane)
      store_id(L::lane(found, lane), L::lane(time, lane), L::lane(rank, lane), pack.first + lane);
  }

 private:
  /// Crossings and clusters are in order of module, and so far apart for neighbours in time.
  template <class L>
  FLES_INLINE void prefetch_after(Pack pack) const {
    constexpr int kAhead = 16;
    if (pack.first + 2 * kAhead + L::kWidth > order.count) return;
    FLES_UNROLL
    for (int i = 0; i < L::kWidth; ++i) {
      prefetch(crossings + row_in(order.keys[pack.first + i + 2 * kAhead]));
      const int row = row_in(order.keys[pack.first + i + kAhead]);
      if (row < first_crossing) continue;
      prefetch(clusters + same_bytes<int>(crossings[row].front));
      prefetch(clusters + same_bytes<int>(crossings[row].back));
    }
  }

  FLES_INLINE void store_id(int found, int time, int rank, int row) const {
    const std::int64_t ns = context.wanted.begin_ns + time;
    const std::uint64_t id = HitCuts::hit_id(ns, rank);
    if (id_of_found != nullptr) id_of_found[found] = static_cast<std::int64_t>(id);
    out.id[row] = id;
    out.time_ns[row] = ns;
  }

  FLES_INLINE void store_pixel_hit(int cluster, int row) const {
    const PixelHit& found = pixel_hits[cluster];
    const ModuleFrame<float>& frame = context.frames[found.module];
    out.front[row] = out.back[row] = kNoCluster;
    OneLane<float>::store(cluster_pairs + row, {cluster, cluster});
    row_of_cluster[cluster] = row;
    out.station[row] = static_cast<std::uint8_t>(same_bytes<int>(frame.station));
    store<OneLane<float>>(frame, found.hit, row);
  }

  template <class L>
  FLES_INLINE void store_strip_hits(const typename L::Index& found, Pack pack) const {
    const int row = pack.first;
    using Real = typename L::Real;
    const StripCrossing<Real> crossing = L::gather(crossings, found);
    const ClusterCross<Real> pair{L::gather(clusters, as_index<L>(crossing.front)),
                                  L::gather(clusters, as_index<L>(crossing.back))};
    const ModuleFrame<Real> frame =
        L::gather(context.frames, as_index<L>(pair.front.channel) >> (StripKeys::kStripBits + 1));
    store<L>(frame,
             {pair.position(frame, crossing.apart), pair.covariance(frame), crossing.time_fraction,
              pair.back_share() * pair.back.t_variance, frame.kev_per_count * pair.charge()},
             row);
    for (int lane = 0; lane < pack.count; ++lane) {
      const auto at = [&](const Real& field) { return same_bytes<int>(L::lane(field, lane)); };
      out.front[row + lane] = cluster_id(context, at(pair.front.time), at(pair.front.channel));
      out.back[row + lane] = cluster_id(context, at(pair.back.time), at(pair.back.channel));
      out.station[row + lane] = static_cast<std::uint8_t>(at(frame.station));
      row_of_cluster[first_crossing + at(crossing.front)] = row + lane;
      row_of_cluster[first_crossing + at(crossing.back)] = row + lane;
    }
    L::store(cluster_pairs + row,
             {as_index<L>(crossing.front) + first_crossing, as_index<L>(crossing.back) + first_crossing});
  }

  template <class L, class Real = typename L::Real>
  FLES_INLINE void store(const ModuleFrame<Real>& frame, const LocalHit<Real>& hit, int row) const {
    const Vec3<Real> position = frame.in_laboratory(hit.position);
    const Sym2<Real> covariance = transformed(hit.covariance, frame.axes);
    const Real dx = sqrt(covariance.xx);
    const Real dy = sqrt(covariance.yy);
    // Rounding must not make a long, thin error ellipse a line.
    const Real most_dxy = 0.99999F * dx * dy;
    L::store(out.x + row, position.x);
    L::store(out.y + row, position.y);
    L::store(out.z + row, position.z);
    L::store(out.time_fraction + row, hit.time_fraction);
    L::store(out.dx + row, dx);
    L::store(out.dy + row, dy);
    L::store(out.dxy + row, clamped<Real>(covariance.xy, 0.0F - most_dxy, most_dxy));
    L::store(out.dt + row, sqrt(hit.t_variance));
    L::store(out.deposit + row, hit.deposit);
    L::store(out.sensor + row, as_index<L>(frame.sensor));
  }
};

}  // namespace fles
