#include "services/store/disk_watch.hpp"

#include <gtest/gtest.h>

#include <random>

namespace fles::farm {
namespace {

constexpr std::uint64_t kGb = 1'000'000'000;

TEST(DiskWatch, WarnsTenMinutesBeforeTheDiskIsFullWhoeverFillsIt) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    const std::uint64_t per_second = 1'000'000 * (1 + random() % 2000);
    const std::uint64_t own_per_second = seed % 2 == 0 ? per_second : 0;
    const std::uint64_t full_at = 700 + random() % 1000;
    DiskWatch watch(0);
    for (std::uint64_t second = 0; second < full_at; ++second) {
      const std::uint64_t left = full_at - second;
      const DiskWatch::Verdict verdict =
          watch.judge({static_cast<double>(second), left * per_second, second * own_per_second});
      ASSERT_EQ(verdict.is_low, left < 600) << seed << " " << second;
      ASSERT_EQ(verdict.is_worth_a_warning, verdict.is_low);
    }
  }
}

TEST(DiskWatch, CountsWhatGoesToTapeAndHeedsTheLimit) {
  DiskWatch watch(10 * kGb);
  EXPECT_FALSE(watch.judge({0, 20 * kGb, 0}).is_low);
  EXPECT_EQ(watch.judge({10, 20 * kGb, 10 * kGb}).seconds_left, 20);
  EXPECT_FALSE(watch.judge({100, 20 * kGb, 100 * kGb}).is_low);
  EXPECT_TRUE(watch.judge({1e5, 9 * kGb, 101 * kGb}).is_worth_a_warning);

  const DiskWatch::Verdict small_run = DiskWatch(10 * kGb).judge({0, 9 * kGb, 1000});
  EXPECT_TRUE(small_run.is_low);
  EXPECT_FALSE(small_run.is_worth_a_warning);
}

}  // namespace
}  // namespace fles::farm
