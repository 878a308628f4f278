#pragma once

#include "reco/data/hit_columns.hpp"
#include "reco/detector/hit_limits.hpp"
#include "reco/exec/prefetch.hpp"
#include "reco/math/packs.hpp"

namespace fles {

/// The HitLimits of one of the tracker's stations, as a record that lanes can gather.
template <class T>
struct alignas(kRecordAlignment<T>) StationLimits {
  T z_low, z_high;
  std::array<T, 2> reach;
  T max_dt;
  T dedx_per_kev;  ///< As in StationModel.
  std::array<T, 2> unused;
};

/// A pack of rows of the tracker's hits.
template <class L>
struct CheckedHits {
  using Real = typename L::Real;

  Real x, y, z, time_fraction, dx, dy, dxy, dt;
  typename L::Index station;  ///< Zero for an unknown one.
  Halves<typename L::Index> time_ns, front, back;
  Real dedx_per_kev;
  unsigned accepted;  ///< The lanes of the hits that the setup can have made.

  FLES_INLINE CheckedHits(const HitColumns& columns, Pack rows, const StationLimits<float>* by_station, int stations)
      : x(load_pack<L>(columns.x, rows)),
        y(load_pack<L>(columns.y, rows)),
        z(load_pack<L>(columns.z, rows)),
        time_fraction(load_pack<L>(columns.time_fraction, rows)),
        dx(load_pack<L>(columns.dx, rows)),
        dy(load_pack<L>(columns.dy, rows)),
        dxy(load_pack<L>(columns.dxy, rows)),
        dt(load_pack<L>(columns.dt, rows)),
        station(load_pack<L>(columns.station, rows)),
        time_ns(halves_of(columns.time_ns, rows)),
        front(halves_of(columns.front, rows)),
        back(halves_of(columns.back, rows)) {
    prefetch_columns<L>(rows.first, columns.station, columns.x, columns.y, columns.z, columns.time_ns,
                        columns.time_fraction, columns.dx, columns.dy, columns.dxy, columns.dt, columns.front,
                        columns.back, columns.deposit);
    const auto is_unknown = L::minus_one_if(station >= stations);
    station &= ~is_unknown;
    const StationLimits<Real> limits = L::gather(by_station, station);
    dedx_per_kev = limits.dedx_per_kev;
    accepted = L::bits(HitLimits::accepts_measures(limits, *this) && HitLimits::is_fraction(time_fraction)) &
               ~L::sign_bits(is_unknown | unless_cluster(front) | unless_cluster(back)) & first_lanes<L>(rows.count);
    // Only times near the limit need a close look.
    constexpr int kSafeHigh = (kMaxTimeNs >> 32) - 1;
    const auto high = time_ns.high;
    for_each_lane<L>(L::sign_bits(L::minus_one_if(high > kSafeHigh || high < -kSafeHigh)) & accepted, [&](int lane) {
      if (!HitLimits::is_whole_time(columns.time_ns[rows.first + lane])) accepted &= ~(1U << lane);
    });
  }

 private:
  [[nodiscard]] FLES_INLINE static Halves<typename L::Index> halves_of(const std::int64_t* column, Pack rows) {
    return load_pack<L>(reinterpret_cast<const std::uint64_t*>(column), rows);
  }

  /// Negative for a number below kNoCluster.
  [[nodiscard]] FLES_INLINE static typename L::Index unless_cluster(const Halves<typename L::Index>& number) {
    static_assert(kNoCluster == -1);
    const auto [low, high] = number;
    return high & L::minus_one_if((low & high) != -1);
  }
};

}  // namespace fles
