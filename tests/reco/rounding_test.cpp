// Where the stages round more coarsely, or over a smaller range, than plain arithmetic.

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <random>

#include "reco/math/roots.hpp"
#include "reco/tracking/grid/surroundings.hpp"

namespace fles::test {
namespace {

TEST(Rounding, QuickRootsAreExactInTheirRangeAndHideNoFault) {
  std::mt19937 random(5);  // NOLINT(bugprone-random-generator-seed)
  std::uniform_real_distribution<float> exponent(-100, 125);
  for (int i = 0; i < 10'000; ++i) {
    const float value = std::exp2(exponent(random));
    ASSERT_EQ(one_over(value), 1 / value);
    ASSERT_EQ(one_over(-value), -1 / value);
    ASSERT_EQ(quick_sqrt(value), std::sqrt(value));
    ASSERT_TRUE(std::isnan(quick_sqrt(-value)));
  }
  EXPECT_TRUE(std::isnan(one_over(std::nanf(""))) && std::isnan(rough_log(std::nanf(""))) &&
              std::isnan(rough_log(-1.0F)));
  EXPECT_EQ(one_over(0.0F), 0x1p125F);
  EXPECT_EQ(one_over(std::numeric_limits<float>::infinity()), 0x1p-125F);
  EXPECT_EQ(quick_sqrt(0.0F), 0x1p-50F);
  EXPECT_EQ(one_over(0x1p-200), 0x1p200);
}

TEST(Rounding, PackedSurroundingsKeepEachNumberWithoutABias) {
  constexpr int kRecords = 2000;
  std::mt19937 random(6);  // NOLINT(bugprone-random-generator-seed)
  std::uniform_real_distribution<float> exponent(-40, 10);
  double sum = 0;
  for (int record = 0; record < kRecords; ++record) {
    std::array<float, kFields<Surroundings>> given{};
    for (float& value : given) value = std::exp2(exponent(random)) * (random() % 2 == 0 ? 1.0F : -1.0F);
    given[record % given.size()] = 0;
    const auto kept =
        fields_of(unpacked<OneLane<float>>(packed<OneLane<float>>(fles::same_bytes<Surroundings<float>>(given))));
    for (std::size_t i = 0; i < given.size(); ++i) {
      ASSERT_NEAR(kept[i], given[i], 0.004 * std::abs(given[i]));
      sum += given[i] == 0 ? 0 : kept[i] / given[i] - 1;
    }
  }
  EXPECT_NEAR(sum / kRecords / kFields<Surroundings>, 0, 1e-4);
}

}  // namespace
}  // namespace fles::test
