#include "services/runtime/placement.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>
#include <random>
#include <set>

#include "io/hits/hit_reader.hpp"
#include "io/setup/setup_file.hpp"
#include "reco/exec/thread_pool.hpp"
#include "services/runtime/topology.hpp"
#include "tests/io/fixtures.hpp"

namespace fles::scheduler {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsEmpty;

std::vector<int> first_cpus(int count) {
  std::vector<int> cpus(count);
  std::iota(cpus.begin(), cpus.end(), 0);
  return cpus;
}

std::string placed(const Host& host, Claim claim) { return describe_placement({.groups = place(host, claim).groups}); }

/// Each socket has a node of two cores with two CPUs each: 0, 1, 4 and 5 on the first. There are two GPUs on the first
/// socket's bus, 0x17 and 0x18, and one on the second's, 0xB1.
Host two_sockets(const std::vector<int>& cpus, const std::vector<int>& buses = {}) {
  std::vector<GpuAddress> gpus;
  gpus.reserve(buses.size());
  for (const int bus : buses) gpus.push_back({static_cast<int>(gpus.size()), 0, bus, 0});
  return Topology::from_xml(io::test::contents(FLES_SOURCE_DIR "/tests/services/runtime/two-sockets.xml"))
      .host(cpus, gpus);
}

TEST(Placement, GivesAProcessAGroupForEachNodeAndSeveralANodeEach) {
  const Host host = two_sockets(first_cpus(8));
  EXPECT_EQ(placed(host, {}), "4 threads on CPUs 0-1,4-5; 4 threads on CPUs 2-3,6-7");
  EXPECT_EQ(placed(host, {.threads = 4}), "2 threads on CPUs 0-1,4-5; 2 threads on CPUs 2-3,6-7");
  EXPECT_EQ(placed(host, {0, 1, 2}), "4 threads on CPUs 2-3,6-7");
  EXPECT_EQ(placed(host, {1, 2, 4}), "1 thread on CPUs 2,6");
}

TEST(Placement, StaysWithinTheCpusThatItWasGiven) {
  EXPECT_EQ(placed(two_sockets({1, 2, 3, 7}), {}), "1 thread on CPUs 1; 3 threads on CPUs 2-3,7");
  EXPECT_EQ(placed(two_sockets({2, 3, 7}), {0, 1, 2}), "2 threads on CPUs 3,7");
}

TEST(Placement, PinsNothingOnAHostThatIsOverfullOrMayBeShared) {
  const Host host = two_sockets(first_cpus(8));
  for (const Claim claim : {Claim{9}, Claim{2}, Claim{1, 4, 5}, Claim{3, 2, 3}}) {
    EXPECT_EQ(placed(host, claim), "not pinned");
  }
  EXPECT_THROW(static_cast<void>(place(host, {0, 2, 2})), std::invalid_argument);
}

TEST(Placement, TakesTheNearestGpus) {
  const Host host = two_sockets(first_cpus(8), {0xB1, 0x17, 0x18});
  EXPECT_EQ(placed(host, {}), "4 threads on CPUs 0-1,4-5 near GPU 1-2; 4 threads on CPUs 2-3,6-7 near GPU 0");
  EXPECT_THAT(place(host, {0, 0, 2}).gpus, ElementsAre(1, 2));
  std::vector<std::vector<int>> of_four;
  for (const int process : {0, 1, 2, 3}) of_four.push_back(place(host, {0, process, 4}).gpus);
  EXPECT_EQ(of_four, (std::vector<std::vector<int>>{{1}, {2}, {0}, {0}}));

  EXPECT_EQ(placed(two_sockets(first_cpus(8), {0xB1}), {.threads = 2}), "2 threads on CPUs 2-3,6-7 near GPU 0");
  // One on the other socket, and one that hwloc does not know, are still used.
  EXPECT_THAT(place(two_sockets({0, 1}, {0xB1, 0x99}), {}).gpus, ElementsAre(0, 1));
}

TEST(Placement, SharesOutAnyHostWithoutOverlapOrWaste) {
  const std::vector layouts{Topology::synthetic("package:2 numa:4 core:3 pu:2"), Topology::synthetic("numa:3 pu:16"),
                            Topology::synthetic("package:4 [numa] [numa] core:3 pu:4")};
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    std::vector<int> cpus = first_cpus(48);
    std::erase_if(cpus, [&](int /*cpu*/) { return random() % 4 < seed % 3; });
    Host host = layouts[seed / 3 % 3].host(cpus);
    for (int gpu = 0; gpu < static_cast<int>(seed % 5); ++gpu) {
      host.gpus.push_back({gpu, {static_cast<int>(random() % host.nodes.size())}});
    }
    const int processes = 1 + static_cast<int>(random() % 6);
    std::vector<int> taken;
    std::set<int> gpus;
    for (int process = 0; process < processes; ++process) {
      const Placement placement = place(host, {0, process, processes});
      EXPECT_EQ(placement.gpus.empty(), host.gpus.empty());
      gpus.insert(placement.gpus.begin(), placement.gpus.end());
      for (const CpuGroup& group : placement.groups) {
        EXPECT_EQ(group.threads, std::ssize(group.cpus));
        taken.insert(taken.end(), group.cpus.begin(), group.cpus.end());
      }
    }
    std::ranges::sort(taken);
    EXPECT_EQ(taken, cpus);
    EXPECT_EQ(gpus.size(), host.gpus.size());
  }
}

