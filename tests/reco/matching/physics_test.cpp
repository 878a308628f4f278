#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <random>

#include "io/setup/menu_file.hpp"
#include "proto/checksums.hpp"
#include "reco/data/units.hpp"
#include "tests/reco/matching/sample.hpp"

namespace fles::test {
namespace {

constexpr int kElectron = 11;
constexpr int kMuon = 13;
constexpr int kPion = 211;

sim::ParticleGun pairs_of(int pdg, std::size_t pairs, std::array<double, 2> momentum, bool with_collisions) {
  sim::ParticleGun gun{std::vector(pairs, pdg), momentum, {7, 22}, with_collisions};
  gun.pdg.resize(2 * pairs, -pdg);
  return gun;
}

sim::SimulationOptions central(std::uint64_t events) { return {.events = events, .collisions = {.source = "central"}}; }

testing::AssertionResult reaches(const Tally& tally, double findable, double efficiency, double mismatch) {
  if (tally.findable >= findable && tally.efficiency() >= efficiency && tally.mismatch() <= mismatch)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << tally.findable << " are findable, " << tally.found << " found and "
                                     << tally.wrong << " wrong";
}

TEST(Physics, FollowsMuonsAndNoHadronsThroughACentralCollision) {
  const Sample sample(cbm("muon"), central(6), pairs_of(kMuon, 15, {3, 12}, true));
  const Identities found = sample.identify();
  EXPECT_TRUE(reaches(sample.tally(found, Detector::kMuch, 10, kMuon), 140, 0.95, 0.02));
  EXPECT_TRUE(reaches(sample.tally(found, Detector::kTrd, 3, kMuon), 100, 0.93, 0.02));
  EXPECT_TRUE(reaches(sample.tally(found, Detector::kTof, 1, kMuon), 100, 0.93, 0.02));
  EXPECT_THAT(found.flagged_windows, testing::IsEmpty());

  double chi2 = 0;
  double hits = 0;
  int hadrons = 0;
  for (std::size_t track = 0; track < sample.owners.size(); ++track) {
    const Identity& identity = found.identities[track];
    if (identity.much_hits < 10) continue;
    if (sample.owners[track] != nullptr && std::abs(sample.owners[track]->pdg) == kMuon) {
      chi2 += identity.much_chi2;
      hits += identity.much_hits;
    } else {
      hadrons += identity.trd_hits >= 3 ? 1 : 0;
    }
  }
  EXPECT_THAT(chi2 / hits, testing::AllOf(testing::Gt(2), testing::Lt(3.3))) << "x, y and t";
  EXPECT_LT(hadrons, sample.owners.size() / 200);

  Menu nearest;
  nearest.downstream.mode = FollowMode::kNearest;
  EXPECT_TRUE(reaches(sample.tally(sample.identify(nearest), Detector::kMuch, 10, kMuon), 140, 0.85, 0.05));
}

TEST(Physics, FollowsAllThroughTrdAndTofAndTellsElectronsFromPions) {
  const Sample sample(cbm("electron"), central(4), pairs_of(kElectron, 25, {1, 8}, true));
  const Identities found = sample.identify();
  EXPECT_TRUE(reaches(sample.tally(found, Detector::kTrd, 3), 1500, 0.94, 0.03));
  EXPECT_TRUE(reaches(sample.tally(found, Detector::kTrd, 3, kElectron), 150, 0.88, 0.05));
  EXPECT_TRUE(reaches(sample.tally(found, Detector::kTof, 1), 1500, 0.9, 0.05));

  const auto share_of_electrons = [&](int pdg) {
    double all = 0;
    double passed = 0;
    for (std::size_t track = 0; track < sample.owners.size(); ++track) {
      const sim::TrueParticle* const owner = sample.owners[track];
      if (owner == nullptr || std::abs(owner->pdg) != pdg || sim::length(owner->momentum) < 1) continue;
      all += found.identities[track].trd_hits == 4 ? 1 : 0;
      passed += found.identities[track].trd_hits == 4 && found.identities[track].trd_electron > 0.5 ? 1 : 0;
    }
    return passed / all;
  };
  EXPECT_GT(share_of_electrons(kElectron), 0.9);
  EXPECT_LT(share_of_electrons(kPion), 0.12);
}

// The true time of flight and speed give the true length. Muons hardly slow down in the electron setup.
TEST(Physics, TheLengthIsFarBetterThanTheClock) {
  const Sample sample(cbm("electron"), {.events = 20}, pairs_of(kMuon, 5, {0.5, 4}, false));
  const Identities found = sample.identify();
  std::vector<double> errors;
  for (const sim::Passage& passage : sample.set.passages) {
    const sim::TrueParticle& particle = sample.set.truth.particles[passage.particle];
    const auto track = std::ranges::find(sample.owners, &particle) - sample.owners.begin();
    if (passage.layer + 1 != sample.setup.downstream.layers.size() || std::abs(particle.pdg) != kMuon) continue;
    if (track == std::ssize(sample.owners) || found.identities[track].tof_hits == 0) continue;
    const Time start = sample.set.truth.events[particle.event].time;
    const double ns = static_cast<double>(passage.time.ns - start.ns) + passage.time.fraction - start.fraction;
    const double momentum = (sim::length(particle.momentum) + sim::length(passage.momentum)) / 2;
    errors.push_back(found.identities[track].length - ns * kLightSpeed * momentum / std::hypot(momentum, 0.105658));
  }
  ASSERT_GT(errors.size(), 140);
  const auto count = static_cast<double>(errors.size());
  EXPECT_NEAR(std::reduce(errors.begin(), errors.end()) / count, 0, 0.1);
  EXPECT_LT(std::sqrt(std::inner_product(errors.begin(), errors.end(), errors.begin(), 0.0) / count), 0.3);
}

TEST(Physics, MatchesTofAloneBehindPixels) {
  const Sample sample(cbm("charm"), {.events = 8, .beam = {.rate_hz = 1e5}});
  EXPECT_TRUE(reaches(sample.tally(sample.identify(), Detector::kTof, 1), 500, 0.88, 0.08));
}

TEST(Physics, WorksWithoutFieldAndWithMaskedLayers) {
  fles::Setup setup = cbm("muon");
  setup.field.scale = 0;
  for (const int layer : {1, 3, 4, 5}) setup.downstream.layers.at(layer).masked = true;
  const Sample sample(setup, {.events = 40}, pairs_of(kMuon, 1, {4, 12}, false));
  const Identities found = sample.identify();
  EXPECT_TRUE(reaches(sample.tally(found, Detector::kTrd, 3, kMuon), 60, 0.9, 0.04));
  const auto long_ones =
      std::ranges::count_if(found.identities, [](const Identity& one) { return one.much_hits >= 6; });
  EXPECT_GE(long_ones, 68);
  for (const Identity& identity : found.identities) EXPECT_LE(identity.much_hits, 8);
}

/// Collisions that overlap, over several windows.
class AtTenMegahertz : public testing::TestWithParam<std::string> {
 protected:
  Sample sample{cbm(GetParam()), {.events = 45, .beam = {.rate_hz = 1e7}}, pairs_of(kMuon, 1, {4, 12}, true)};
  Identities expected = sample.identify({}, {Backend::kScalar, 1});

