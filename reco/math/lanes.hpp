#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

// The physics is written once, for "lanes": a policy that names a number type and says how to move data in and out
// of it. This file has the policy with one lane, for plain CPU code and for a CUDA thread. backends/cpu/simd_lanes.hpp
// has the one with a track in each SIMD lane.
//
// All back ends must give the same bits. So the physics uses only + - * /, sqrt and the fused multiply-add, which
// IEEE 754 defines exactly, and no lane's result may depend on its neighbours.

#ifdef __CUDACC__
#define FLES_INLINE __host__ __device__ __forceinline__
#define FLES_UNROLL
#else
#define FLES_INLINE inline __attribute__((always_inline))
#define FLES_UNROLL _Pragma("GCC unroll 64")
#endif

#ifdef __CUDA_ARCH__
#define FLES_PRAGMA(text) _Pragma(#text)
#define FLES_UNROLL_ON_GPU(times) FLES_PRAGMA(unroll times)
#else
#define FLES_UNROLL_ON_GPU(times)
#endif

// GCC 12 keeps a const local struct in memory unless it has a mutable member, which costs the fit a fifth more
// instructions. Other compilers see no `mutable`, so clang-tidy still catches a write to a constant.
#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDACC__)
#define FLES_SPLITTABLE mutable
#else
#define FLES_SPLITTABLE
#endif

namespace fles {

/// The index of nothing. Arrays that lanes gather from have a harmless element there.
inline constexpr int kNone = -1;

using std::abs;
using std::sqrt;

template <class T>
FLES_INLINE T select(bool condition, T yes, T no) {
  return condition ? yes : no;
}
FLES_INLINE bool any(bool condition) { return condition; }
FLES_INLINE bool all(bool condition) { return condition; }

/// Lanes that have an instruction for these specialise it.
template <class T>
struct MinMax {
  FLES_INLINE static T smaller(T a, T b) { return select(a < b, a, b); }
  FLES_INLINE static T larger(T a, T b) { return select(a > b, a, b); }
};

/// Unlike the libraries' min and max, these treat NaN alike everywhere: they return `b`.
template <class T>
FLES_INLINE T smaller(T a, T b) {
  return MinMax<T>::smaller(a, b);
}
template <class T>
FLES_INLINE T larger(T a, T b) {
  return MinMax<T>::larger(a, b);
}
/// NaN gives `low`.
template <class T>
FLES_INLINE T clamped(T value, T low, T high) {
  return smaller(larger(value, low), high);
}
template <class T>
FLES_INLINE T square(T value) {
  return value * value;
}

/// Single precision rounds once, on every back end. Double precision runs on CPUs alone, and rounds twice.
template <class T>
struct Fused {
  FLES_INLINE static T plus(const T& sum, const T& a, const T& b) { return sum + a * b; }
  FLES_INLINE static T minus(const T& sum, const T& a, const T& b) { return sum - a * b; }
};
template <>
struct Fused<float> {
  FLES_INLINE static float plus(float sum, float a, float b) { return std::fma(a, b, sum); }
  FLES_INLINE static float minus(float sum, float a, float b) { return std::fma(-a, b, sum); }
};

/// sum + a * b
template <class T>
FLES_INLINE T plus_product(const T& sum, const std::type_identity_t<T>& a, const std::type_identity_t<T>& b) {
  return Fused<T>::plus(sum, a, b);
}
/// sum - a * b
template <class T>
FLES_INLINE T minus_product(const T& sum, const std::type_identity_t<T>& a, const std::type_identity_t<T>& b) {
  return Fused<T>::minus(sum, a, b);
}

/// A record is a struct template whose members are all of its number type, so it can be taken apart as an array.
template <template <class> class Record>
inline constexpr int kFields = static_cast<int>(sizeof(Record<float>) / sizeof(float));

/// For a record that lanes gather, four fields at a time. Of two `alignas`, GCC 12 would keep only the last.
template <class T>
inline constexpr std::size_t kRecordAlignment = alignof(T) > 4 * sizeof(float) ? alignof(T) : 4 * sizeof(float);

template <class To, class From>
FLES_INLINE To same_bytes(const From& from) {
  return __builtin_bit_cast(To, from);  // Unlike std::bit_cast, it is always inlined.
}

/// Only the host has such places. What is sent to a GPU is aligned.
template <class T>
FLES_INLINE T load_unaligned(const void* place) {
#ifdef __CUDA_ARCH__
  return *static_cast<const T*>(place);
#else
  T value;
  __builtin_memcpy(&value, place, sizeof value);
  return value;
#endif
}

template <template <class> class Record, class T>
FLES_INLINE auto fields_of(const Record<T>& record) {
  return same_bytes<std::array<T, kFields<Record>>>(record);
}

/// The record with each field converted; from float to lanes, this puts it in every lane.
template <class To, template <class> class Record, class From>
FLES_INLINE Record<To> converted(const Record<From>& record) {
  if constexpr (std::is_same_v<To, From>) {
    return record;
  } else {
    const auto from = fields_of(record);
    std::array<To, kFields<Record>> to;
    FLES_UNROLL
    for (int i = 0; i < kFields<Record>; ++i) to[i] = static_cast<To>(from[i]);
    return same_bytes<Record<To>>(to);
  }
}

/// `record = value` in the lanes where `mask` holds.
template <class Mask, template <class> class Record, class T>
FLES_INLINE void assign_where(const Mask& mask, Record<T>& record, const Record<T>& value) {
  if constexpr (std::is_same_v<Mask, bool>) {
    if (mask) record = value;
  } else {
    auto to = fields_of(record);
    const auto from = fields_of(value);
    FLES_UNROLL
    for (int i = 0; i < kFields<Record>; ++i) to[i] = select(mask, from[i], to[i]);
    record = same_bytes<Record<T>>(to);
  }
}

/// The consecutive work items that share one call of a stage, one a lane. Spare lanes repeat the last item.
struct Pack {
  int first;
  int count;
};

/// The lower and the upper 32 bits of a number in each lane.
template <class Index>
struct Halves {
  Index low, high;
};

template <class T>
struct OneLane {
  using Real = T;
  using Mask = bool;
  using Index = int;
  static constexpr int kWidth = 1;

