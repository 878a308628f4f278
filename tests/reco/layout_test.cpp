// Detectors that are not a row of stations on the axis behind a target.

#include <bit>

#include "reco/detector/alignment.hpp"
#include "reco/fitter.hpp"
#include "reco/selector.hpp"
#include "tests/hit_tables.hpp"
#include "tests/reco/backends.hpp"
#include "tests/reco/scenes.hpp"
#include "tests/reco/score.hpp"

namespace fles::test {
namespace {

FLES_SUITE_ON(Layouts, "avx2", "cuda");

/// Pixel planes 10 cm apart from z = 0, with good clocks and no field.
fles::Setup planes(int count, double half_size) {
  fles::Setup setup;
  setup.has_target = false;
  for (int s = 0; s < count; ++s) {
    setup.stations.push_back({.sensor = Sensor::kPixels,
                              .z = 10.0 * s,
                              .half_size = {half_size, half_size},
                              .radiation_lengths = 0.002,
                              .max_dt = 10});
  }
  return setup;
}

/// Fires straight particles, 1 us apart, that cross z = 20 near the axis.
sim::Gun shower(const fles::Setup& setup, int particles, double max_slope, double momentum = 2) {
  sim::Gun gun(setup, 1, {.pixel_sigma = 20e-4, .frame_ns = 10});
  sim::Random random(2);
  for (int i = 0; i < particles; ++i) {
    const double tx = random.uniform(-max_slope, max_slope), ty = random.uniform(-max_slope, max_slope);
    gun.fire(std::array{sim::Particle{.z = -1,
                                      .x = random.uniform(-5, 5) - 21 * tx,
                                      .y = random.uniform(-5, 5) - 21 * ty,
                                      .tx = tx,
                                      .ty = ty,
                                      .qp = 1 / momentum,
                                      .time_ns = 1000 * (i + 1)}});
  }
  return gun;
}

TEST_P(Layouts, CosmicsNeedNoTargetAndMayBeSteep) {
  const Setup setup = planes(5, 60);
  const sim::Gun gun = shower(setup, 300, 2.5);
  const Tracks tracks = reconstruct(setup, gun.hits());
  const Score score(truth_of(gun), tracks);
  EXPECT_GT(score.efficiency, 0.99);
  EXPECT_EQ(score.ghost_rate, 0);
  EXPECT_TRUE(Selector(setup, {}).run(tracks).events.empty());
  EXPECT_TRUE(throws<MenuError>("no events to select", [&] { return Selector(setup, {.keep = Keep::kSelected}); }));
}

TEST_P(Layouts, TheSetupGivesTheMomentumForScattering) {
  Setup setup = planes(6, 20);
  for (Station& station : setup.stations) station.radiation_lengths = 0.05;
  for (const double momentum : {0.3, 20.0}) {
    setup.momentum = momentum;
    const sim::Gun gun = shower(setup, 400, 0.1, momentum);
    const Score score(truth_of(gun), reconstruct(setup, gun.hits()));
    Pulls pulls;
    for (const auto& [particle, track] : score.found) pulls.add(track.first, gun.tracks()[particle].first);
    EXPECT_GT(score.efficiency, 0.98) << momentum;
    EXPECT_NEAR(pulls.width(kTx), 1, 0.15) << momentum;
  }
}

TEST_P(Layouts, SixtyFourStationsGiveWholeTracks) {
  const Setup setup =
      sim::make_setup({.strips = 64, .first_z = 20, .last_z = 146, .field = 0.5, .radiation_lengths = 0.001});
  sim::Gun gun(setup, 3, {}, {.min_momentum = 1, .max_slope = 0.25});
  gun.run_beam(5, 10, 1e6);
  const Score score(truth_of(gun), reconstruct(setup, gun.hits()));
  EXPECT_EQ(score.efficiency, 1);
  EXPECT_GT(std::ranges::count_if(score.found, [](const auto& one) { return std::popcount(one.second.stations) > 60; }),
            40);
}

TEST_P(Layouts, ATargetAmongTheStationsGivesItsVertex) {
  // A thin one between two stations, and a long one through several.
  for (const double thickness : {0.1, 30.0}) {
    Setup setup = planes(9, 40);
    setup.has_target = true;
    setup.target = {.position = {0, 0, 25}, .thickness = thickness};
    sim::Gun gun(setup, 4, {.pixel_sigma = 20e-4, .frame_ns = 10}, {.min_momentum = 1});
    gun.run_beam(100, 20, 1e4, 1000);
    const Tracks tracks = reconstruct(setup, gun.hits());
    EXPECT_GT(Score(truth_of(gun), tracks).efficiency, 0.98) << thickness;
    const Events events = Selector(setup, {}).run(tracks);
    ASSERT_EQ(events.events.size(), 100U) << thickness;
    for (std::size_t i = 0; i < events.events.size(); ++i)
      EXPECT_NEAR(events.events[i].z, gun.tracks()[20 * i].origin.z, 0.1) << thickness;
  }
}

TEST_P(Layouts, TwoHitsOfOneTiltedSensorAreNeverOnOneTrack) {
  Setup setup = planes(5, 20);
  const Hits straight = shower(setup, 50, 0.1).hits();
  for (std::size_t s = 0; s < 5; ++s) {
    for (const std::size_t copy : {0, 1})
      setup.sensors.push_back({.number = static_cast<int>(2 * s + copy),
                               .station = s,
                               .centre = {0, 0, setup.z_of(s)},
                               .half_size = {20, 20}});
  }
  for (const int other_sensor : {0, 1}) {
    Hits hits;
    for (std::size_t row = 0; row < straight.size(); ++row) {
      Hit hit = straight[row];
      hit.sensor = 2 * hit.station;
      hits.push_back(hit);
      if (hit.station != 2) continue;
      hit.id += straight.size();
      hit.sensor += other_sensor;
      hit.x += 1e-3F;
      hit.z += 1e-3F;
      hits.push_back(hit);
    }
    const Tracks tracks = reconstruct(setup, hits);
    ASSERT_EQ(tracks.tracks.size(), 50U);
    EXPECT_EQ(tracks.hit_ids.size(), 50U * (5 + other_sensor));
  }
}

TEST_P(Layouts, SensorsMayLieFarOffTheAxis) {
  Setup setup = planes(5, 20);
  Hits hits = shower(setup, 100, 0.1).hits();
  for (float& y : hits.y) y += 300;
  for (std::size_t s = 0; s < 5; ++s)
    setup.sensors.push_back(
        {.number = static_cast<int>(s), .station = s, .centre = {0, 300, setup.z_of(s)}, .half_size = {20, 20}});
  EXPECT_EQ(reconstruct(setup, hits).hit_ids.size(), 500U);
}

TEST_P(Layouts, AMapOfMaterialGivesRightErrorsOnItsThickAndThinParts) {
  Setup setup = sim::make_setup();
  for (Station& station : setup.stations) station.material = {{{{-100, 200, 2}, {0, 400, 1}}}, {0.002F, 0.04F}};
  sim::Gun gun(setup, 5, {}, {.min_momentum = 1, .max_momentum = 3});
  gun.run_beam(200, 10, 1e6);
  std::array<Pulls, 2> pulls;
  for (const auto& [particle, track] : Score(truth_of(gun), reconstruct(setup, gun.hits())).found) {
    if (track.first.x * track.last.x > 0)
      pulls.at(track.first.x > 0 ? 1 : 0).add(track.first, gun.tracks()[particle].first);
  }
  for (const Pulls& half : pulls) EXPECT_NEAR(half.width(kQp), 1, 0.15);
}

TEST_P(Layouts, AnAlignmentUndoesWhatDisplacedTheHits) {
  Setup setup = sim::make_setup();
  const Hits hits = busy_beam(setup, 6, 20, 1000).hits();
  const Tracks expected = reconstruct(setup, hits);
  sim::Random random(7);
  for (std::size_t s = 0; s < setup.stations.size(); ++s) {
    const auto triple = [&](double sigma) {
      return std::array{random.gaussian(sigma), random.gaussian(sigma), random.gaussian(sigma)};
    };
    setup.alignment.push_back({s, kNoSensor, triple(0.05), triple(0.005), random.gaussian(200)});
  }
  const AlignmentTable table(setup);
  Hits displaced;
  for (std::size_t row = 0; row < hits.size(); ++row)
    displaced.push_back(table.view().displacement_of(hits[row]).reversed().moved(hits[row]));
  const auto found = by_hits(Reconstructor(setup, {}, resources()).run(displaced));
  std::size_t same = 0;
  for (const auto& [ids, track] : by_hits(expected)) {
    const auto other = found.find(ids);
    same += other != found.end() && std::abs(other->second.first.qp - track.first.qp) < 2e-3 &&
                    std::abs(other->second.first.time_ns - track.first.time_ns) <= 1
                ? 1
                : 0;
  }
  EXPECT_GT(static_cast<double>(same), 0.99 * static_cast<double>(expected.tracks.size()));
  const HitList list = found.begin()->first;
  EXPECT_NEAR(Fitter(setup).fit_ids(displaced, std::array{list}).tracks[0].first.x, found.begin()->second.first.x,
              1e-5);
}

TEST_P(Layouts, TracksOfThreeStationsCanBeAllowedAndCarryTheirScore) {
  const Setup setup = sim::make_setup();
  sim::Gun gun(setup, 8);
  gun.run_beam(10, 10, 1e6);
  Hits hits = filtered(gun.hits(), [](const Hit& hit) { return hit.station < 3; });
  EXPECT_TRUE(reconstruct(setup, hits).tracks.empty());
  Settings settings;
  settings.passes.push_back({.min_chain = 3, .min_stations = 3, .min_score = 5});
  const Tracks tracks = reconstruct(setup, hits, settings);
  EXPECT_GT(tracks.tracks.size(), 90U);
  for (const Track& track : tracks.tracks) {
    EXPECT_GE(track.score, 5);
    EXPECT_EQ(track.pass, 4U);
    EXPECT_EQ(track.stations, 0b111U);
  }
}

TEST_P(Layouts, NoiseWithoutTracksMustScoreMore) {
  const Setup setup = sim::make_setup();
  sim::Gun gun(setup, 9, {.strip_sigma = 200e-4});
  for (int event = 1; event <= 60; ++event) {
    for (std::size_t s = 0; s < 8; ++s) gun.add_noise(40, s, {{-12, 12}, {2, 12}}, {5000 * event, 5000 * event + 5});
  }
  Settings trusting;
  trusting.finder.most_yield_penalty = 0;
  const std::size_t by_chance = reconstruct(setup, gun.hits(), trusting).tracks.size();
  EXPECT_GT(by_chance, 20U);
  EXPECT_LT(reconstruct(setup, gun.hits()).tracks.size(), by_chance / 2);
}

}  // namespace
}  // namespace fles::test
