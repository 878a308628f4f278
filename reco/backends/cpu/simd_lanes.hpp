#pragma once

#include <immintrin.h>

#include <bit>
#include <xsimd/xsimd.hpp>

#include "reco/math/roots.hpp"

// Lanes with a track in each element of a SIMD register. xsimd does the arithmetic. The moves that it lacks, between
// records and lanes, are the only intrinsics in the project.
namespace fles {

template <class T, int kSize>
struct Vector {
  using Type [[gnu::vector_size(kSize * sizeof(T))]] = T;
};

template <class Arch>
inline constexpr bool kIsDouble<xsimd::batch<double, Arch>> = true;

/// The instructions return their second operand for NaN, but xsimd does not promise which that is.
template <class T, class Arch>
struct MinMax<xsimd::batch<T, Arch>> {
  using Real = xsimd::batch<T, Arch>;
  static constexpr bool kSingle = std::is_same_v<T, float>;

  FLES_INLINE static Real smaller(const Real& a, const Real& b) {
    if constexpr (sizeof(Real) == 16) {
      if constexpr (kSingle)
        return _mm_min_ps(a, b);
      else
        return _mm_min_pd(a, b);
    } else if constexpr (sizeof(Real) == 32) {
      if constexpr (kSingle)
        return _mm256_min_ps(a, b);
      else
        return _mm256_min_pd(a, b);
    } else {
      if constexpr (kSingle)
        return _mm512_min_ps(a, b);
      else
        return _mm512_min_pd(a, b);
    }
  }
  FLES_INLINE static Real larger(const Real& a, const Real& b) {
    if constexpr (sizeof(Real) == 16) {
      if constexpr (kSingle)
        return _mm_max_ps(a, b);
      else
        return _mm_max_pd(a, b);
    } else if constexpr (sizeof(Real) == 32) {
      if constexpr (kSingle)
        return _mm256_max_ps(a, b);
      else
        return _mm256_max_pd(a, b);
    } else {
      if constexpr (kSingle)
        return _mm512_max_ps(a, b);
      else
        return _mm512_max_pd(a, b);
    }
  }
};

/// SSE2 has no such instruction. A product of floats is exact as a double, so going through a double rounds wrongly
/// only where that lies halfway between two floats, or below the normal ones.
template <class Floats>
__attribute__((noinline)) Floats fused_through_doubles(Floats sum, Floats a, Floats b) {
  const auto half = [&](auto pick) { return _mm_cvtps_pd(pick(a)) * _mm_cvtps_pd(pick(b)) + _mm_cvtps_pd(pick(sum)); };
  const __m128d low = half([](Floats all) { return all; });
  const __m128d high = half([](Floats all) { return _mm_movehl_ps(all, all); });
  using Ints = Vector<int, 4>::Type;
  const auto tails = same_bytes<Ints>(_mm_shuffle_ps(_mm_castpd_ps(low), _mm_castpd_ps(high), _MM_SHUFFLE(2, 0, 2, 0)));
  const auto heads = same_bytes<Ints>(_mm_shuffle_ps(_mm_castpd_ps(low), _mm_castpd_ps(high), _MM_SHUFFLE(3, 1, 3, 1)));
  constexpr int kHalfway = 1 << 28;
  constexpr int kLeastNormal = (1023 - 126) << 20;
  const Ints size = heads & 0x7FFFFFFF;
  const Ints doubtful = ((tails & (2 * kHalfway - 1)) == kHalfway) | ((size < kLeastNormal) & (size > 0));
  Floats result = _mm_movelh_ps(_mm_cvtpd_ps(low), _mm_cvtpd_ps(high));
  for_each_bit(_mm_movemask_ps(same_bytes<__m128>(doubtful)),
               [&](int lane) { result[lane] = std::fma(a[lane], b[lane], sum[lane]); });
  return result;
}

template <class Arch>
struct Fused<xsimd::batch<float, Arch>> {
  using Real = xsimd::batch<float, Arch>;

