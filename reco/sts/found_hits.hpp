#pragma once

#include "reco/data/hit_columns.hpp"
#include "reco/exec/row_sorter.hpp"
#include "reco/sts/signals.hpp"

// From a point on a sensor to a row of hits.

namespace fles {

template <class T>
struct alignas(kRecordAlignment<T>) HitPoint {
  Vec3<T> position;
  T time_fraction;
  Sym2<T> covariance;
  T t_variance;
};

/// A hit that has no id yet.
struct alignas(64) FoundHit {
  HitPoint<float> point;
  std::int64_t front, back;
  float deposit;
  std::int32_t sensor;
  std::uint8_t station;
};

/// What a module has measured, in its own coordinates.
struct LocalHit {
  Vec2<float> position;
  Sym2<float> covariance;
  Time time;
  float t_variance;
  std::int64_t front, back;
  float deposit;
};

/// A part of the list of hits.
struct FoundHits {
  FoundHit* hits;
  std::uint64_t* keys;  ///< The time from the start of the wanted range, above the row.
  int first_row;

  template <class Out>
  FLES_INLINE void add(const SignalContext& context, const PlacedModule& module, const LocalHit& hit, Out& out) const {
    if (!context.wanted.contains(hit.time.ns) || module.is_in_hole(hit.position, hit.covariance)) return;
    out.add(1, [&](int entry) {
      const int row = first_row + entry;
      hits[row] = {{module.in_laboratory(hit.position), hit.time.fraction, transformed(hit.covariance, module.axes),
                    hit.t_variance},
                   hit.front,
                   hit.back,
                   hit.deposit,
                   module.design.sensor,
                   static_cast<std::uint8_t>(module.design.station)};
      keys[row] =
          static_cast<std::uint64_t>(hit.time.ns - context.wanted.begin_ns) << 32U | static_cast<std::uint64_t>(row);
    });
  }
};

/// For each hit in order of time. Its id is its bin and its rank in that.
struct StoreHits {
  List list;
  SignalContext context;
  const std::uint64_t* order;  ///< The sorted FoundHits::keys.
  const FoundHit* found;
  WritableHitColumns out;
  std::int64_t* id_of_found;  ///< May be null.
  int first_time;             ///< Earlier hits only count for the ranks.

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& rows) const {
    const bool has_room =
        pack.first + pack.count <= kMostRanks || bin_at(pack.first) != bin_at(larger(pack.first - kMostRanks / 2, 0));
    if (has_room && time_at(pack.first) >= first_time) [[likely]] {
      return rows.add(pack.count, [&](int row) { store<L>(pack, row); });
    }
    for (int i = pack.first; i < pack.first + pack.count; ++i) {
      if (time_at(i) < first_time) continue;
      if (i < kMostRanks || bin_at(i) != bin_at(i - kMostRanks)) {
        rows.add(1, [&](int row) { store<OneLane<float>>({i, 1}, row); });
      } else if (Out::kFirstCall) {
        context.count(&DigiCounts::hits_dropped, context.wanted.begin_ns + time_at(i));
        context.mark_crowded(context.wanted.begin_ns + time_at(i));
      }
    }
  }

 private:
  static constexpr int kAhead = 32;  ///< Within kSpareEntries.
  static constexpr int kMostRanks = 1 << HitCuts::kRankBits;

  [[nodiscard]] FLES_INLINE int time_at(int i) const { return static_cast<int>(order[i] >> 32U); }
  [[nodiscard]] FLES_INLINE unsigned bin_at(int i) const {
    return static_cast<unsigned>(time_at(i)) / HitCuts::kIdBinNs;
  }

  template <class L>
  FLES_INLINE void store(Pack pack, int row) const {
    using Real = typename L::Real;

    typename L::Index sources{};
    int first_of_bin = gallop_back(0, pack.first, [&](int i) { return bin_at(i) < bin_at(pack.first); });
    for (int lane = 0; lane < pack.count; ++lane) {
      const int i = pack.first + lane;
      first_of_bin = bin_at(i) == bin_at(first_of_bin) ? first_of_bin : i;
      const FoundHit& hit = found[row_in(order[i])];
      prefetch(found + row_in(order[i + kAhead]));
      const std::int64_t ns = context.wanted.begin_ns + time_at(i);
      const std::uint64_t id = HitCuts::hit_id(ns, i - first_of_bin);
      L::set_lane(sources, lane, row_in(order[i]));
      if (id_of_found != nullptr) id_of_found[row_in(order[i])] = static_cast<std::int64_t>(id);
      out.id[row + lane] = id;
      out.time_ns[row + lane] = ns;
      out.front[row + lane] = hit.front;
      out.back[row + lane] = hit.back;
      out.station[row + lane] = hit.station;
      out.sensor[row + lane] = hit.sensor;
      out.deposit[row + lane] = hit.deposit;
    }
    const HitPoint<Real> point = L::gather(&found->point, sources, sizeof(FoundHit));
    const Real dx = sqrt(point.covariance.xx);
    const Real dy = sqrt(point.covariance.yy);
    // Rounding must not make a long, thin error ellipse a line.
    const Real most_dxy = 0.99999F * dx * dy;
    L::store(out.x + row, point.position.x);
    L::store(out.y + row, point.position.y);
    L::store(out.z + row, point.position.z);
    L::store(out.time_fraction + row, point.time_fraction);
    L::store(out.dx + row, dx);
    L::store(out.dy + row, dy);
    L::store(out.dxy + row, clamped<Real>(point.covariance.xy, 0.0F - most_dxy, most_dxy));
    L::store(out.dt + row, sqrt(point.t_variance));
  }
};

}  // namespace fles
