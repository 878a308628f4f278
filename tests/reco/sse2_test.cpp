// What SSE2 does in place of an instruction that it lacks.

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <random>

#include "reco/backends/cpu/simd_lanes.hpp"

namespace fles::test {
namespace {

void expect_one_rounding(float sum, float a, float b) {
  using Real = xsimd::batch<float, xsimd::sse2>;
  for (int lane = 0; lane < 4; ++lane) {
    const auto among_ones = [&](float value) {
      std::array values{1.0F, 1.0F, 1.0F, 1.0F};
      values[lane] = value;
      return Real::load_unaligned(values.data());
    };
    const auto bits = [&](const Real& result) { return std::bit_cast<unsigned>(result.get(lane)); };
    EXPECT_EQ(bits(plus_product(among_ones(sum), among_ones(a), among_ones(b))),
              std::bit_cast<unsigned>(std::fma(a, b, sum)));
    EXPECT_EQ(bits(minus_product(among_ones(sum), among_ones(a), among_ones(b))),
              std::bit_cast<unsigned>(std::fma(-a, b, sum)));
  }
}

TEST(Sse2, FusesAlsoWhereADoubleWouldRoundTwice) {
  // The product lacks 2^-46 of half a step of the sum, which a double cannot hold beside that.
  const float a = 1 + 0x1p-23F;
  const float b = 1 - 0x1p-23F;
  const float odd = 0x1p24F + 2;
  ASSERT_NE(static_cast<float>(double{a} * b + odd), std::fma(a, b, odd));
  expect_one_rounding(odd, a, b);
  expect_one_rounding(0x1p-130F + 0x1p-149F, a * 0x1p-75F, b * 0x1p-75F);
  expect_one_rounding(-0.0F, -0.0F, 1);
  expect_one_rounding(0x1p127F, 0x1p100F, 0x1p27F);
}

TEST(Sse2, FusesAnyNumbers) {
  std::mt19937 random(1);
  // With few bits, many results lie halfway.
  const auto number = [&] {
    const auto bits = static_cast<int>(random() % 25);
    return std::ldexp(static_cast<float>(random() >> 8U >> bits) - 3, bits - static_cast<int>(random() % 100));
  };
  for (int i = 0; i < 20000; ++i) expect_one_rounding(number(), number(), number());
}

}  // namespace
}  // namespace fles::test
