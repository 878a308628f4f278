// Hit finding on every back end, against rules that look at every pair.

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>
#include <set>

#include "reco/detector/modules.hpp"
#include "reco/hit_finder.hpp"
#include "sim/random.hpp"
#include "tests/reco/backends.hpp"

namespace fles::test {
namespace {

FLES_SUITE_ON_EVERY_BACKEND(Clusters);

constexpr TimeRange kAlways{-kMaxTimeNs, kMaxTimeNs};
constexpr int kStrips = 1024;

Module longest_module(const Setup& setup) {
  return std::ranges::max(lay_out_modules(setup), {}, [](const Module& module) { return module.half_size[1]; });
}

/// For each digi, the first of those that it touches directly or through others. Only the back's strips are slanted.
std::vector<std::size_t> slow_clusters(const Digis& digis) {
  constexpr int kNeighbourNs = 23;
  std::vector<std::size_t> first(digis.size());
  std::iota(first.begin(), first.end(), 0);
  for (std::size_t a = 0; a < digis.size(); ++a) {
    for (std::size_t b = a; b-- > 0 && digis.time_ns[a] - digis.time_ns[b] <= kNeighbourNs;) {
      const auto [low, high] = std::minmax(digis.channel[a], digis.channel[b]);
      if (low / kStrips != high / kStrips || (high - low > 1 && !(low == kStrips && high == 2 * kStrips - 1))) continue;
      const auto [kept, given_up] = std::minmax({first[a], first[b]});
      std::ranges::replace(first, given_up, kept);
    }
  }
  return first;
}

TEST_P(Clusters, AreTheDigisThatTouchDirectlyOrThroughOthers) {
  const Setup setup = sim::make_setup({.strips = 3, .field = 0});
  const std::uint32_t address = longest_module(setup).address;
  HitFinder finder(setup, resources());
  for (unsigned seed = 1; seed <= 6; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    sim::Random random(seed);
    // Around the edges, in bursts too short to be hot. The narrow ones have repeats, and digis with many neighbours.
    Digis digis;
    for (std::int64_t burst = 0; burst < 30; ++burst) {
      const std::uint64_t strips = std::uint64_t{6} << seed;
      for (auto count = random.bits() % 90; count > 0; --count) {
        const std::uint64_t strip = (kStrips - strips / 2 + random.bits() % strips) % kStrips;
        digis.push_back({200 * burst + static_cast<std::int64_t>(random.bits() % 55), address,
                         static_cast<std::uint32_t>(random.bits() % 2 * kStrips + strip),
                         static_cast<std::uint16_t>(1 + random.bits() % 31)});
      }
    }
    digis = sorted_by_time(digis);
    Hits hits;
    Column<std::int64_t> names;
    finder.run(digis, kAlways, kAlways, hits, &names);
    const std::vector<std::size_t> expected = slow_clusters(digis);
    ASSERT_GT(hits.size(), 50U);
    for (std::size_t row = 0; row < digis.size(); ++row) ASSERT_EQ(names[row], names[expected[row]]) << row;
    EXPECT_EQ(std::set(names.begin(), names.end()).size(), std::set(expected.begin(), expected.end()).size());
    EXPECT_TRUE(hits == HitFinder(setup, {Backend::kScalar, 1}).run(digis));
  }
}

TEST_P(Clusters, ARepeatedDigiCountsWithItsLargestCharge) {
  const Setup setup = sim::make_setup({.strips = 3, .field = 0});
  const std::uint32_t address = longest_module(setup).address;
  const auto hits_of = [&](std::initializer_list<std::uint16_t> charges) {
    Digis digis;
    for (const std::uint16_t charge : charges) digis.push_back({0, address, 500, charge});
    digis.push_back({0, address, 501, 10});
    digis.push_back({0, address, kStrips + 500, 25});
    Hits hits;
    HitFinder(setup, resources()).run(digis, kAlways, kAlways, hits);
    return hits;
  };
  ASSERT_EQ(hits_of({20}).size(), 1U);
  EXPECT_FALSE(hits_of({20}) == hits_of({3}));
  for (const Hits& repeated : {hits_of({3, 20}), hits_of({20, 3}), hits_of({3, 20, 5, 4})})
    EXPECT_TRUE(repeated == hits_of({20}));
}

TEST_P(Clusters, SteepStripsGiveAHitWhereverTheyCross) {
  Setup setup = sim::make_setup({.strips = 3, .field = 0});
  for (Station& station : setup.stations) station.strip_angles_deg = {0, 40};
  const Module module = longest_module(setup);
  const double period = kStrips * setup.stations[module.station].pitch() / std::tan(40 * std::numbers::pi / 180);
  sim::Random random(1);
  Digis digis;
  for (std::int64_t i = 0; i < 200; ++i) {
    for (const std::uint32_t first : {0, kStrips})
      digis.push_back({100 * i, module.address, first + static_cast<std::uint32_t>(random.bits() % kStrips), 9});
  }
  const Hits hits = HitFinder(setup, resources()).run(digis);
  std::map<std::int64_t, std::vector<double>> heights;
  for (std::size_t row = 0; row < hits.size(); ++row)
    heights[hits.time_ns[row]].push_back(hits.y[row] - module.centre[1]);
  ASSERT_EQ(heights.size(), 200U);
  ASSERT_GT(hits.size(), 250U);
  for (const auto& [ns, y] : heights) {
    for (std::size_t i = 1; i < y.size(); ++i) EXPECT_NEAR(y[i] - y[i - 1], period, 1e-3) << ns;
    EXPECT_LT(y.front() - period, -module.half_size[1]) << ns;
    EXPECT_GT(y.back() + period, module.half_size[1]) << ns;
  }
  EXPECT_TRUE(hits == HitFinder(setup, {Backend::kScalar, 1}).run(digis));
}

}  // namespace
}  // namespace fles::test