  FLES_INLINE static Real plus(const Real& sum, const Real& a, const Real& b) {
    if constexpr (sizeof(Real) == 16) {
      return fused_through_doubles<typename Vector<float, Real::size>::Type>(sum.data, a.data, b.data);
    } else if constexpr (sizeof(Real) == 32) {
      return _mm256_fmadd_ps(a, b, sum);
    } else {
      return _mm512_fmadd_ps(a, b, sum);
    }
  }
  FLES_INLINE static Real minus(const Real& sum, const Real& a, const Real& b) {
    if constexpr (sizeof(Real) == 16) {
      return plus(sum, -a, b);
    } else if constexpr (sizeof(Real) == 32) {
      return _mm256_fnmadd_ps(a, b, sum);
    } else {
      return _mm512_fnmadd_ps(a, b, sum);
    }
  }
};

template <class T, class Arch>
struct SimdLanes {
  using Real = xsimd::batch<T, Arch>;
  using Mask = xsimd::batch_bool<T, Arch>;
  static constexpr int kWidth = static_cast<int>(Real::size);
  using Index = typename Vector<int, kWidth>::Type;
  using Unsigned = typename Vector<std::uint32_t, kWidth>::Type;
  using Floats = typename Vector<float, kWidth>::Type;
  using Register = typename Vector<T, kWidth>::Type;

  FLES_INLINE static Index items(Pack pack) {
    Index lanes{};
    for (int lane = 0; lane < kWidth; ++lane) lanes[lane] = lane;
    const Index last = Index{} + (pack.count - 1);
    return pack.first + (lanes < last ? lanes : last);
  }
  FLES_INLINE static Real to_real(Index index) { return same_bytes<Real>(__builtin_convertvector(index, Register)); }
  FLES_INLINE static Index to_index(const Real& value) {
    return __builtin_convertvector(same_bytes<Register>(value), Index);
  }

  FLES_INLINE static Real load(const float* column) {
    Floats values;
    std::memcpy(&values, column, sizeof(values));
    return widened(values);
  }
  FLES_INLINE static void store(float* column, const Real& value) {
    const Floats values = narrowed(value);
    std::memcpy(column, &values, sizeof(values));
  }
  FLES_INLINE static Index load(const int* column) { return load_unaligned<Index>(column); }
  FLES_INLINE static Index load(const std::uint8_t* column) {
    if constexpr (kWidth == 16) {
      return same_bytes<Index>(_mm512_cvtepu8_epi32(load_unaligned<__m128i>(column)));
    } else if constexpr (kWidth == 8) {
      return same_bytes<Index>(_mm256_cvtepu8_epi32(_mm_loadu_si64(column)));
    } else {
      return gather(column, items({0, kWidth}));
    }
  }
  FLES_INLINE static void store(int* column, const Index& value) { std::memcpy(column, &value, sizeof(value)); }
  FLES_INLINE static Halves<Index> load(const std::uint64_t* column) {
    return halves_of(load_unaligned<Index>(column), load_unaligned<Index>(column + kWidth / 2), kLanes);
  }
  FLES_INLINE static void store(std::uint64_t* column, const Halves<Index>& value) {
    const Index first = joined<0>(value, kLanes);
    const Index second = joined<kWidth / 2>(value, kLanes);
    std::memcpy(column, &first, sizeof(first));
    std::memcpy(column + kWidth / 2, &second, sizeof(second));
  }
  FLES_INLINE static Index gather(const int* column, Index index) { return picked<int>(column, index, kLanes); }
  FLES_INLINE static Index gather(const std::int16_t* column, Index index) {
    return picked<int>(column, index, kLanes);
  }
  FLES_INLINE static Index gather(const std::uint8_t* column, Index index) {
    return picked<int>(column, index, kLanes);
  }
  FLES_INLINE static Halves<Index> gather(const std::uint64_t* column, Index index) {
    const auto rows = in_memory(index);
    const auto half = [&]<int... kLane>(int first, std::integer_sequence<int, kLane...>) {
      return same_bytes<Index>(typename Vector<std::uint64_t, kWidth / 2>::Type{column[rows[first + kLane]]...});
    };
    constexpr std::make_integer_sequence<int, kWidth / 2> kHalf;
    return halves_of(half(0, kHalf), half(kWidth / 2, kHalf), kLanes);
  }
  FLES_INLINE static Real gather(const float* column, Index index) {
    return widened(picked<float>(column, index, kLanes));
  }

