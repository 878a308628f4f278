#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "reco/menu.hpp"
#include "tests/hit_tables.hpp"
#include "tests/reco/rich/scene.hpp"

namespace fles::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

FoundRings rings_in(const Scene& scene) { return RingFinder(kRich).run(scene.hits); }

/// Collisions at 10 MHz and dark noise. Some collisions lie on the borders of windows.
Scene stream(std::uint64_t seed, std::int64_t start = 0) {
  Scene scene(seed);
  sim::Random random(seed);
  const std::int64_t length = RingFinder(kRich).windows().length_ns;
  for (std::int64_t ns = 0; ns < 3 * length; ns += static_cast<std::int64_t>(random.exponential(100))) {
    scene.add_collision(start + ns, 8);
  }
  for (int window = 1; window < 3; ++window) scene.add_collision(start + window * length);
  scene.add_noise(400, start, static_cast<double>(3 * length));
  return scene;
}

TEST(Rings, FitsGiveTheShapeThatWasDrawn) {
  for (const double phi : {-1.5, -0.9, -0.2, 0.0, 0.6, 1.2, 1.55}) {
    Scene scene(1);
    scene.add({.x = -31, .y = -127, .a = 5.0, .b = 4.4, .phi = phi, .hits = 60, .width = 0, .time_width = 0});
    const FoundRings found = rings_in(scene);
    ASSERT_EQ(found.rings.size(), 1U) << phi;
    const Ring& ring = found.rings[0];
    EXPECT_EQ(ring.hit_count, 60U);
    EXPECT_NEAR(ring.x, -31, 1e-3);
    EXPECT_NEAR(ring.y, -127, 1e-3);
    EXPECT_NEAR(ring.radius, 4.7, 0.01);
    EXPECT_NEAR(ring.a, 5.0, 0.03);
    EXPECT_NEAR(ring.b, 4.4, 0.03);
    EXPECT_NEAR(ring.phi, phi, 1e-3);
    EXPECT_LT(ring.spread, 0.03);
    EXPECT_EQ(ring.time(), (Time{1000, 0}));
  }
}

TEST(Rings, EveryRadiusAndPlaceIsFound) {
  Scene scene(2);
  sim::Random random(2);
  for (int ring = 0; ring < 300; ++ring) {
    const double radius = random.uniform(2.8, 5.3);
    scene.add({random.uniform(-100, 100), random.uniform(-170, 170), radius, radius, 0, 18, 100 * ring - 9000});
  }
  const Scene::Score score = scene.score(rings_in(scene));
  EXPECT_GE(score.efficiency, 0.99);
  EXPECT_LE(score.clones, 3);
}

TEST(Rings, OverlappingRingsAreFoundAtAnySizeOfOptics) {
  for (const double scale : {0.3, 1.0, 2.5}) {
    Scene scene(3, scale);
    for (int collision = 0; collision < 20; ++collision) scene.add_collision(1000 * collision);
    DownstreamLayer rich = kRich;
    rich.optics.mirror_radius *= scale;
    const FoundRings found = RingFinder(rich).run(scene.hits);
    EXPECT_GE(scene.score(found).efficiency, 0.95) << scale;
    EXPECT_LE(scene.score(found).fake_rate, 0.03) << scale;
    EXPECT_EQ(std::set(found.hit_ids.begin(), found.hit_ids.end()).size(), found.hit_ids.size());
  }
}

TEST(Rings, AFlashOfNoiseMakesAtMostThree) {
  // CBM's cameras have about 100 hits of noise each. Where there are far more, the score must be raised.
  for (const auto& [hits, score] : {std::pair(100, RingSettings{}.min_score), {1000, 12}, {3000, 12}}) {
    Scene scene(4);
    for (int flash = 0; flash < 10; ++flash) scene.add_noise(hits, 1000 * flash, 2);
    EXPECT_LE(RingFinder(kRich, {.min_score = score}).run(scene.hits).rings.size(), 30U) << hits;
  }
}

TEST(Rings, TimeSeparatesRingsInOnePlace) {
  for (const int apart : {7, 10, 15, 40}) {
    Scene scene(5);
    for (int ring = 0; ring < 6; ++ring) scene.add({.x = 10, .y = 130, .ns = 1000 + ring * apart});
    const FoundRings found = rings_in(scene);
    ASSERT_EQ(found.rings.size(), 6U) << apart;
    for (const Ring& ring : found.rings) {
      EXPECT_NEAR(ring.time_ns + ring.time_fraction, 1000 + ring.index * apart, 0.8) << apart;
    }
    EXPECT_EQ(scene.score(found).efficiency, 1) << apart;
  }
}

