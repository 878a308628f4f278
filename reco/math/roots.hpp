#pragma once

#include "reco/math/lanes.hpp"

// For a division or a square root, a GPU branches to other code if a number is extreme. No load or arithmetic can move
// past that branch, which costs the fit a sixth of its time. These have none, and within their range they still round
// as IEEE 754 says: they are the steps that nvcc takes there.
namespace fles {

template <class T>
inline constexpr bool kIsDouble = std::is_same_v<T, double>;

/// For a size from 2^-125 to 2^125, or NaN.
template <class T>
FLES_INLINE T one_over_in_range(const T& value) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, float>) {
    float rough = 0;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(rough) : "f"(value));
    return plus_product(rough, rough, minus_product(1.0F, value, rough));
  } else
#endif
    return 1.0F / value;
}

/// For a size from 2^-100 to 2^125, or NaN.
template <class T>
FLES_INLINE T sqrt_in_range(const T& value) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, float>) {
    float inverse = 0;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(value));
    const float rough = value * inverse;
    return plus_product(rough, minus_product(value, rough, rough), 0.5F * inverse);
  } else
#endif
    return sqrt(value);
}

/// In single precision, a number of too small or too large a size becomes that limit, and positive. NaN stays.
template <class T>
FLES_INLINE T in_range(const T& value, float least) {
  constexpr float kMost = 0x1p125F;
  if constexpr (kIsDouble<T>) {
    return value;
  } else {
    return select(abs(value) < least, T(least), select(abs(value) > kMost, T(kMost), value));
  }
}

/// Zero gives 2^125.
template <class T>
FLES_INLINE T one_over(const T& value) {
  return one_over_in_range(in_range(value, 0x1p-125F));
}

/// Zero gives 2^-50.
template <class T>
FLES_INLINE T quick_sqrt(const T& value) {
  return sqrt_in_range(in_range(value, 0x1p-100F));
}

/// The natural logarithm from square roots alone. It is 1% too large at 50, and 6% at 10,000.
template <class T>
FLES_INLINE T rough_log(T value) {
  const T root = sqrt_in_range(sqrt_in_range(sqrt_in_range(quick_sqrt(value))));
  return 8.0F * (root - one_over_in_range(root));
}

}  // namespace fles
