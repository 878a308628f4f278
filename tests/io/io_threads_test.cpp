#include "io/files/io_threads.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <numeric>
#include <stdexcept>
#include <vector>

namespace fles::io {
namespace {

TEST(IoThreads, FinishItemsInOrderAndEndAtTheFirstError) {
  for (const std::size_t failing : {0, 57, 200}) {
    std::array<std::size_t, kMostIoThreads> made{};
    std::vector<std::size_t> finished;
    const auto run = [&] {
      for_each_on_threads(
          200, 100, [&](std::size_t item, int thread) { made.at(thread) = item; },
          [&](std::size_t item, int thread) {
            if (item == failing) throw std::runtime_error("full");
            finished.push_back(made.at(thread));
          });
    };
    if (failing < 200) {
      EXPECT_THROW(run(), std::runtime_error);
    } else {
      run();
    }
    std::vector<std::size_t> expected(failing);
    std::iota(expected.begin(), expected.end(), 0);
    EXPECT_EQ(finished, expected);
  }
}

TEST(IoThreads, DoEachItemOnceInEveryCallAlsoAfterAnError) {
  IoThreads threads(4);
  for (std::size_t items = 0; items < 300; ++items) {
    std::vector<int> calls(items % 23);
    threads.for_each(calls.size(), [&](std::size_t item, int /*thread*/) { ++calls[item]; });
    ASSERT_THAT(calls, testing::Each(1));
    EXPECT_THROW(threads.for_each(9, [](std::size_t /*item*/, int /*thread*/) { throw std::runtime_error("bad"); }),
                 std::runtime_error);
  }
}

}  // namespace
}  // namespace fles::io
