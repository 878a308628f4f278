// Windows that are too crowded are flagged, and harm no others.

#include <algorithm>

#include "tests/reco/backends.hpp"
#include "tests/reco/scenes.hpp"
#include "tests/reco/score.hpp"

namespace fles::test {
namespace {

FLES_SUITE_ON_EVERY_BACKEND(Overload);

constexpr std::int64_t kWindowNs = 2048;

/// A collision in the middle of each of the windows 0, 1 and 2.
sim::Gun three_windows(const Setup& setup, int outer_particles, int middle_particles) {
  sim::Gun gun(setup, 1, kRealistic, kWideSpectrum);
  for (const int window : {0, 1, 2}) {
    gun.collide(window == 1 ? middle_particles : outer_particles, window * kWindowNs + kWindowNs / 2);
  }
  return gun;
}

void expect_harm_in_window_1_only(const Tracks& harmed, const Tracks& unharmed) {
  const auto neighbours = [](Tracks tracks) {
    std::erase_if(tracks.tracks, [](const Track& track) { return track.window == 1; });
    return by_hits(tracks);
  };
  EXPECT_TRUE(unharmed.flagged.empty());
  EXPECT_TRUE(harmed.flagged == Column<FlaggedWindow>{{1}}) << harmed.flagged.size() << " windows are flagged";
  EXPECT_FALSE(neighbours(unharmed).empty());
  EXPECT_TRUE(neighbours(harmed) == neighbours(unharmed));
}

TEST_P(Overload, AHotSensorCostsOnlyItsOwnWindow) {
  const Setup setup = sim::make_setup();
  const Settings settings = windows_of(kWindowNs);
  const Tracks calm = reconstruct(setup, three_windows(setup, 60, 60).hits(), settings);
  for (const std::size_t station : {0, 4, 7}) {
    SCOPED_TRACE(testing::Message() << "station " << station);
    sim::Gun gun = three_windows(setup, 60, 60);
    constexpr std::int64_t kBegin = kWindowNs + kWindowNs / 2;
    gun.add_noise(100'000, station, {{4, 10}, {4, 8}}, {kBegin, kBegin + 10});
    const Tracks tracks = reconstruct(setup, gun.hits(), settings);
    expect_harm_in_window_1_only(tracks, calm);
    EXPECT_EQ(tracks.hits, gun.hits().size());
  }
}

TEST_P(Overload, AFlashOnAllStationsCostsOnlyItsOwnWindow) {
  const Setup setup = sim::make_setup();
  const Settings settings = windows_of(kWindowNs, {.combinations = 1 << 17});
  sim::Gun gun = three_windows(setup, 60, 60);
  const Tracks calm = reconstruct(setup, gun.hits(), settings);
  for (std::size_t station = 0; station < setup.stations.size(); ++station) {
    const double z = setup.stations[station].z;
    gun.add_noise(5000, station, {{0.1 * z, 0.2 * z}, {0.1 * z, 0.2 * z}}, {kWindowNs + 500, kWindowNs + 510});
  }
  expect_harm_in_window_1_only(reconstruct(setup, gun.hits(), settings), calm);
}

TEST_P(Overload, EachBudgetFlagsTheWindowThatExceedsIt) {
  const Setup setup = sim::make_setup();
  const Hits hits = three_windows(setup, 3, 600).hits();
  for (const Finder finder : {Finder::kCa, Finder::kCkf}) {
    SCOPED_TRACE(name_of(finder));
    const Tracks unlimited = reconstruct(setup, hits, with_finder(finder, windows_of(kWindowNs)));
    int number = 0;
    for (const Budget& budget : {Budget{.hits = 1000}, Budget{.hits_per_cell = 6}, Budget{.hits_per_search = 16},
                                 Budget{.partners = 3}, Budget{.combinations = 500}}) {
      SCOPED_TRACE(testing::Message() << "budget " << number++);
      expect_harm_in_window_1_only(reconstruct(setup, hits, with_finder(finder, windows_of(kWindowNs, budget))),
                                   unlimited);
    }
  }
}

TEST_P(Overload, ABudgetCountsForAWindowWhateverSharesItsBatch) {
  const Setup setup = sim::make_setup();
  const Hits hits = sorted_by_time(busy_beam(setup, 2, 30).hits());
  for (const Finder finder : {Finder::kCa, Finder::kCkf}) {
    SCOPED_TRACE(name_of(finder));
    std::set<std::size_t> flag_counts;
    for (const int combinations : {1, 300, 1000, 3000, 10'000, 100'000}) {
      const Settings settings = with_finder(finder, windows_of(256, {.combinations = combinations}));
      const Tracks together = reconstruct(setup, hits, settings);
      Reconstructor reconstructor(setup, settings, resources());
      Column<FlaggedWindow> flagged;
      std::map<IdList, Track> found;
      for (std::int64_t window = -1; window <= hits.time_ns.back() / 256; ++window) {
        Tracks alone;
        reconstructor.run(hits, reconstructor.windows().core(window), alone);
        flagged.insert(flagged.end(), alone.flagged.begin(), alone.flagged.end());
        found.merge(by_hits(alone));
      }
      EXPECT_TRUE(together.flagged == flagged) << combinations;
      EXPECT_TRUE(by_hits(together) == found) << combinations;
      flag_counts.insert(flagged.size());
    }
    EXPECT_GT(flag_counts.size(), 2U) << "no budget lies between the windows' needs";
  }
}

TEST_P(Overload, AWindowOfNothingButShortTracksKeepsThemAll) {
  const Setup setup = sim::make_setup({.strips = 4});
  sim::Gun gun(setup, 4);
  for (int collision = 0; collision < 400; ++collision) gun.collide(30, 200 + 40 * collision);
  const Tracks tracks = reconstruct(setup, gun.hits(), windows_of(8 * kWindowNs));
  EXPECT_TRUE(tracks.flagged.empty());
  EXPECT_GT(tracks.hit_ids.size(), gun.hits().size() * 9 / 10);
  EXPECT_GT(tracks.tracks.size(), 10'000U);
}

TEST_P(Overload, MoreHitsOnAStationThanSixteenBitsCount) {
  const Setup setup = sim::make_setup();
  for (const std::size_t station : {0, 7}) {
    sim::Gun gun(setup, 3);
    const auto [x, y] = setup.stations[station].half_size;
    gun.add_noise(65'537, station, {{-x, x}, {-y, y}}, {0, 1600});
    // Its hits come after the noise, by row and by time.
    gun.collide(40, 1900);
    const Tracks tracks = reconstruct(setup, gun.hits(), windows_of(kWindowNs));
    EXPECT_TRUE(tracks.flagged.empty());
    EXPECT_GT(Score(truth_of(gun), tracks).efficiency, 0.9);
    EXPECT_GT(tracks.hit_ids.size(), (gun.hits().size() - 65'537) * 95 / 100);
    EXPECT_GE(std::ranges::min(tracks.hit_ids), 65'537U);
  }
}

}  // namespace
}  // namespace fles::test
