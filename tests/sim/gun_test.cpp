#include "sim/gun.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "sim/telescope.hpp"
#include "sim/transport.hpp"

namespace fles::sim {
namespace {

double squared(double value) { return value * value; }

TEST(Random, GivesThePublishedSplitMixSequence) {
  Random random(0);
  EXPECT_EQ(random.bits(), 0xE220A8397B1DCDAFU);
  EXPECT_EQ(random.bits(), 0x6E789E6AA1B965F4U);
}

TEST(Transport, FollowsACircleInAUniformField) {
  constexpr FieldMap::Axis kAxis{-200, 400, 2};
  const FieldMap field{.axes = {kAxis, kAxis, kAxis}, .values = {8, {0, 1, 0}}};
  Particle particle{.qp = 2};
  ASSERT_TRUE(fly_to(100, field, particle));

  const double radius = 0.5 / kCurvaturePerTesla;
  const double angle = std::asin(100 / radius);
  EXPECT_NEAR(particle.x, -radius * (1 - std::cos(angle)), 1e-6);
  EXPECT_NEAR(particle.tx, -std::tan(angle), 1e-8);
  EXPECT_NEAR(particle.flight_ns, radius * angle / kLightSpeed * std::hypot(0.5, kPionMass) / 0.5, 1e-8);
  EXPECT_FALSE(fly_to(radius + 1, field, particle));
}

TEST(Transport, ScattersAndSlowsAsTabulatedForSilicon) {
  constexpr int kParticles = 4000;
  const Particle minimum_ionising{.qp = 1 / (3.5 * kPionMass)};
  Random random(1);
  Particle particle;
  double variance = 0;
  for (int i = 0; i < kParticles; ++i) {
    particle = minimum_ionising;
    ASSERT_TRUE(cross_silicon(0.01, random, particle));
    variance += (squared(particle.tx) + squared(particle.ty)) / (2 * kParticles);
  }
  EXPECT_NEAR(std::sqrt(variance), 2.39e-3, 0.06e-3);
  const double loss = std::hypot(minimum_ionising.momentum(), kPionMass) - std::hypot(particle.momentum(), kPionMass);
  EXPECT_NEAR(loss / 0.2182, 1.664e-3, 0.02e-3);  // GeV per g/cm2.

  Particle slow{.qp = 1 / 0.01};
  EXPECT_FALSE(cross_silicon(0.01, random, slow));
}

TEST(Transport, TakesFourTimesTheEnergyFromTwiceTheCharge) {
  const auto loss = [](int units) {
    Random random(1);
    Particle particle{.qp = units / 4.0, .mass = 3, .units = units};
    EXPECT_TRUE(cross_silicon(0.01, random, particle));
    return 5 - std::hypot(particle.momentum(), particle.mass);
  };
  EXPECT_NEAR(loss(2) / loss(1), 4, 1e-6);
}

TEST(Gun, DependsOnTheSeedAloneAndMakesValidHits) {
  const fles::Setup setup = make_setup({.pixels = 4});
  const auto shoot = [&](std::uint64_t seed) {
    Gun gun(setup, seed, {.efficiency = 0.9, .overlap = 0.2, .strip_reach = 4});
    const std::int64_t end_ns = gun.run_beam(3, 50, 1e7, -200);
    gun.add_noise(20, 5, {{-9, 9}, {-9, 9}}, {-200, end_ns});
    return gun.hits();
  };
  const Hits hits = shoot(1);
  EXPECT_TRUE(hits == shoot(1));
  EXPECT_FALSE(hits == shoot(2));
  for (std::size_t row = 0; row < hits.size(); ++row) {
    ASSERT_EQ(hits.id[row], row);
    ASSERT_EQ(find_fault(setup, hits[row]), std::nullopt);
  }
}

TEST(Gun, SmearsHitsByTheErrorsThatTheyCarry) {
  for (const int pixels : {0, 1}) {
    Gun gun(make_setup({.strips = 3, .pixels = pixels, .field = 0}), 3);
    gun.run_beam(3000, 1, 1e5, 1'700'000'000'000'000'000);
    double position_chi2 = 0;
    double time_chi2 = 0;
    for (const TrueTrack& track : gun.tracks()) {
      const Hit hit = gun.hits()[track.hit_ids.at(0)];
      const double x = (hit.x - track.first.x) / hit.dx;
      const double y = (hit.y - track.first.y) / hit.dy;
      const double correlation = hit.dxy / (hit.dx * hit.dy);
      position_chi2 += (x * x - 2 * correlation * x * y + y * y) / (1 - squared(correlation));
      const auto since_collision = static_cast<double>(hit.time.ns - track.first.time_ns) + hit.time.fraction;
      time_chi2 += squared((since_collision - track.first.flight_ns) / hit.dt);
    }
    EXPECT_NEAR(position_chi2 / 3000, 2, 0.12) << pixels;
    EXPECT_NEAR(time_chi2 / 3000, 1, 0.08) << pixels;
  }
}

TEST(Gun, LeavesNoHitInHolesMasksOrOutsideTheStations) {
  fles::Setup setup = make_setup({.field = 0, .radiation_lengths = 0});
  setup.stations[1].masked = true;
  setup.stations[2].masked_areas = {{{0, 20}, {-5, 5}}};
  Gun gun(setup, 4);
  gun.fire(std::array{Particle{.tx = -0.2}, Particle{.tx = 0.2}, Particle{}, Particle{.tx = 0.7},
                      Particle{.z = 75, .x = 10}});
  std::vector<std::size_t> counts;
  for (const TrueTrack& track : gun.tracks()) counts.push_back(track.hit_ids.size());
  EXPECT_EQ(counts, (std::vector<std::size_t>{7, 6, 0, 0, 3}));
}

TEST(Gun, CrossesTheStripsOfNeighbours) {
  Gun gun(make_setup({.strips = 3, .field = 0, .radiation_lengths = 0}), 5, {.strip_reach = 4});
  gun.fire(std::array{Particle{.x = 8, .y = 8}, Particle{.x = 8.1, .y = 9}, Particle{.x = -8, .y = 8}});
  const Hits& hits = gun.hits();
  EXPECT_EQ(hits.size(), 3U * (3 + 2));
  EXPECT_EQ(std::set(hits.front.begin(), hits.front.end()).size(), 3U * 3);
  EXPECT_EQ(std::set(hits.back.begin(), hits.back.end()).size(), 3U * 3);
}

TEST(Gun, RefusesParallelStrips) {
  fles::Setup setup = make_setup();
  setup.stations[2].strip_angles_deg = {0, 0};
  EXPECT_THROW(Gun(setup, 1), SetupError);
}

}  // namespace
}  // namespace fles::sim
