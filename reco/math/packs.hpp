#pragma once

#include "reco/math/warp.hpp"

// Ways for lanes to read that are cheaper than a gather where the rows allow.
namespace fles {

/// The bits of all lanes.
template <class L>
inline constexpr unsigned kAllLanes = (1U << L::kWidth) - 1;

/// The rows of a pack. It reads no other, so spare lanes hold valid values.
template <class L, class T>
FLES_INLINE auto load_pack(const T* column, Pack pack) {
  if (L::kWidth == 1 || pack.count == L::kWidth) [[likely]]
    return L::load(column + pack.first);
  return L::gather(column, L::items(pack));
}

template <class L>
FLES_INLINE bool are_alike(const typename L::Index& index) {
  return L::sign_bits(L::minus_one_if(index != L::lane(index, 0))) == 0;
}

/// L::gather() for lanes that mostly have the same index.
template <class L, template <class> class Record>
FLES_INLINE Record<typename L::Real> gather_alike(const Record<float>* first, const typename L::Index& index,
                                                  std::ptrdiff_t stride = sizeof(Record<float>)) {
  if (are_alike<L>(index)) [[likely]] {
    const auto* const fields = reinterpret_cast<const char*>(first) + stride * L::lane(index, 0);
    if constexpr (L::kWidth == 1) {
      return *reinterpret_cast<const Record<float>*>(fields);
    } else {
      std::array<typename L::Real, kFields<Record>> all;
      FLES_UNROLL
      for (int i = 0; i < kFields<Record>; ++i) all[i] = load_unaligned<float>(fields + i * sizeof(float));
      return same_bytes<Record<typename L::Real>>(all);
    }
  }
  return L::gather(first, index, stride);
}

/// The same for a column, or for one member of records that lie `stride` bytes apart.
template <class L, class T>
requires std::is_arithmetic_v<T> FLES_INLINE auto gather_alike(const T* first, const typename L::Index& index,
                                                               int stride = sizeof(T)) {
  using Gathered = decltype(L::gather(first, index));
  const int step = stride / static_cast<int>(sizeof(T));
  if (!are_alike<L>(index)) [[unlikely]]
    return L::gather(first, index * step);
  const T value = first[L::lane(index, 0) * step];
  if constexpr (std::is_same_v<T, float>) {
    return Gathered(value);
  } else {
    return Gathered{} + value;
  }
}

/// The lower 32 bits of the product.
template <class L>
FLES_INLINE typename L::Index wrapped_product(const typename L::Index& index, std::uint32_t factor) {
  if constexpr (L::kWidth == 1) {
    return static_cast<int>(static_cast<std::uint32_t>(index) * factor);
  } else {
    return same_bytes<typename L::Index>(same_bytes<typename L::Unsigned>(index) * factor);
  }
}

/// A field of a record may hold the bits of an index.
template <class L>
FLES_INLINE typename L::Index as_index(const typename L::Real& field) {
  return same_bytes<typename L::Index>(field);
}
template <class L>
FLES_INLINE typename L::Real as_field(const typename L::Index& index) {
  return same_bytes<typename L::Real>(index);
}

/// Writes a record for each lane, also for the spare ones.
template <class L, template <class> class Record>
FLES_INLINE void store_lanes(Record<float>* out, const Record<typename L::Real>& record) {
  if constexpr (L::kWidth == 1) {
    store_in_row(out, converted<float>(record));
  } else {
    L::split(record, *reinterpret_cast<std::array<Record<float>, L::kWidth>*>(out));
  }
}

}  // namespace fles