  /// Loads four fields of each lane's record at a time and transposes them, which beats a hardware gather.
  template <template <class> class Record>
  FLES_INLINE static Record<Real> gather(const Record<float>* first, Index index,
                                         std::ptrdiff_t stride = sizeof(Record<float>)) {
    static_assert(kFields<Record> % 4 == 0 && alignof(Record<float>) % 8 == 0);
    // Addressing multiplies by 8 for free. Strides are multiples of 16, as the records are aligned.
    const auto words = in_memory(index * static_cast<int>(stride / 8));
    std::array<const float*, kWidth> rows;
    FLES_UNROLL
    for (int lane = 0; lane < kWidth; ++lane) {
      rows[lane] =
          reinterpret_cast<const float*>(reinterpret_cast<const char*>(first) + std::ptrdiff_t{8} * words[lane]);
    }
    std::array<Real, kFields<Record>> fields;
    constexpr int kInOctets = kWidth == 16 ? kFields<Record> / 8 * 8 : 0;
    if constexpr (kInOctets > 0) {
      FLES_UNROLL
      for (int field = 0; field < kInOctets; field += 8) transpose_octets(rows, field, &fields[field]);
    }
    FLES_UNROLL
    for (int field = kInOctets; field < kFields<Record>; field += 4) transpose(rows, field, &fields[field]);
    return same_bytes<Record<Real>>(fields);
  }

  FLES_INLINE static int lane(const Index& index, int lane) { return index[lane]; }
  FLES_INLINE static float lane(const Real& value, int lane) { return static_cast<float>(element(&value, lane)); }
  template <template <class> class Record>
  FLES_INLINE static Record<float> lane(const Record<Real>& record, int lane) {
    std::array<float, kFields<Record>> fields;
    const void* first = reinterpret_cast<const T*>(&record) + lane;
    asm("" : "+r"(first));  // Otherwise GCC works out an address for each field, ahead of any loop.
    FLES_UNROLL
    for (int i = 0; i < kFields<Record>; ++i) fields[i] = static_cast<float>(element(first, i * kWidth));
    return same_bytes<Record<float>>(fields);
  }
  template <template <class> class Record>
  FLES_INLINE static void split(const Record<Real>& record, std::array<Record<float>, kWidth>& records) {
    static_assert(kFields<Record> % 4 == 0);
    const auto* const fields = reinterpret_cast<const Real*>(&record);
    FLES_UNROLL
    for (int field = 0; field < kFields<Record>; field += 4) {
      const auto rows = transposed({narrowed(fields[field]), narrowed(fields[field + 1]), narrowed(fields[field + 2]),
                                    narrowed(fields[field + 3])});
      FLES_UNROLL
      for (int lane = 0; lane < kWidth; ++lane) {
        const Quad quad = quad_of(rows, lane);
        std::memcpy(reinterpret_cast<float*>(&records[lane]) + field, &quad, sizeof(quad));
      }
    }
  }
  FLES_INLINE static void set_lane(Index& index, int lane, int value) { index[lane] = value; }

  FLES_INLINE static unsigned bits(const Mask& mask) {
    static_assert(std::is_same_v<T, float>, "only the fit runs in double precision");
    if constexpr (sizeof(Real) == 16) {
      return static_cast<unsigned>(_mm_movemask_ps(mask));
    } else if constexpr (sizeof(Real) == 32) {
      return static_cast<unsigned>(_mm256_movemask_ps(mask));
    } else {
      return mask.data;
    }
  }

  FLES_INLINE static Index minus_one_if(const Mask& mask) {
    if constexpr (sizeof(Mask) == sizeof(Index)) {
      return same_bytes<Index>(mask);
    } else {
      return same_bytes<Index>(_mm512_movm_epi32(mask.data));
    }
  }

  FLES_INLINE static Index minus_one_if(const Index& comparison) { return comparison; }

  FLES_INLINE static unsigned sign_bits(const Index& index) {
    if constexpr (kWidth == 16) {
      return _mm512_movepi32_mask(same_bytes<__m512i>(index));
    } else {
      return bits(same_bytes<Mask>(index));
    }
  }

  FLES_INLINE static Index shifted_down(const Index& index, int by) {
    return same_bytes<Index>(same_bytes<Unsigned>(index) >> by);
  }

  FLES_INLINE static Index ranks(unsigned bits) {
    if constexpr (kWidth == 16) {
      const auto low = load_unaligned<__m256i>(kRanks[bits & 0xFFU].data());
      const auto high = _mm256_add_epi32(load_unaligned<__m256i>(kRanks[bits >> 8U].data()),
                                         _mm256_set1_epi32(count_bits(bits & 0xFFU)));
      return same_bytes<Index>(_mm512_inserti64x4(_mm512_zextsi256_si512(low), high, 1));
    } else {
      return load(kRanks[bits].data());
    }
  }