  void expect_the_same_on_all_back_ends() const {
    for (const char* const set : {"sse2", "avx2", "avx512"}) {
      try {
        EXPECT_TRUE(sample.identify({}, {Backend::kSimd, 2, set}) == expected) << set;
      } catch (const BackendError& absent) {
        std::cout << "Left out: " << absent.what() << '\n';
      }
    }
  }

  void expect_the_same_in_any_order() const {
    std::vector<std::size_t> rows(sample.set.hits.size());
    std::iota(rows.begin(), rows.end(), 0);
    std::ranges::shuffle(rows, std::mt19937(1));  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    Identifier identifier(sample.setup, {});
    for (const char* const order : {"none", "by nanosecond"}) {
      Hits hits;
      for (const std::size_t row : rows) hits.push_back(sample.set.hits[row]);
      EXPECT_TRUE(identifier.run(hits, sample.tracks) == expected) << order;
      std::ranges::stable_sort(rows, {}, [&](std::size_t row) { return sample.set.hits.time_ns[row]; });
    }
  }

  void expect_the_same_in_slices() const {
    const WindowGrid grid = window_grid(sample.setup);
    const Hits& all = sample.set.hits;
    Identifier identifier(sample.setup, {});
    std::size_t next = 0;
    for (std::int64_t window = -1; window <= grid.window_at(all.time_ns.back()); ++window) {
      const auto row_at = [&](std::int64_t ns) {
        return std::ranges::lower_bound(all.time_ns, ns) - all.time_ns.begin();
      };
      const TimeRange seen = grid.with_halo(grid.core(window));
      Hits hits;
      hits.append(all, row_at(seen.begin_ns), row_at(seen.end_ns));
      Tracks tracks;
      std::ranges::copy_if(sample.tracks.tracks, std::back_inserter(tracks.tracks),
                           [&](const Track& track) { return track.window == window; });
      Identities found;
      identifier.run(hits, grid.core(window), tracks, found);
      for (Identity identity : found.identities) {
        const Identity& whole = expected.identities.at(next++);
        ASSERT_TRUE(std::ranges::equal(found.hits_of(identity), expected.hits_of(whole)));
        identity.first_hit = whole.first_hit;
        ASSERT_TRUE(identity == whole);
      }
    }
    EXPECT_EQ(next, expected.identities.size());
  }
};

// One test, since each would simulate anew.
TEST_P(AtTenMegahertz, TheResultIsGoodAndAlwaysTheSame) {
  ASSERT_GT(sample.tracks.tracks.back().window, sample.tracks.tracks.front().window + 1);
  if (GetParam() == "muon") {
    EXPECT_TRUE(reaches(sample.tally(expected, Detector::kMuch, 10, kMuon), 70, 0.93, 0.03));
  } else {
    EXPECT_TRUE(reaches(sample.tally(expected, Detector::kTrd, 3), 2000, 0.93, 0.03));
    EXPECT_TRUE(reaches(sample.tally(expected, Detector::kTof, 1), 2000, 0.9, 0.05));
  }
  expect_the_same_on_all_back_ends();
  expect_the_same_in_any_order();
  expect_the_same_in_slices();
}

INSTANTIATE_TEST_SUITE_P(In, AtTenMegahertz, testing::Values("muon", "electron"),
                         [](const auto& test) { return test.param; });

TEST(MenuKeys, AreReadCheckedAndHashed) {
  const Menu menu = io::parse_menu("[downstream]\nmode = \"nearest\"\nmax_pairs = 7\ntrd.chi2_max = 9.5\n", "menu");
  EXPECT_EQ(menu.downstream.mode, FollowMode::kNearest);
  EXPECT_EQ(menu.downstream.max_pairs, 7);
  EXPECT_EQ(menu.downstream.trd.chi2_max, 9.5);
  EXPECT_EQ(menu.downstream.trd.retry_radiation, DownstreamSettings{}.trd.retry_radiation);

  const auto checksum = [](const std::string& line) {
    return proto::checksum_of(io::parse_menu("[downstream]\n" + line, "menu"));
  };
  for (const char* const line : {"mode = \"nearest\"", "max_branches = 2", "tof.retry_penalty = 1"})
    EXPECT_NE(checksum(line), checksum("")) << line;
  const auto refuses = [&](const char* line, const char* cause) {
    EXPECT_THAT([&] { return checksum(line); }, testing::ThrowsMessage<std::exception>(testing::HasSubstr(cause)));
  };
  refuses("mode = \"all\"", "neither");
  refuses("much.max_holes = -1", "downstream.much.max_holes");
  refuses("tof.chi2 = 1", "chi2");
}

}  // namespace
}  // namespace fles::test
