#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <vector>

#include "reco/data/time_after.hpp"
#include "reco/data/units.hpp"
#include "reco/identifier.hpp"

// Straight tracks with hits that are placed one by one, so that each rule shows on its own.
namespace fles {
namespace {

using testing::ElementsAre;
using testing::ElementsAreArray;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

constexpr int kStations = 4;
constexpr std::int64_t kCollisionNs = 1'700'000'000'000'001'000;

/// A particle from the origin.
struct Ray {
  float tx = 0.2F, ty = 0.1F;
  float momentum = 5;
  float beta = 1;
};

using Ids = std::vector<std::uint64_t>;

class Scene {
 public:
  /// No field, and layers that start at z = 200.
  Scene(Detector detector, int layers) {
    for (int s = 1; s <= kStations; ++s)
      setup.stations.push_back({.z = 25.0 * s, .half_size = {60, 60}, .radiation_lengths = 0.01});
    for (int l = 0; l < layers; ++l) {
      setup.downstream.layers.push_back({.detector = detector,
                                         .z = 200.0 + 30 * l,
                                         .half_size = {300, 300},
                                         .hole_half_size = {10, 10},
                                         .radiation_lengths = 0.01,
                                         .response = LayerResponse::of(detector)});
    }
  }

  void add_iron(double z, double thickness) {
    setup.downstream.absorbers.push_back({z, thickness, Substance::named("iron").value(), 0.02});
  }

  void add_track(const Ray& ray) {
    const auto state_at = [&](float z) {
      const Time time = time_at(ray, z);
      TrackState state{z, ray.tx * z, ray.ty * z, ray.tx, ray.ty, 1 / ray.momentum, {}, time.fraction, time.ns};
      const std::array<float, kParameters> sigmas{0.002F, 0.01F, 5e-4F, 5e-4F, 0.01F / ray.momentum, 1};
      for (int i = 0; i < kParameters; ++i) state.covariances.at(i * (i + 3) / 2) = sigmas.at(i) * sigmas.at(i);
      return state;
    };
    tracks.tracks.push_back({.window = window_grid(setup).window_at(kCollisionNs),
                             .first_hit = 0,
                             .index = static_cast<std::uint32_t>(tracks.tracks.size()),
                             .hit_count = 0,
                             .momentum_measured = 1,
                             .chi2 = 0,
                             .ndf = 0,
                             .first = state_at(25),
                             .last = state_at(100),
                             .dedx = 0,
                             .sigma_dedx = 0,
                             .mass = 0,
                             .charge = 0,
                             .species = 0,
                             .score = 0,
                             .pass = 0,
                             .stations = 0});
  }

  /// Returns its id. `off_x` and `off_z` are from the ray and from the layer's plane.
  std::uint64_t add_hit(const Ray& ray, int layer, float off_x = 0, float off_z = 0) {
    const DownstreamLayer& plane = setup.downstream.layers.at(layer);
    const float z = static_cast<float>(plane.z) + off_z;
    hits.push_back({.id = hits.size(),
                    .station = static_cast<std::uint8_t>(kStations + layer),
                    .x = ray.tx * z + off_x,
                    .y = ray.ty * z,
                    .z = z,
                    .time = time_at(ray, z),
                    .dx = 0.03F,
                    .dy = 0.03F,
                    .dt = static_cast<float>(plane.response.time_sigma),
                    .deposit = 6});
    return hits.id.back();
  }

  Ids add_hits(const Ray& ray, const std::vector<int>& layers) {
    Ids ids;
    ids.reserve(layers.size());
    for (const int layer : layers) ids.push_back(add_hit(ray, layer));
    return ids;
  }

  /// Returns the first track's identity.
  Identity run() {
    found = Identifier(setup, menu, settings, {Backend::kSimd, 1}).run(hits, tracks);
    EXPECT_TRUE(found == Identifier(setup, menu, settings, {Backend::kScalar, 1}).run(hits, tracks));
    return found.identities.at(0);
  }

