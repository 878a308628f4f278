#pragma once

#include <cstdint>

#include "reco/math/lanes.hpp"

// Unlike the libraries' functions, these give the same bits on every back end. They are good to about 1e-13.
namespace fles {

inline constexpr double kLn2 = 0.6931471805599453;

/// For a positive, finite and normal number.
[[nodiscard]] FLES_INLINE double logarithm(double value) {
  constexpr std::uint64_t kMantissa = (std::uint64_t{1} << 52U) - 1;
  const auto bits = same_bytes<std::uint64_t>(value);
  const auto mantissa = same_bytes<double>((bits & kMantissa) | std::uint64_t{1023} << 52U);
  const double ratio = (mantissa - 1) / (mantissa + 1);
  double series = 0;
  for (int power = 27; power > 0; power -= 2) series = series * ratio * ratio + 1.0 / power;
  return (static_cast<int>(bits >> 52U) - 1023) * kLn2 + 2 * ratio * series;
}

/// The argument is kept within 700 of zero.
[[nodiscard]] FLES_INLINE double exponential(double value) {
  value = clamped(value, -700.0, 700.0);
  const auto twos = static_cast<int>(value / kLn2);
  const double rest = value - twos * kLn2;
  double series = 1;
  for (int power = 15; power > 0; --power) series = 1 + series * rest / power;
  return series * same_bytes<double>(static_cast<std::uint64_t>(twos + 1023) << 52U);
}

}  // namespace fles
