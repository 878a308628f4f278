#include "reco/hit_finder.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>
#include <set>

#include "reco/detector/modules.hpp"
#include "sim/telescope.hpp"

namespace fles {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr TimeRange kAlways{-kMaxTimeNs, kMaxTimeNs};

class HitFinding : public testing::Test {
 protected:
  using Setup = fles::Setup;

  HitFinding() : setup(sim::make_setup({.strips = 3, .pixels = 1, .field = 0})), modules(lay_out_modules(setup)) {}

  /// The longest strips, on which the slanted ones wrap most.
  [[nodiscard]] const Module& outer() const {
    return *std::ranges::max_element(modules, {}, [](const Module& m) { return m.columns == 0 ? m.half_size[1] : 0; });
  }

  /// Fires the one strip on each side under a point, given from the module's centre.
  void fire(const Module& module, double x, double y, std::int64_t ns) {
    const Station& station = setup.stations[module.station];
    for (const int side : {0, 1}) {
      const double along =
          x + (y - module.numbered_at) * std::tan(station.strip_angles_deg[side] * std::numbers::pi / 180);
      const int strip = (static_cast<int>(std::floor(along / station.pitch())) + 512 + 2048) % 1024;
      digis.push_back({ns, module.address, static_cast<std::uint32_t>(1024 * side + strip), 9});
    }
  }

  DigiCounts find(Column<std::int64_t>* clusters = nullptr) {
    digis = sorted_by_time(digis);
    return HitFinder(setup).run(digis, kAlways, kAlways, hits, clusters);
  }

  /// Crowded, with clusters of all lengths and durations.
  void fire_at_random(std::int64_t begin_ns) {
    std::mt19937 random(7);
    for (int i = 0; i < 60000; ++i) {
      const Module& module = modules[random() % 6 * (modules.size() / 6)];
      const std::int64_t ns = begin_ns + static_cast<std::int64_t>(random() % 40000);
      const auto channel = static_cast<std::uint32_t>(random() % 160);
      const auto charge = static_cast<std::uint16_t>(1 + random() % 31);
      if (module.columns == 0) {
        digis.push_back({ns, module.address, 500 + channel / 2 + 1024 * (channel % 2), charge});
      } else {
        digis.push_back({ns / 5000 * 5000, module.address, channel + module.columns * (charge + 5U), 1});
      }
    }
  }

