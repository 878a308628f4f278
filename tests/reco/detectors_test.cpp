// Nothing about the detector is compiled in, and sparse input is normal.

#include "tests/hit_tables.hpp"
#include "tests/reco/backends.hpp"
#include "tests/reco/scenes.hpp"
#include "tests/reco/score.hpp"

namespace fles::test {
namespace {

FLES_SUITE_ON_EVERY_BACKEND(Detectors);

/// Collisions of fast particles, far enough apart for any sensible finder.
sim::Gun easy_beam(const Setup& setup, std::uint64_t seed) {
  sim::Gun gun(setup, seed);
  gun.run_beam(12, 30, 1e5);
  return gun;
}

void expect_nearly_perfect(const Score& score) {
  EXPECT_GT(score.efficiency, 0.95);
  EXPECT_LT(score.ghost_rate, 0.02);
  EXPECT_LT(score.clone_rate, 0.02);
}

double mean_hit_count(const Tracks& tracks) {
  return static_cast<double>(tracks.hit_ids.size()) / static_cast<double>(tracks.tracks.size());
}

TEST_P(Detectors, ThreeToThirtyTwoStationsGiveWholeTracks) {
  for (const int stations : {3, 4, 5, 8, 17, 32}) {
    SCOPED_TRACE(testing::Message() << stations << " stations");
    const Setup setup = sim::make_setup({.strips = stations, .radiation_lengths = 0.005});
    const sim::Gun gun = easy_beam(setup, 1);
    const Tracks tracks = reconstruct(setup, gun.hits());
    expect_nearly_perfect({truth_of(gun, std::min(stations, 4)), tracks});
    EXPECT_GT(mean_hit_count(tracks), 0.9 * stations);
  }
}

TEST_P(Detectors, PixelsServeAloneAndBeforeStrips) {
  for (const int strips : {0, 8}) {
    SCOPED_TRACE(testing::Message() << strips << " strip stations");
    const Setup setup = sim::make_setup({.strips = strips, .pixels = 5});
    const sim::Gun gun = easy_beam(setup, 2);
    const Tracks tracks = reconstruct(setup, gun.hits());
    expect_nearly_perfect({truth_of(gun), tracks});
    EXPECT_GT(mean_hit_count(tracks), 0.9 * (strips + 5));
  }
}

TEST_P(Detectors, MomentaAreRightForAnySizeAndFieldOfEitherSign) {
  for (const sim::Telescope& telescope :
       {sim::Telescope{.field = -1}, sim::Telescope{.field = 0.3}, sim::Telescope{.field = -1.8},
        sim::Telescope{.first_z = 8, .last_z = 30, .field = 2},
        sim::Telescope{.first_z = 100, .last_z = 400, .field = -0.3}}) {
    SCOPED_TRACE(testing::Message() << telescope.field << " T over " << telescope.last_z << " cm");
    const Setup setup = sim::make_setup(telescope);
    const sim::Gun gun = easy_beam(setup, 3);
    const Score score(truth_of(gun), reconstruct(setup, gun.hits()));
    expect_nearly_perfect(score);
    Pulls pulls;
    for (const auto& [particle, track] : score.found) pulls.add(track.first, gun.tracks()[particle].first);
    EXPECT_NEAR(pulls.width(kQp), 1, 0.25);
  }
}

TEST_P(Detectors, TheCombinatorialFilterServesAnyOfThem) {
  for (const sim::Telescope& telescope :
       {sim::Telescope{.strips = 3}, sim::Telescope{.strips = 32, .radiation_lengths = 0.005},
        sim::Telescope{.strips = 0, .pixels = 5}, sim::Telescope{.pixels = 5}, sim::Telescope{.field = 0},
        sim::Telescope{.first_z = 100, .last_z = 400, .field = -0.3}}) {
    const int stations = telescope.strips + telescope.pixels;
    SCOPED_TRACE(testing::Message() << stations << " stations in " << telescope.field << " T");
    const Setup setup = sim::make_setup(telescope);
    const sim::Gun gun = easy_beam(setup, 11);
    const Tracks tracks = reconstruct(setup, gun.hits(), with_finder(Finder::kCkf));
    expect_nearly_perfect({truth_of(gun, std::min(stations, 4)), tracks});
    EXPECT_GT(mean_hit_count(tracks), 0.9 * stations);
  }
}

TEST_P(Detectors, TheTargetNeedNotBeAtTheOrigin) {
  Setup setup = sim::make_setup();
  setup.target.position = {1.5, -0.8, -44};
  setup.field.axes[2].first -= 44;
  for (Station& station : setup.stations) station.z -= 44;
  const sim::Gun gun = easy_beam(setup, 4);
  expect_nearly_perfect({truth_of(gun), reconstruct(setup, gun.hits())});
}

TEST_P(Detectors, WithoutAFieldTracksAreStraightAndHaveNoMomentum) {
  Setup switched_off = sim::make_setup();
  switched_off.field.scale = 0;
  for (const Setup& setup : {sim::make_setup({.field = 0}), switched_off}) {
    const sim::Gun gun = easy_beam(setup, 5);
    const Tracks tracks = reconstruct(setup, gun.hits());
    expect_nearly_perfect({truth_of(gun), tracks});
    for (const Track& track : tracks.tracks) {
      ASSERT_EQ(track.momentum_measured, 0);
      ASSERT_EQ(track.first.qp, 0);
      ASSERT_EQ(track.last.qp, 0);
      ASSERT_NEAR(track.first.tx, track.last.tx, 0.04);
    }
  }
}

TEST_P(Detectors, DecayProductsAreFoundWithoutTheTarget) {
  const Setup setup = sim::make_setup();
  sim::Gun gun(setup, 6);
  sim::Random random(6);
  for (std::int64_t i = 0; i < 200; ++i) {
    gun.fire(std::array{sim::Particle{.z = random.uniform(10, 45),
                                      .x = random.uniform(4, 6),
                                      .y = random.uniform(-4, 4),
                                      .tx = random.uniform(0.05, 0.3),
                                      .ty = random.uniform(-0.2, 0.2),
                                      .qp = random.uniform(-1, 1),
                                      .time_ns = 100 * i}});
  }
  expect_nearly_perfect({truth_of(gun), reconstruct(setup, gun.hits())});
}

TEST_P(Detectors, BothHitsOfOverlappingSensorsAreTaken) {
  const Setup setup = sim::make_setup();
  sim::Gun gun(setup, 7, {.overlap = 0.5});
  gun.run_beam(12, 30, 1e5);
  const Tracks tracks = reconstruct(setup, gun.hits());
  expect_nearly_perfect({truth_of(gun), tracks});
  EXPECT_GT(mean_hit_count(tracks), 11);
}

TEST_P(Detectors, NoHitsAndOneHitGiveNoTracks) {
  const Setup setup = sim::make_setup();
  EXPECT_TRUE(reconstruct(setup, {}) == Tracks{});

  const Hits hits = easy_beam(setup, 8).hits();
  const Hits one = filtered(hits, [](const Hit& hit) { return hit.id == 0; });
  EXPECT_TRUE(reconstruct(setup, one) == (Tracks{{}, {}, {}, 1, 1, 0}));

  // An empty slice also clears the result of the slice before.
  Reconstructor reconstructor(setup, {}, resources());
  Tracks tracks = reconstructor.run(hits);
  ASSERT_FALSE(tracks.tracks.empty());
  reconstructor.run(hits, reconstructor.windows().core(-5), tracks);
  EXPECT_TRUE(tracks == Tracks{});
}

TEST_P(Detectors, TracksCrossAnyOneEmptyStation) {
  const Setup setup = sim::make_setup();
  const sim::Gun gun = easy_beam(setup, 9);
  for (std::size_t empty = 0; empty < setup.stations.size(); ++empty) {
    SCOPED_TRACE(testing::Message() << "station " << empty);
    const Tracks tracks =
        reconstruct(setup, filtered(gun.hits(), [&](const Hit& hit) { return hit.station != empty; }));
    expect_nearly_perfect({truth_of(gun, 8), tracks});
    EXPECT_GT(mean_hit_count(tracks), 6.5);
  }
}

TEST_P(Detectors, MaskedHitsAreCountedAndIgnoredAndTracksCrossTheMasks) {
  Setup setup = sim::make_setup({.strips = 10});
  const sim::Gun gun = easy_beam(setup, 10);
  setup.stations[3].masked = setup.stations[4].masked = true;
  setup.stations[7].masked_areas = {{{0, 60}, {-60, 60}}, {{-60, 0}, {0, 10}}};
  const Hits live = filtered(gun.hits(), [](const Hit& hit) {
    return hit.station != 3 && hit.station != 4 && (hit.station != 7 || (hit.x < 0 && (hit.y < 0 || hit.y > 10)));
  });

  const Tracks tracks = reconstruct(setup, gun.hits());
  EXPECT_EQ(tracks.hits, gun.hits().size());
  EXPECT_EQ(tracks.hits_masked, gun.hits().size() - live.size());
  EXPECT_TRUE(by_hits(tracks) == by_hits(reconstruct(setup, live)));
  expect_nearly_perfect({truth_of(gun, 10), tracks});
  EXPECT_GT(static_cast<double>(tracks.hit_ids.size()), 0.95 * static_cast<double>(live.size()));
}

}  // namespace
}  // namespace fles::test