  FLES_INLINE static Index items(Pack pack) { return pack.first; }
  FLES_INLINE static Real to_real(Index index) { return static_cast<T>(index); }
  /// Rounds towards zero.
  FLES_INLINE static Index to_index(Real value) { return static_cast<int>(value); }

  FLES_INLINE static Real load(const float* column) { return *column; }
  FLES_INLINE static void store(float* column, Real value) { *column = static_cast<float>(value); }
  FLES_INLINE static Index load(const int* column) { return *column; }
  FLES_INLINE static Index load(const std::uint8_t* column) { return *column; }
  FLES_INLINE static void store(int* column, Index value) { *column = value; }
  FLES_INLINE static Halves<Index> load(const std::uint64_t* column) {
    return {static_cast<int>(*column), static_cast<int>(*column >> 32U)};
  }
  FLES_INLINE static void store(std::uint64_t* column, Halves<Index> value) {
    *column = std::uint64_t{static_cast<std::uint32_t>(value.high)} << 32U | static_cast<std::uint32_t>(value.low);
  }
  FLES_INLINE static Index gather(const int* column, Index index) { return column[index]; }
  FLES_INLINE static Index gather(const std::int16_t* column, Index index) { return column[index]; }
  FLES_INLINE static Index gather(const std::uint8_t* column, Index index) { return column[index]; }
  FLES_INLINE static Halves<Index> gather(const std::uint64_t* column, Index index) { return load(column + index); }
  FLES_INLINE static Real gather(const float* column, Index index) { return column[index]; }
  /// The record that starts `stride * index` bytes after `first`.
  template <template <class> class Record>
  FLES_INLINE static Record<T> gather(const Record<float>* first, Index index,
                                      std::ptrdiff_t stride = sizeof(Record<float>)) {
    return converted<T>(*reinterpret_cast<const Record<float>*>(reinterpret_cast<const char*>(first) + stride * index));
  }

  FLES_INLINE static int lane(Index index, int /*lane*/) { return index; }
  FLES_INLINE static float lane(Real value, int /*lane*/) { return static_cast<float>(value); }
  template <template <class> class Record>
  FLES_INLINE static Record<float> lane(const Record<T>& record, int /*lane*/) {
    return converted<float>(record);
  }
  /// All lanes at once, which is faster than one by one.
  template <template <class> class Record>
  FLES_INLINE static void split(const Record<T>& record, std::array<Record<float>, kWidth>& records) {
    records[0] = converted<float>(record);
  }
  FLES_INLINE static void set_lane(Index& index, int /*lane*/, int value) { index = value; }

  /// Bit `i` is set if the mask holds in lane `i`.
  FLES_INLINE static unsigned bits(Mask mask) { return mask ? 1U : 0U; }
  /// The same for the lanes that are negative.
  FLES_INLINE static unsigned sign_bits(Index index) { return index < 0 ? 1U : 0U; }
  /// For a mask, or a comparison of indices.
  FLES_INLINE static Index minus_one_if(Mask mask) { return mask ? -1 : 0; }
  /// Zeros come in from the top.
  FLES_INLINE static Index shifted_down(Index index, int by) {
    return static_cast<int>(static_cast<std::uint32_t>(index) >> by);
  }
  /// In each lane, how many of the bits below its own are set.
  FLES_INLINE static Index ranks(unsigned /*bits*/) { return 0; }
  /// The values of the lanes of `bits`, moved to the first lanes. The others are undefined.
  template <class Value>
  FLES_INLINE static Value compressed(Value value, unsigned /*bits*/) {
    return value;
  }
  /// Writes `first + i` for each set bit `i` to `out`. It may write kWidth values whatever the bits are.
  FLES_INLINE static void store_set_bits(int* out, unsigned bits, int first) {
    if (bits != 0) *out = first;
  }
};

FLES_INLINE int count_bits(unsigned bits) {
#ifdef __CUDA_ARCH__
  return __popc(bits);
#else
  return __builtin_popcount(bits);
#endif
}

/// `bits` must not be zero.
FLES_INLINE int lowest_bit(unsigned bits) {
#ifdef __CUDA_ARCH__
  return __ffs(static_cast<int>(bits)) - 1;
#else
  return __builtin_ctz(bits);
#endif
}

/// Calls `visit(i)` for each set bit `i`, lowest first.
template <class Visit>
FLES_INLINE void for_each_bit(unsigned bits, Visit&& visit) {
  for (; bits != 0; bits &= bits - 1) visit(lowest_bit(bits));
}

/// The same for the bits of lanes. A GPU then knows the lane, and keeps what it indexes in registers.
template <class L, class Visit>
FLES_INLINE void for_each_lane(unsigned lanes, Visit&& visit) {
  if constexpr (L::kWidth == 1) {
    if (lanes != 0) visit(0);
  } else {
    for_each_bit(lanes, visit);
  }
}

/// The bits of the first `count` lanes; `count` may be larger than the width, but not negative.
template <class L>
FLES_INLINE unsigned first_lanes(int count) {
  return (1U << (count < L::kWidth ? count : L::kWidth)) - 1;
}

}  // namespace fles
