#pragma once

#include <cstdint>
#include <type_traits>

#include "reco/data/hits.hpp"
#include "reco/math/lanes.hpp"

namespace fles {

/// The columns of a Hits as stages see them, in an executor's memory.
template <bool kWritable>
struct BasicHitColumns {
  template <class T>
  using Pointer = std::conditional_t<kWritable, T*, const T*>;

  Pointer<std::uint64_t> id;
  Pointer<std::uint8_t> station;
  Pointer<float> x, y, z;
  Pointer<std::int64_t> time_ns;
  Pointer<float> time_fraction, dx, dy, dxy, dt;
  Pointer<std::int64_t> front, back;
  Pointer<float> deposit;
  Pointer<std::int32_t> sensor;  ///< Null: none.

  /// Without its deposit.
  [[nodiscard]] FLES_INLINE Hit operator[](int i) const {
    return {id[i],  station[i], x[i],     y[i],    z[i], {time_ns[i], time_fraction[i]},           dx[i], dy[i],
            dxy[i], dt[i],      front[i], back[i], 0,    sensor == nullptr ? kNoSensor : sensor[i]};
  }

  [[nodiscard]] FLES_INLINE Hit whole_hit(int i) const {
    Hit hit = (*this)[i];
    hit.deposit = deposit[i];
    return hit;
  }

  FLES_INLINE void store(int i, const Hit& hit) const requires kWritable {
    id[i] = hit.id;
    station[i] = hit.station;
    x[i] = hit.x;
    y[i] = hit.y;
    z[i] = hit.z;
    time_ns[i] = hit.time.ns;
    time_fraction[i] = hit.time.fraction;
    dx[i] = hit.dx;
    dy[i] = hit.dy;
    dxy[i] = hit.dxy;
    dt[i] = hit.dt;
    front[i] = hit.front;
    back[i] = hit.back;
    deposit[i] = hit.deposit;
    sensor[i] = hit.sensor;
  }
};

using HitColumns = BasicHitColumns<false>;
using WritableHitColumns = BasicHitColumns<true>;

/// Hits in an executor's memory.
struct ResidentHits {
  HitColumns columns;
  int count;
};

[[nodiscard]] inline ResidentHits as_resident(const WritableHitColumns& columns, int count) {
  ResidentHits hits{{}, count};
  Hits::for_each_column([](auto& to, const auto& from) { to = from; }, hits.columns, columns);
  return hits;
}

}  // namespace fles