  template <class Value>
  FLES_INLINE static Value compressed(const Value& value, unsigned bits) {
    if constexpr (kWidth == 16) {
      return same_bytes<Value>(_mm512_maskz_compress_epi32(static_cast<__mmask16>(bits), same_bytes<__m512i>(value)));
    } else if constexpr (kWidth == 8) {
      return same_bytes<Value>(
          _mm256_permutevar8x32_epi32(same_bytes<__m256i>(value), load_unaligned<__m256i>(kSetBits[bits].data())));
    } else {
      return same_bytes<Value>(gather(in_memory(same_bytes<Index>(value)).data(), load(kSetBits[bits].data())));
    }
  }

  /// The smallest value in any lane.
  FLES_INLINE static float least(const Real& value) {
    auto values = same_bytes<Floats>(value);
    const auto fold = [&]<int kDistance, int... kLane>(std::integer_sequence<int, kLane...>) {
      const Floats other = __builtin_shufflevector(values, values, (kLane ^ kDistance) % kWidth...);
      if constexpr (kDistance < kWidth) values = values < other ? values : other;
    };
    fold.template operator()<1>(kLanes);
    fold.template operator()<2>(kLanes);
    fold.template operator()<4>(kLanes);
    fold.template operator()<8>(kLanes);
    return values[0];
  }

  FLES_INLINE static void store_set_bits(int* out, unsigned bits, int first) {
    if constexpr (kWidth == 16) {
      store(out, compressed(items({0, kWidth}), bits) + first);
    } else {
      store(out, load(kSetBits[bits].data()) + first);
    }
  }

 private:
  using Quad = typename Vector<float, 4>::Type;
  struct Block {
    Floats a, b, c, d;
  };

  static constexpr std::make_integer_sequence<int, kWidth> kLanes{};

  /// One store and a load for each lane are half the work of taking the register apart, which GCC would rather do.
  FLES_INLINE static std::array<int, kWidth> in_memory(const Index& index) {
    auto values = same_bytes<std::array<int, kWidth>>(index);
    asm("" : "+m"(values));
    return values;
  }

  template <int... kLane>
  FLES_INLINE static Halves<Index> halves_of(const Index& first, const Index& second,
                                             std::integer_sequence<int, kLane...> /*all*/) {
    return {__builtin_shufflevector(first, second, 2 * kLane...),
            __builtin_shufflevector(first, second, 2 * kLane + 1 ...)};
  }
  template <int kFirst, int... kLane>
  FLES_INLINE static Index joined(const Halves<Index>& halves, std::integer_sequence<int, kLane...> /*all*/) {
    return __builtin_shufflevector(halves.low, halves.high, kFirst + kLane / 2 + kLane % 2 * kWidth...);
  }

  template <class Element, class Stored, int... kLane>
  FLES_INLINE static auto picked(const Stored* column, const Index& index,
                                 std::integer_sequence<int, kLane...> /*all*/) {
    const auto rows = in_memory(index);
    return typename Vector<Element, kWidth>::Type{column[rows[kLane]]...};
  }

  /// Row `bits` lists the set bits of `bits`.
  static constexpr auto kSetBits = [] {
    constexpr int kBits = kWidth < 8 ? kWidth : 8;
    std::array<std::array<int, kBits>, 1U << kBits> table{};
    for (unsigned bits = 0; bits < table.size(); ++bits) {
      for (int bit = 0, count = 0; bit < kBits; ++bit) {
        if (((bits >> bit) & 1U) != 0) table[bits][count++] = bit;
      }
    }
    return table;
  }();

  static constexpr auto kRanks = [] {
    auto table = kSetBits;
    for (unsigned bits = 0; bits < table.size(); ++bits) {
      for (unsigned bit = 0; bit < table[bits].size(); ++bit)
        table[bits][bit] = std::popcount(bits & ((1U << bit) - 1));
    }
    return table;
  }();

  FLES_INLINE static T element(const void* values, int index) {
    T value;
    std::memcpy(&value, static_cast<const char*>(values) + index * sizeof(T), sizeof(T));
    return value;
  }
  FLES_INLINE static Real widened(const Floats& values) {
    return same_bytes<Real>(__builtin_convertvector(values, Register));
  }

  FLES_INLINE static Floats narrowed(const Real& value) {
    return __builtin_convertvector(same_bytes<Register>(value), Floats);
  }

