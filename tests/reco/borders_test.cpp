// Where one window ends and the next begins.

#include <algorithm>
#include <set>

#include "reco/tracking/chain/windows.hpp"
#include "tests/hit_tables.hpp"
#include "tests/reco/backends.hpp"
#include "tests/reco/scenes.hpp"
#include "tests/reco/score.hpp"

namespace fles::test {
namespace {

FLES_SUITE_ON_EVERY_BACKEND(Borders);

using Times = std::vector<std::int64_t>;

std::int64_t first_border(const Times& times, const WindowGrid& grid, std::int64_t window) {
  return fles::first_border({times.data(), std::ssize(times)}, grid, window);
}

TEST(Border, LiesInTheMiddleOfTheFirstLongestPause) {
  const WindowGrid grid{800, 150};
  EXPECT_EQ(first_border(Times{}, grid, 1), 800);
  EXPECT_EQ(first_border(Times{699, 700, 900, 901}, grid, 1), 800);
  EXPECT_EQ(first_border(Times{790, 800, 820}, grid, 1), 745);
  EXPECT_EQ(first_border(Times{800}, grid, 1), 750);
  EXPECT_EQ(first_border(Times{799}, grid, 1), 850);
  EXPECT_EQ(first_border(Times{-860, -850, -850, -770, -720}, grid, -1), -810);
  EXPECT_EQ(first_border(Times{6, 7, 8}, {7, 100}, 1), 7);
}

/// The rule, looking at every hit.
std::int64_t slow_border(const Times& times, const WindowGrid& grid, std::int64_t window) {
  std::int64_t border = grid.core(window).begin_ns;
  const TimeRange reach{border - grid.reach_ns(), border + grid.reach_ns()};
  std::set<std::int64_t> marks{reach.begin_ns, reach.end_ns};
  std::ranges::copy_if(times, std::inserter(marks, marks.end()), [&](std::int64_t ns) { return reach.contains(ns); });
  std::int64_t longest = 0;
  std::int64_t previous = reach.begin_ns;
  for (const std::int64_t mark : marks) {
    if (mark - previous > longest) {
      longest = mark - previous;
      border = mark - longest / 2;
    }
    previous = mark;
  }
  return border;
}

/// As many as a GPU takes.
struct ThreadsInTurn {
  static constexpr int kSize = FindBorders::kGroupThreads;