  [[nodiscard]] Ids hits_of(std::size_t track) const {
    const auto ids = found.hits_of(found.identities.at(track));
    return {ids.begin(), ids.end()};
  }

  Setup setup;
  Menu menu;
  Settings settings;
  Hits hits;
  Tracks tracks;
  Identities found;

 private:
  static Time time_at(const Ray& ray, float z) {
    return time_after(kCollisionNs, z * std::hypot(1.0F, ray.tx, ray.ty) / (ray.beta * kLightSpeed));
  }
};

TEST(Follow, BridgesHolesUpToTheLimits) {
  Scene scene(Detector::kMuch, 12);
  scene.add_track({});
  const Ids ids = scene.add_hits({}, {0, 1, 2, 5, 6, 7, 9, 10, 11});
  EXPECT_EQ(scene.run().much_layers, 12);
  EXPECT_THAT(scene.hits_of(0), ElementsAreArray(ids));

  scene.menu.downstream.much.max_holes = 2;
  EXPECT_EQ(scene.run().much_hits, 6);
  scene.menu.downstream.much.max_holes_in_a_row = 1;
  const Identity early = scene.run();
  EXPECT_EQ(early.much_hits, 3);
  EXPECT_EQ(early.much_layers, 12);
}

TEST(Follow, MaskedLayersAreNeitherHitsNorHoles) {
  Scene scene(Detector::kMuch, 8);
  scene.add_track({});
  scene.add_hits({}, {0, 1, 2, 3, 4, 5, 6, 7});
  for (const int layer : {0, 2, 3, 4, 5}) scene.setup.downstream.layers.at(layer).masked = true;
  EXPECT_EQ(scene.run().much_layers, 3);
  EXPECT_THAT(scene.hits_of(0), ElementsAre(1, 6, 7));

  for (DownstreamLayer& layer : scene.setup.downstream.layers) layer.masked = true;
  EXPECT_EQ(scene.run().hit_count(), 0);
}

TEST(Follow, ATrackInTheBeamHoleCrossesNoLayer) {
  Scene scene(Detector::kMuch, 3);
  scene.add_track({.tx = 0.01F, .ty = 0.01F});
  EXPECT_EQ(scene.run().much_layers, 0);
}

// Muons of 0.8 and 1.4 GeV have ranges of 56 and 103 cm in iron.
TEST(Follow, MuonsRangeOutInIron) {
  for (const auto& [momentum, layers] : {std::pair{0.8F, 0}, {1.4F, 2}, {2.5F, 4}}) {
    Scene scene(Detector::kMuch, 4);
    for (const int layer : {2, 3}) scene.setup.downstream.layers.at(layer).z += 100;
    scene.add_iron(110, 80);
    scene.add_iron(240, 60);
    const Ray ray{.momentum = momentum};
    scene.add_track(ray);
    scene.add_hits(ray, {0, 1, 2, 3});
    scene.menu.downstream.much.min_score = -100;
    const Identity identity = scene.run();
    EXPECT_EQ(identity.much_layers, layers) << momentum;
    EXPECT_EQ(identity.much_hits, layers) << momentum;
  }
}

TEST(Follow, ATrackThatStoppedTakesNoHitBehindTheAbsorbers) {
  Scene scene(Detector::kMuch, 7);
  DownstreamLayer& wall = scene.setup.downstream.layers.back();
  wall.detector = Detector::kTof;
  wall.response = LayerResponse::of(Detector::kTof);
  scene.add_iron(265, 20);
  scene.add_track({});
  scene.add_hits({}, {0, 1, 2, 6});
  EXPECT_EQ(scene.run().tof_hits, 0);
  scene.add_hits({}, {3, 4, 5});
  EXPECT_EQ(scene.run().tof_hits, 1);
  EXPECT_THAT(scene.hits_of(0), ElementsAre(0, 1, 2, 4, 5, 6, 3));
}

TEST(Follow, ATrackThatTheMuchDidNotSeeNeedsMoreThanOneHitBehindIt) {
  Scene scene(Detector::kMuch, 2);
  scene.setup.downstream.layers[0].hole_half_size = {100, 100};
  scene.setup.downstream.layers[1].detector = Detector::kTof;
  scene.setup.downstream.layers[1].response = LayerResponse::of(Detector::kTof);
  scene.add_iron(110, 80);
  scene.add_track({});
  for (int i = 0; i < 100; ++i) scene.add_hit({.ty = 0.1F + 0.001F * static_cast<float>(i)}, 1, i == 0 ? 0.0F : 15.0F);
  EXPECT_EQ(scene.run().tof_hits, 0);
  scene.menu.downstream.unseen_penalty = 0;
  EXPECT_EQ(scene.run().tof_hits, 1);
}

TEST(Follow, BranchingSeesPastADecoyThatNearestTakes) {
  Scene scene(Detector::kMuch, 4);
  scene.add_iron(110, 60);
  scene.add_track({});
  const std::uint64_t decoy = scene.add_hit({}, 0, -0.3F);
  const Ids ids = scene.add_hits({.tx = 0.21F}, {0, 1, 2, 3});
  scene.run();
  EXPECT_THAT(scene.hits_of(0), ElementsAreArray(ids));

  scene.menu.downstream.mode = FollowMode::kNearest;
  scene.menu.downstream.much.min_score = -100;
  scene.run();
  EXPECT_EQ(scene.hits_of(0).at(0), decoy);
}

TEST(Follow, TheBetterTrackWinsSharedHitsAndOfEqualOnesTheFirst) {
  Scene scene(Detector::kTrd, 4);
  scene.add_track({.tx = 0.2005F});
  scene.add_track({});
  scene.add_track({});
  const Ids ids = scene.add_hits({}, {0, 1, 2, 3});
  scene.run();
  EXPECT_THAT(scene.hits_of(0), IsEmpty());
  EXPECT_THAT(scene.hits_of(1), ElementsAreArray(ids));
  EXPECT_THAT(scene.hits_of(2), IsEmpty());
}

TEST(Follow, TwoTracksMayShareAMergedHit) {
  Scene scene(Detector::kTrd, 4);
  const Ray other{.tx = 0.2006F, .momentum = 4};
  scene.add_track({});
  scene.add_track(other);
  const std::uint64_t merged = scene.add_hit({}, 0, 0.06F);
  scene.add_hits({}, {1, 2, 3});
  scene.add_hits(other, {1, 2, 3});
  scene.menu.downstream.shared_penalty = 0;
  scene.run();
  EXPECT_THAT(scene.hits_of(0), ElementsAre(merged, 1, 2, 3));
  EXPECT_THAT(scene.hits_of(1), ElementsAre(merged, 4, 5, 6));
}

TEST(Follow, TofGivesTheTimeOfTheHitAndTheWayToIt) {
  Scene scene(Detector::kTof, 1);
  const Ray deuteron{.momentum = 1, .beta = 0.47F};
  scene.add_track(deuteron);
  scene.add_hit(deuteron, 0, 0, 12);
  const Identity identity = scene.run();
  EXPECT_EQ(identity.tof_hits, 1);
  EXPECT_EQ((Time{identity.tof_ns, identity.tof_fraction}), scene.hits[0].time);
  EXPECT_EQ(identity.sigma_tof, scene.hits[0].dt);
  EXPECT_NEAR(identity.length, 212 * std::hypot(1, 0.2, 0.1), 0.01);
}

TEST(Follow, TofPassesOverHitsOfOtherCollisions) {
  for (const std::int64_t delay : {-10, 20}) {
    Scene scene(Detector::kTof, 1);
    scene.add_track({});
    scene.add_hit({}, 0);
    scene.hits.time_ns[0] += delay;
    const std::uint64_t own = scene.add_hit({}, 0, 0.1F);
    scene.run();
    EXPECT_THAT(scene.hits_of(0), ElementsAre(own));
  }
}

TEST(Follow, LargeDepositsMakeAnElectronAndScaleWithTheSetup) {
  const auto electron = [](float deposit, double gain) {
    Scene scene(Detector::kTrd, 4);
    for (DownstreamLayer& layer : scene.setup.downstream.layers) layer.signal = {4.5 * gain, 0.9, 11 * gain};
    const Ray ray{.momentum = 1.5F};
    scene.add_track(ray);
    scene.add_hits(ray, {0, 1, 2, 3});
    scene.hits.deposit.assign(4, deposit * static_cast<float>(gain));
    return scene.run().trd_electron;
  };
  EXPECT_LT(electron(5, 1), 0.01);
  EXPECT_GT(electron(20, 1), 0.99);
  EXPECT_NEAR(electron(11, 3), electron(11, 1), 1e-4);
  for (const float extreme : {0.0F, 1e6F}) EXPECT_TRUE(std::isfinite(electron(extreme, 1)));
}

TEST(Follow, EveryBudgetFlagsItsWindow) {
  Scene scene(Detector::kTrd, 4);
  scene.add_track({});
  for (int i = 0; i < 20; ++i) scene.add_hits({}, {0, 1, 2, 3});
  const auto flagged = [&] {
    scene.run();
    return std::vector(scene.found.flagged_windows.begin(), scene.found.flagged_windows.end());
  };
  const std::int64_t window = scene.tracks.tracks[0].window;
  EXPECT_THAT(flagged(), IsEmpty());
  scene.menu.downstream.hits_per_search = 19;
  EXPECT_THAT(flagged(), ElementsAre(window));
  scene.menu = {};
  scene.menu.downstream.max_pairs = 19;
  EXPECT_THAT(flagged(), ElementsAre(window));
  scene.menu = {};
  scene.settings.budget.hits = 79;
  EXPECT_THAT(flagged(), ElementsAre(window));
  scene.settings = {};
  scene.tracks.tracks[0].last.covariances[1] = 1;
  EXPECT_THAT(flagged(), ElementsAre(window));
}

TEST(Follow, BadInputIsRefusedByName) {
  Scene scene(Detector::kTrd, 4);
  scene.add_track({});
  scene.add_hits({}, {0, 1, 2, 3});
  const auto refuses = [&](const char* cause, const auto& spoil) {
    Scene bad = scene;
    spoil(bad);
    EXPECT_THAT([&] { bad.run(); }, ThrowsMessage<std::invalid_argument>(HasSubstr(cause)));
  };
  refuses("deposit = -1", [](Scene& bad) { bad.hits.deposit[2] = -1; });
  refuses("station 9 is not in the setup", [](Scene& bad) { bad.hits.station[1] = 9; });
  refuses("not finite", [](Scene& bad) { bad.tracks.tracks[0].last.tx = std::numeric_limits<float>::quiet_NaN(); });
  refuses("downstream.trd.chi2_max", [](Scene& bad) { bad.menu.downstream.trd.chi2_max = 0; });
  refuses("after a later window", [](Scene& bad) {
    bad.add_track({});
    --bad.tracks.tracks[1].window;
  });

  Identifier identifier(scene.setup, {});
  const auto slice = [&](TimeRange core) {
    return [&, core] { identifier.run(scene.hits, core, scene.tracks, scene.found); };
  };
  EXPECT_THAT(slice({0, 1}), ThrowsMessage<std::invalid_argument>(HasSubstr("whole windows")));
  EXPECT_THAT(slice(window_grid(scene.setup).core(0)),
              ThrowsMessage<std::invalid_argument>(HasSubstr("not in the slice")));
}

TEST(Follow, WithoutLayersThereAreNoIdentities) {
  Scene scene(Detector::kTof, 0);
  scene.add_track({});
  EXPECT_TRUE(Identifier(scene.setup, {}).run(scene.hits, scene.tracks) == Identities{});
}

}  // namespace
}  // namespace fles