  Setup setup;
  std::vector<Module> modules;
  Digis digis;
  Hits hits;
};

TEST_F(HitFinding, FindsAPointAnywhereOnASensor) {
  for (const auto& angles : {std::array{0.0, 7.5}, std::array{-7.5, 7.5}, std::array{10.0, 0.0}}) {
    for (Station& station : setup.stations) station.strip_angles_deg = angles;
    const Module& module = outer();
    std::mt19937 random(1);
    std::uniform_real_distribution<double> share(-0.99, 0.99);
    std::vector<std::array<double, 2>> points;
    digis.clear();
    for (std::int64_t i = 0; i < 500; ++i) {
      points.push_back({share(random) * module.half_size[0], share(random) * module.half_size[1]});
      fire(module, points.back()[0], points.back()[1], 1000 * i);
    }
    find();
    ASSERT_EQ(hits.size(), points.size());
    for (std::size_t i = 0; i < hits.size(); ++i) {
      EXPECT_NEAR(hits.x[i], module.centre[0] + points[i][0], 0.003);
      EXPECT_NEAR(hits.y[i], module.centre[1] + points[i][1], 0.045);
      EXPECT_EQ(hits[i].time, (Time{static_cast<std::int64_t>(1000 * i), 0}));
      EXPECT_EQ(find_fault(setup, hits[i]), std::nullopt);
    }
  }
}

TEST_F(HitFinding, CrossesClustersOnlyIfTheyAgreeInTime) {
  fire(outer(), 0, 0, 0);
  fire(outer(), 0.1, 0, 3);
  fire(outer(), 0.2, 0, 60);
  find();
  ASSERT_EQ(hits.size(), 5U);
  EXPECT_EQ(std::set(hits.front.begin(), hits.front.end()).size(), 3U);
  EXPECT_EQ(std::set(hits.back.begin(), hits.back.end()).size(), 3U);
}

TEST_F(HitFinding, JoinsNeighboursInSpaceAndTime) {
  const std::uint32_t address = outer().address;
  // The middle strip comes last, and joins two clusters. The back cluster lies across the wrap.
  for (const Digi& digi : {Digi{0, address, 1, 5}, Digi{2, address, 3, 5}, Digi{10, address, 2, 9},
                           Digi{4, address, 1024, 7}, Digi{4, address, 2047, 7}}) {
    digis.push_back(digi);
  }
  Column<std::int64_t> clusters;
  find(&clusters);
  ASSERT_EQ(hits.size(), 1U);
  EXPECT_NEAR(hits.x[0], outer().centre[0] + (2.5 - 512) * 0.0058, 1e-4);
  EXPECT_NEAR(hits.y[0], outer().centre[1] - 2.5 * 0.0058 / std::tan(7.5 * std::numbers::pi / 180), 1e-3);
  EXPECT_EQ(hits[0].time, (Time{4, 0}));
  EXPECT_NEAR(hits.dt[0], 5 / std::sqrt(5.0), 1e-5);
  EXPECT_THAT(clusters, testing::ElementsAre(hits.front[0], hits.front[0], hits.back[0], hits.back[0], hits.front[0]));
}

TEST_F(HitFinding, JoinsPixelsThatTouchInOneFrame) {
  const Module& module = modules.front();
  const auto fire_pixel = [&](std::uint32_t column, std::uint32_t row, std::int64_t ns) {
    digis.push_back({ns, module.address, row * module.columns + column, 1});
  };
  fire_pixel(10, 10, 0);
  fire_pixel(12, 10, 0);
  fire_pixel(11, 11, 0);
  fire_pixel(11, 11, 5000);
  // Neighbours by number, but at opposite edges.
  fire_pixel(module.columns - 1, 20, 10000);
  fire_pixel(0, 21, 10000);
  find();
  ASSERT_EQ(hits.size(), 4U);
  EXPECT_NEAR(hits.x[0], 11.5 * 0.0018 - module.half_size[0], 1e-5);
  EXPECT_NEAR(hits.y[0], (31.0 / 3 + 0.5) * 0.0018 - module.half_size[1], 1e-5);
  EXPECT_THAT(hits.time_ns, testing::ElementsAre(2500, 7500, 12500, 12500));
  EXPECT_EQ(hits.front[0], kNoCluster);
}

TEST_F(HitFinding, AppliesTheModulesConstants) {
  fire(outer(), 2, 1, 100);
  find();
  const Hit plain = hits[0];
  setup.modules.push_back(
      {.address = outer().address, .shift = {0.1, -0.2, 0.3}, .rotation = 0.01, .time_offset = 500.25});
  find();
  ASSERT_EQ(hits.size(), 1U);
  EXPECT_NEAR(hits.x[0], plain.x + 0.1 - 0.01 * 1, 5e-4);
  EXPECT_NEAR(hits.y[0], plain.y - 0.2 + 0.01 * 2, 5e-4);
  EXPECT_NEAR(hits.z[0], plain.z + 0.3, 1e-4);
  EXPECT_EQ(hits[0].time, (Time{-401, 0.75F}));
}

TEST_F(HitFinding, CountsWhatItLeavesOut) {
  const std::uint32_t address = outer().address;
  setup.modules.push_back({.address = address, .masked_channels = {7}});
  for (const Digi& digi :
       {Digi{0, 99, 0, 1}, Digi{0, address, 2048, 1}, Digi{0, address, 0, 0}, Digi{0, address, 7, 1}}) {
    digis.push_back(digi);
  }
  for (std::int64_t ns = 1000; ns < 2000; ns += 10) digis.push_back({ns, address, 100, 1});
  digis.push_back({1500, address, 1124, 1});
  // Within one cluster's reach, there are 130 on the other side.
  digis.push_back({5000, address, 512, 1});
  for (std::uint32_t i = 0; i < 130; ++i) digis.push_back({5000, address, 1024 + 512 - 130 + 2 * i, 1});
  EXPECT_EQ(find(), (DigiCounts{.digis = 236, .unknown = 3, .masked = 1, .hot = 100, .hits_dropped = 2}));
  EXPECT_EQ(hits.size(), 128U);
}

TEST_F(HitFinding, GivesTheSameForAnySlicingThreadsAndOrder) {
  setup.modules.push_back({.address = modules[modules.size() / 6].address, .time_offset = -77.5});
  fire_at_random(1'717'986'918'400'000'000);
  const Hits from_any_order = HitFinder(setup, {.threads = 1}).run(digis);
  const DigiCounts whole = find();
  ASSERT_GT(hits.size(), 10000U);
  ASSERT_GT(whole.hot, 0U);
  EXPECT_TRUE(hits == from_any_order);
  EXPECT_EQ(std::set(hits.id.begin(), hits.id.end()).size(), hits.size());

  HitFinder finder(setup);
  std::mt19937 random(2);
  Hits joined;
  DigiCounts counts;
  for (std::int64_t ns = digis.time_ns.front() - 100; ns < digis.time_ns.back() + 3000;) {
    const TimeRange slice{ns, ns + 1 + static_cast<std::int64_t>(random() % 2000)};
    std::vector<Digi> near;
    for (std::size_t row = 0; row < digis.size(); ++row) {
      if (TimeRange{ns - finder.halo_ns(), slice.end_ns + finder.halo_ns()}.contains(digis.time_ns[row])) {
        near.push_back(digis[row]);
      }
    }
    std::ranges::sort(near, [](const Digi& a, const Digi& b) { return a.time_ns != b.time_ns ? a < b : b < a; });
    Digis part;
    for (const Digi& digi : near) part.push_back(digi);
    Hits found;
    counts += finder.run(part, slice, slice, found);
    joined.append(found, 0, found.size());
    ns = slice.end_ns;
  }
  EXPECT_TRUE(joined == hits);
  EXPECT_EQ(counts, whole);
}

TEST_F(HitFinding, TakesNoDigisAndDigisYearsApart) {
  EXPECT_EQ(find(), DigiCounts{});
  for (const std::int64_t ns : {-kMaxTimeNs / 2, std::int64_t{0}, kMaxTimeNs / 2}) fire(outer(), 0, 0, ns);
  find();
  EXPECT_THAT(hits.time_ns, testing::ElementsAre(-kMaxTimeNs / 2, 0, kMaxTimeNs / 2));
}

TEST_F(HitFinding, NamesBadInput) {
  fire(outer(), 0, 0, 5);
  fire(outer(), 0, 0, 4);
  EXPECT_THAT([&] { HitFinder(setup).run(digis, kAlways, kAlways, hits); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("digi 2 is out of time order")));
  const auto expect_refused = [&](const char* text, const auto& spoil) {
    Setup spoilt = setup;
    spoil(spoilt);
    EXPECT_THAT([&] { HitFinder{spoilt}; }, ThrowsMessage<SetupError>(HasSubstr(text)));
  };
  expect_refused("strips that cross", [](Setup& s) { s.stations[2].strip_angles_deg = {0, 0}; });
  expect_refused("no module has 0x63", [](Setup& s) { s.modules.push_back({.address = 99}); });
  expect_refused("station[1].max_dt", [](Setup& s) { s.stations[1].readout.time_sigma = 50; });
  expect_refused("nearer to another plane", [](Setup& s) { s.stations[2].readout.ladder_stagger = 30; });
}

}  // namespace
}  // namespace fles