  template <class Work>
  static void phase(const Work& work) {
    for (int thread = 0; thread < kSize; ++thread) work(thread);
  }
};

/// Bursts of up to 40 hits, from far apart to without a pause.
Times random_times(const WindowGrid& grid, sim::Random& random) {
  Times times;
  const auto length = static_cast<double>(grid.length_ns);
  for (auto bursts = 1 + random.bits() % (random.chance(0.5) ? 6 : 60); bursts > 0; --bursts) {
    const double start = random.uniform(-4, 4) * length;
    const double width = random.uniform(0, 0.2) * length;
    for (auto hits = 1 + random.bits() % 40; hits > 0; --hits) {
      times.push_back(std::llround(start + random.uniform(0, width)));
    }
  }
  std::ranges::sort(times);
  return times;
}

TEST(Border, IsTheSameIfTheReachIsSearchedInParts) {
  sim::Random random(2);
  for (int round = 0; round < 1000; ++round) {
    const auto length = static_cast<std::int64_t>(1 + random.bits() % 2000);
    const WindowGrid grid{length, length / 8 + 10};
    const Times times = random_times(grid, random);
    Border border{};
    FindBorders::Shared shared{};
    FindBorders{{times.data(), std::ssize(times)}, grid, 1, &border}(OneLane<float>{}, Group<ThreadsInTurn>{}, shared,
                                                                     0);
    ASSERT_EQ(border.ns, slow_border(times, grid, 1)) << "round " << round;
  }
}

TEST(Border, FollowsTheRuleAndGivesEachHitToOneWindowWithAHitInItsCore) {
  sim::Random random(1);
  for (int round = 0; round < 1000; ++round) {
    SCOPED_TRACE(testing::Message() << "round " << round);
    const auto length = static_cast<std::int64_t>(1 + random.bits() % (round % 2 == 0 ? 32 : 400));
    const WindowGrid grid{length, length / 8 + 10};
    const Times times = random_times(grid, random);
    Hits hits;
    std::set<std::int64_t> occupied;
    for (const std::int64_t ns : times) {
      hits.push_back({.time = {ns, 0}});
      occupied.insert(grid.window_at(ns));
    }
    const auto row_from = [&](std::int64_t ns) {
      return static_cast<std::size_t>(std::lower_bound(times.begin(), times.end(), ns) - times.begin());
    };

    const SliceRows slice = lay_out_slice(hits, grid, {-kMaxTimeNs, kMaxTimeNs});
    ASSERT_EQ(slice.occupied_cores, occupied.size());
    auto rows = slice.windows.begin();
    for (std::int64_t window = -5; window <= 5; ++window) {
      const TimeRange own{slow_border(times, grid, window), slow_border(times, grid, window + 1)};
      ASSERT_EQ(first_border(times, grid, window), own.begin_ns);
      if (row_from(own.begin_ns) == row_from(own.end_ns)) continue;
      ASSERT_TRUE(occupied.contains(window)) << "the empty core " << window << " owns a hit";
      ASSERT_TRUE(rows != slice.windows.end() && rows->window == window && rows->own == own);
      ASSERT_EQ((std::array{rows->begin, rows->own_begin, rows->own_end, rows->end}),
                (std::array{row_from(own.begin_ns - 10), row_from(own.begin_ns), row_from(own.end_ns),
                            row_from(own.end_ns + 10)}));
      ++rows;
    }
    ASSERT_TRUE(rows == slice.windows.end());
  }
}

constexpr int kParticles = 20;

/// Fails unless most particles are found, and all those of a collision in one window.
void expect_whole_collisions(const sim::Gun& gun, const Tracks& tracks) {
  const Score score(truth_of(gun), tracks);
  EXPECT_GT(score.efficiency, 0.9);
  EXPECT_LT(score.clone_rate, 0.01);
  std::map<std::size_t, std::set<std::int64_t>> windows;
  for (const auto& [particle, track] : score.found) windows[particle / kParticles].insert(track.window);
  EXPECT_EQ(windows.size(), gun.tracks().size() / kParticles);
  for (const auto& [collision, owners] : windows) EXPECT_EQ(owners.size(), 1U) << "collision " << collision;
}

TEST_P(Borders, ACollisionWhereTwoCoresMeetHasAllItsTracksInOneWindow) {
  for (const int pixels : {0, 3}) {
    SCOPED_TRACE(testing::Message() << pixels << " pixel stations");
    const Setup setup = sim::make_setup({.pixels = pixels});
    const WindowGrid grid = window_grid(setup);
    sim::Gun gun(setup, 1, kRealistic);
    std::int64_t window = -40;
    for (const std::int64_t place : {-grid.reach_ns(), std::int64_t{0}, grid.reach_ns()}) {
      for (std::int64_t offset = -20; offset <= 12; ++offset) {
        window += offset % 2 == 0 ? 1 : 2;
        gun.collide(kParticles, grid.core(window).begin_ns + place + offset);
      }
    }
    expect_whole_collisions(gun, reconstruct(setup, gun.hits()));
  }
}

TEST_P(Borders, NoCollisionOfABusyBeamIsCut) {
  const Setup setup = sim::make_setup();
  const WindowGrid grid = window_grid(setup);
  for (const double rate_hz : {1e7, 2e7}) {
    SCOPED_TRACE(testing::Message() << rate_hz << " Hz");
    sim::Gun gun(setup, 2, kRealistic);
    const std::int64_t end_ns = gun.run_beam(static_cast<int>(rate_hz * 3e-5), kParticles, rate_hz);
    for (std::int64_t window = 1; window <= grid.window_at(end_ns); ++window) {
      gun.collide(kParticles, grid.core(window).begin_ns - window % 7);
    }
    expect_whole_collisions(gun, reconstruct(setup, gun.hits()));
  }
}

TEST_P(Borders, ASliceCountsAndChecksTheHitsOfItsCoresWhoeverOwnsThem) {
  Setup setup = sim::make_setup();
  const WindowGrid grid = window_grid(setup);
  // Window 1 gives all its hits away, 3 and 5 give some to a neighbour, and 4 takes from both.
  sim::Gun gun(setup, 3);
  for (const std::int64_t ns : {2048 - 200, 2048, 4096, 4096 + 200, 7000, 8192, 8192 + 200, 10'240 - 200, 10'240}) {
    gun.collide(kParticles, ns - 2);
  }
  gun.collide(kParticles, 11'000);
  setup.stations[2].masked = true;
  const Hits hits = sorted_by_time(gun.hits());

  for (const Budget& budget : {Budget{}, Budget{.hits = 1}}) {
    Reconstructor reconstructor(setup, windows_of(0, budget), resources());
    Tracks tracks;
    for (std::int64_t first = 0; first < 6; ++first) {
      for (std::int64_t last = first; last < 6; ++last) {
        SCOPED_TRACE(testing::Message() << "windows " << first << " to " << last);
        const TimeRange core{grid.core(first).begin_ns, grid.core(last).end_ns};
        const Hits own = within(hits, core);
        reconstructor.run(within(hits, grid.with_halo(core)), core, tracks);
        EXPECT_EQ(tracks.windows, static_cast<std::uint64_t>(last - first + 1));
        EXPECT_EQ(tracks.hits, own.size());
        EXPECT_EQ(tracks.hits_masked, static_cast<std::uint64_t>(std::ranges::count(own.station, 2)));
        EXPECT_EQ(std::ranges::count(tracks.tracks, 1, &Track::window), 0);
        for (const std::uint64_t id : {own.id.front(), own.id.back()}) {
          Hits faulty = hits;
          faulty.station[std::ranges::find(hits.id, id) - hits.id.begin()] = 99;
          EXPECT_TRUE(throws<std::invalid_argument>("hit " + std::to_string(id) + ": station 99",
                                                    [&] { reconstructor.run(faulty, core, tracks); }));
        }
      }
    }
  }
}

}  // namespace
}  // namespace fles::test