TEST(Rings, HitsAtDifferentTimesMakeNoRing) {
  Scene scene(6);
  scene.add({.x = 0, .y = 130, .time_width = 100});
  EXPECT_TRUE(rings_in(scene).rings.empty());
}

TEST(Rings, AStreamGivesEachRingOnceAtAnyEpoch) {
  constexpr std::int64_t kLate = std::int64_t{1} << 61;
  const Scene scene = stream(7);
  const FoundRings found = rings_in(scene);
  EXPECT_GE(scene.score(found).efficiency, 0.96);
  EXPECT_LE(scene.score(found).fake_rate, 0.03);
  EXPECT_EQ(std::set(found.hit_ids.begin(), found.hit_ids.end()).size(), found.hit_ids.size());
  for (const std::int64_t start : {kLate, -kLate}) EXPECT_EQ(rings_in(stream(7, start)).hit_ids, found.hit_ids);
}

TEST(Rings, SlicingAndOrderChangeNoBit) {
  const Scene scene = stream(8);
  RingFinder finder(kRich);
  const FoundRings whole = finder.run(scene.hits);
  EXPECT_EQ(finder.run(shuffled(scene.hits, 8)), whole);

  FoundRings joined;
  FoundRings part;
  for (int window = -1; window < 4; ++window) {
    const TimeRange core = finder.windows().core(window);
    finder.run(within(scene.hits, finder.windows().with_halo(core)), core, part);
    for (const Ring& ring : part.rings) joined.rings.emplace_back(ring).first_hit += joined.hit_ids.size();
    joined.hit_ids.insert(joined.hit_ids.end(), part.hit_ids.begin(), part.hit_ids.end());
  }
  EXPECT_EQ(joined, whole);
}

class RingsOn : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(Each, RingsOn, testing::Values("sse2", "avx2", "avx512"),
                         [](const auto& test) { return test.param; });

TEST_P(RingsOn, GiveTheBitsOfOneScalarThread) {
  std::optional<RingFinder> finder;
  try {
    finder.emplace(kRich, RingSettings{}, Resources{Backend::kSimd, 2, GetParam()});
  } catch (const BackendError& error) {
    GTEST_SKIP() << error.what();
  }
  Scene scene = stream(9);
  scene.add_noise(400, 9000, 2, 10, 10);
  EXPECT_EQ(finder->run(scene.hits), RingFinder(kRich, {}, {Backend::kScalar, 1}).run(scene.hits));
}

TEST(Rings, AHotSpotFlagsItsWindowAndSparesTheRest) {
  Scene scene(10);
  scene.add({.x = 60, .y = 140});
  scene.add({.x = 0, .y = 140, .ns = 5000});
  scene.add_noise(100'000, 1000, 2, 10, 10);
  const FoundRings found = rings_in(scene);
  EXPECT_EQ(found.flagged, Column<FlaggedWindow>{{0}});
  EXPECT_EQ(scene.score(found).efficiency, 1);
}

TEST(Rings, AHitFarOffTheCameraFlagsItsWindow) {
  Scene scene(11);
  scene.add({.x = 60, .y = 140});
  scene.add({.x = 9e4, .y = -9e4, .hits = 1});
  EXPECT_EQ(rings_in(scene).flagged, Column<FlaggedWindow>{{0}});
}

TEST(Rings, DegenerateHitsMakeNoRing) {
  EXPECT_EQ(rings_in(Scene(12)), FoundRings{});
  for (const double length : {0.0, 9.0}) {
    Scene scene(12);
    scene.add({.x = 0, .y = 0, .a = length, .b = 0, .hits = 40, .width = 0});
    EXPECT_EQ(rings_in(scene), FoundRings{}) << length;
  }
}

TEST(Rings, BadInputIsNamed) {
  Scene scene(13);
  scene.add({.x = 0, .y = 140});
  scene.hits.x[3] = NAN;
  EXPECT_THAT([&] { return rings_in(scene); }, ThrowsMessage<std::invalid_argument>(HasSubstr("hit 3: x or y")));
  scene.hits.dt[2] = 50;
  EXPECT_THAT([&] { return rings_in(scene); }, ThrowsMessage<std::invalid_argument>(HasSubstr("hit 2: dt")));
  EXPECT_THAT([] { RingFinder(kRich, {.min_radius = 1.5F}); }, ThrowsMessage<MenuError>(HasSubstr("rings.min_radius")));
  EXPECT_THAT([] { RingFinder(kRich, {.max_tile_hits = 5000}); }, ThrowsMessage<MenuError>(HasSubstr("max_tile_hits")));
  EXPECT_THROW(RingFinder({.detector = Detector::kTof}), SetupError);
  FoundRings found;
  EXPECT_THROW(RingFinder(kRich).run({}, {0, 1000}, found), std::invalid_argument);
}

}  // namespace
}  // namespace fles::test