class ThreadPoolTest : public testing::Test {
 protected:
  void SetUp() override {
    if (cpus.size() < 2) GTEST_SKIP() << "it needs two CPUs";
    resources.groups = {{{cpus[0]}, 1}, {{cpus[1]}, 1, {3}}};
  }

  /// What each slot may run on.
  [[nodiscard]] std::vector<std::vector<int>> cpus_of(ThreadPool& pool) const {
    std::vector<std::vector<int>> found(pool.size());
    pool.on_each_slot([&](std::size_t slot) { found[slot] = host.own_cpus(); });
    return found;
  }

  Topology host = Topology::of_this_host(false);
  std::vector<int> cpus = host.own_cpus();
  Resources resources;
};

TEST_F(ThreadPoolTest, ASlotRunsInItsGroupAndNearItsGpu) {
  ThreadPool pool(resources);
  for (int round = 0; round < 20; ++round) {
    ASSERT_THAT(cpus_of(pool), ElementsAre(ElementsAre(cpus[0]), ElementsAre(cpus[1])));
  }
  ThreadPool with_gpu(resources, std::array{3, kNoGpu});
  EXPECT_THAT(cpus_of(with_gpu), ElementsAre(ElementsAre(cpus[1]), ElementsAre(cpus[0])));
  EXPECT_EQ(host.own_cpus(), cpus);

  resources.pin = false;
  ThreadPool free(resources);
  EXPECT_THAT(cpus_of(free), ElementsAre(cpus, cpus));
  EXPECT_THAT(take_place({.pin = false}, 1, 2).groups, IsEmpty());
}

TEST_F(ThreadPoolTest, DoesEachItemOnceAlsoAfterAFailure) {
  ThreadPool pool(resources);
  const auto fail = [](std::size_t item, std::size_t /*slot*/) {
    if (item == 7) throw std::range_error("seven");
  };
  EXPECT_THROW(pool.for_each(100, fail), std::range_error);
  std::vector<int> visits(1000);
  pool.execute([&] { pool.for_each(visits.size(), [&](std::size_t item, std::size_t /*slot*/) { ++visits[item]; }); });
  EXPECT_THAT(visits, Each(1));
  resources.groups[0].threads = 2;
  EXPECT_THROW(ThreadPool{resources}, std::invalid_argument);
}

TEST_F(ThreadPoolTest, GroupsChangeNoBitOfTheTracks) {
  const fles::Setup setup = io::read_setup(io::test::kSample / "setup.toml");
  const Hits hits = io::read_hits(io::test::kSample / "hits.csv.zst", setup);
  const Tracks alone = Reconstructor(setup, {}, {.backend = Backend::kSimd, .threads = 1}).run(hits);
  resources.backend = Backend::kSimd;
  EXPECT_GT(alone.tracks.size(), 100U);
  EXPECT_TRUE(Reconstructor(setup, {}, resources).run(hits) == alone);
}

}  // namespace
}  // namespace fles::scheduler