  /// Four fields from `field` on, of rows `row`, `row + 4`, ...
  FLES_INLINE static auto quads(const std::array<const float*, kWidth>& rows, int row, int field) {
    const auto quad = [&](int part) { return _mm_loadu_ps(rows[row + 4 * part] + field); };
    if constexpr (kWidth == 4) {
      return quad(0);
    } else if constexpr (kWidth == 8) {
      return _mm256_set_m128(quad(1), quad(0));
    } else {
      return _mm512_insertf32x8(_mm512_zextps256_ps512(_mm256_set_m128(quad(1), quad(0))),
                                _mm256_set_m128(quad(3), quad(2)), 1);
    }
  }

  /// Shuffles within each group of four: elements 0 to 3 name a's, and 4 to 7 name b's.
  template <int k0, int k1, int k2, int k3>
  FLES_INLINE static Floats shuffled(const Floats& a, const Floats& b) {
    return [&]<int... kLane>(std::integer_sequence<int, kLane...>) {
      constexpr std::array kPick{k0, k1, k2, k3};
      return __builtin_shufflevector(a, b, (kLane / 4 * 4 + kPick[kLane % 4] % 4 + kPick[kLane % 4] / 4 * kWidth)...);
    }
    (std::make_integer_sequence<int, kWidth>{});
  }

  /// Transposes each group of four lanes. Two lanes make no such group, and stay as they are.
  FLES_INLINE static Block transposed(const Block& in) {
    if constexpr (kWidth < 4) {
      return in;
    } else {
      const Floats low_ab = shuffled<0, 4, 1, 5>(in.a, in.b);
      const Floats low_cd = shuffled<0, 4, 1, 5>(in.c, in.d);
      const Floats high_ab = shuffled<2, 6, 3, 7>(in.a, in.b);
      const Floats high_cd = shuffled<2, 6, 3, 7>(in.c, in.d);
      return {shuffled<0, 1, 4, 5>(low_ab, low_cd), shuffled<2, 3, 6, 7>(low_ab, low_cd),
              shuffled<0, 1, 4, 5>(high_ab, high_cd), shuffled<2, 3, 6, 7>(high_ab, high_cd)};
    }
  }

  /// One lane's four fields, out of a block that has been through transposed().
  FLES_INLINE static Quad quad_of(const Block& rows, int lane) {
    if constexpr (kWidth < 4) {
      return Quad{rows.a[lane], rows.b[lane], rows.c[lane], rows.d[lane]};
    } else {
      const Floats row = lane % 4 == 0 ? rows.a : lane % 4 == 1 ? rows.b : lane % 4 == 2 ? rows.c : rows.d;
      Quad quad;
      std::memcpy(&quad, reinterpret_cast<const float*>(&row) + lane / 4 * 4, sizeof(quad));
      return quad;
    }
  }

  /// The same as transpose() for eight fields, with half the loads.
  FLES_INLINE static void transpose_octets(const std::array<const float*, kWidth>& rows, int field, Real* out) {
    const auto pair = [&](int row) -> Floats {
      return _mm512_insertf32x8(_mm512_castps256_ps512(_mm256_loadu_ps(rows[row] + field)),
                                _mm256_loadu_ps(rows[row + 4] + field), 1);
    };
    const Block first = transposed({pair(0), pair(1), pair(2), pair(3)});
    const Block second = transposed({pair(8), pair(9), pair(10), pair(11)});
    const auto join = [&](int own, const Floats& low, const Floats& high) {
      out[own] = _mm512_shuffle_f32x4(low, high, _MM_SHUFFLE(2, 0, 2, 0));
      out[own + 4] = _mm512_shuffle_f32x4(low, high, _MM_SHUFFLE(3, 1, 3, 1));
    };
    join(0, first.a, second.a);
    join(1, first.b, second.b);
    join(2, first.c, second.c);
    join(3, first.d, second.d);
  }

  FLES_INLINE static void transpose(const std::array<const float*, kWidth>& rows, int field, Real* out) {
    if constexpr (kWidth < 4) {
      for (int i = 0; i < 4; ++i) out[i] = widened(Floats{rows[0][field + i], rows[1][field + i]});
    } else {
      const Block columns =
          transposed({quads(rows, 0, field), quads(rows, 1, field), quads(rows, 2, field), quads(rows, 3, field)});
      out[0] = widened(columns.a);
      out[1] = widened(columns.b);
      out[2] = widened(columns.c);
      out[3] = widened(columns.d);
    }
  }
};

}  // namespace fles
