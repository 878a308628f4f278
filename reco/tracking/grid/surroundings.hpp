#pragma once

#include "reco/math/matrix.hpp"
#include "reco/math/packs.hpp"

namespace fles {

/// The field and material that decide how tracks bend around a hit. See StationModel.
template <class T>
struct Surroundings {
  Vec3<T> field;
  T scattering;
  Vec3<T> field_from_target;
  T scattering_from_target;
};

/// The same in half the bytes, as most stages of the finder wait for them. Each number is rounded to the upper 16 bits
/// of its float. It is then off by 0.15% on average and 0.4% at most, which is well below kBendError.
template <class T>
struct alignas(kRecordAlignment<T>) PackedSurroundings {
  std::array<T, kFields<Surroundings> / 2> pairs;  ///< The bits of indices.
};

inline constexpr int kUpperHalf = -(1 << 16);

template <class L, class Real = typename L::Real>
[[nodiscard]] FLES_INLINE PackedSurroundings<Real> packed(const Surroundings<Real>& whole) {
  const auto fields = fields_of(whole);
  const auto rounded = [&](int i) { return as_index<L>(fields[i]) + (1 << 15); };
  PackedSurroundings<Real> result;
  FLES_UNROLL
  for (int i = 0; i < kFields<PackedSurroundings>; ++i)
    result.pairs[i] = as_field<L>((rounded(2 * i) & kUpperHalf) | L::shifted_down(rounded(2 * i + 1), 16));
  return result;
}

template <class L, class Real = typename L::Real>
[[nodiscard]] FLES_INLINE Surroundings<Real> unpacked(const PackedSurroundings<Real>& stored) {
  const auto upper = [&](int i) { return as_field<L>(as_index<L>(stored.pairs[i]) & kUpperHalf); };
  const auto lower = [&](int i) { return as_field<L>(as_index<L>(stored.pairs[i]) << 16); };
  return {{upper(0), lower(0), upper(1)}, lower(1), {upper(2), lower(2), upper(3)}, lower(3)};
}

}  // namespace fles
