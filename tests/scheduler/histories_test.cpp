#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

#include "tests/scheduler/histories_farm.hpp"

namespace fles::scheduler::test {
namespace {

constexpr std::uint64_t kHistories = 10'000;
constexpr int kMostFailures = 10;

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* const text = ::secure_getenv(name);
  return text == nullptr ? otherwise : std::stoull(text);
}

// FLES_HISTORIES and FLES_SEED choose others. A single one prints its course.
TEST(Histories, KeepEveryGuarantee) {
  const std::uint64_t first = setting("FLES_SEED", 0);
  const std::uint64_t count = setting("FLES_HISTORIES", kHistories);
  Coverage seen;
  int failures = 0;
  for (std::uint64_t seed = first; seed < first + count && failures < kMostFailures; ++seed) {
    try {
      play_history(seed, seen, count == 1);
    } catch (const std::exception& error) {
      ++failures;
      ADD_FAILURE() << "FLES_HISTORIES=1 FLES_SEED=" << seed << ": " << error.what();
    }
  }
  if (HasFailure() || count < kHistories) return;
  for (const std::uint64_t slices : seen.tally.by_reason) EXPECT_GT(slices, 100U) << "a reason is hardly reached";
  for (const std::uint64_t times :
       {seen.tally.retried, seen.incomplete, seen.takeovers, seen.dismissals, seen.late_results, seen.input_losses}) {
    EXPECT_GT(times, 500U);
  }
}

}  // namespace
}  // namespace fles::scheduler::test
