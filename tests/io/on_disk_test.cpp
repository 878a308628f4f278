// What does not fit in memory.
#include <gmock/gmock.h>

#include <numeric>

#include "io/files/disk_memory.hpp"
#include "io/hits/hit_sorter.hpp"
#include "tests/io/fixtures.hpp"
#include "tests/services/store/full_disk.hpp"

namespace fles::io {
namespace {

TEST(HitSorter, MergesAnyRuns) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    std::mt19937 random(seed);
    const Hits sorted = test::random_hits(random() % 20'000, seed);
    const Hits mixed = test::shuffled(sorted, seed);
    HitSorter sorter(nullptr);
    for (std::size_t row = 0; row < mixed.size();) {
      const std::size_t end = std::min<std::size_t>(row + 1 + random() % 9000, mixed.size());
      Hits run;
      run.append(mixed, std::exchange(row, end), end);
      sorter.add(run);
    }
    sorter.finish();
    Hits taken;
    while (sorter.take(taken, 1 + random() % 3000) > 0) {
    }
    ASSERT_TRUE(std::ranges::is_sorted(taken.time_ns)) << seed;
    ASSERT_TRUE(sorted_by_time(taken) == sorted) << seed;
  }
}

TEST(DiskMemory, KeepsWhatIsWrittenAndNamesAFullDisk) {
  constexpr std::size_t kCount = 6'000'000;
  const DiskMemory memory("numbers");
  std::pmr::vector<std::uint64_t> numbers;
  while (numbers.size() < kCount) numbers.push_back(numbers.size());
  EXPECT_EQ(std::accumulate(numbers.begin(), numbers.end(), std::uint64_t{0}), kCount * (kCount - 1) / 2);

  const std::string error = test::Scratch().error_of([&] {
    const fles::test::FullDisk full(1000);
    numbers.resize(2 * kCount);
    return 0;
  });
  EXPECT_THAT(error, testing::HasSubstr("the temporary file of numbers (set TMPDIR to move it): cannot write"));
  EXPECT_EQ(numbers.back(), kCount - 1);
}

}  // namespace
}  // namespace fles::io
