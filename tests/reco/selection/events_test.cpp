// Collisions and their vertices, and what must not change them.

#include <set>

#include "sim/kinds.hpp"
#include "tests/hit_tables.hpp"
#include "tests/reco/backends.hpp"
#include "tests/reco/selection/experiment.hpp"
#include "tests/reco/selection/sample.hpp"

namespace fles::test {
namespace {

namespace kinds = sim::kinds;

/// The selection expects slow protons among the positive tracks, and the gun's primaries are all pions.
constexpr double kProtonLeadNs = 0.07;

struct VertexErrors {
  VertexErrors(const Experiment& experiment, const Observation& seen) {
    for (const TrueCollision& collision : experiment.collisions) {
      const Event& event = seen.event_of(collision);
      const sim::Particle& truth = collision.vertex;
      add("x", event.x - truth.x, event.covariances[0]);
      add("y", event.y - truth.y, event.covariances[2]);
      add("z", event.z - truth.z, event.covariances[5]);
      const double delay = static_cast<double>(event.time_ns - truth.time_ns) + event.time_fraction;
      add("t", delay + kProtonLeadNs, event.sigma_t * event.sigma_t);
      chi2.add(event.chi2 / event.ndf);
    }
  }

  void add(const std::string& name, double error, double variance) {
    errors[name].add(error);
    pulls[name].add(error / std::sqrt(variance));
  }

  Samples errors, pulls;
  Sample chi2;
};

Menu with_constraints(bool on) { return {.events = {.beam_spot_constraint = on, .target_constraint = on}}; }

TEST(Vertices, HaveNoBiasAndTheErrorsThatTheyClaim) {
  struct Case {
    std::string name;
    sim::Telescope telescope{};
    Target target{.beam_sigma = 0.05, .thickness = 0.025};
  };
  for (const auto& [name, telescope, target] :
       {Case{"strips"}, Case{"pixels", {.pixels = 4}}, Case{"reversed field", {.field = -1}},
        Case{"off centre", {}, {{0.8, -0.5, -4}, 0.05, 0.025}}, Case{"thick target", {}, {{}, 0.2, 1}}}) {
    fles::Setup setup = sim::make_setup(telescope);
    setup.target = target;
    Experiment experiment(setup, 1);
    Observation seen(experiment.run(400, 25));
    for (const bool constrained : {true, false}) {
      SCOPED_TRACE(name + (constrained ? ", constrained" : ", free"));
      EXPECT_NEAR(static_cast<double>(seen.select(with_constraints(constrained)).events.size()), 400, 2);
      const VertexErrors found(experiment, seen);
      expect_unit_pulls(found.pulls);
      EXPECT_NEAR(found.chi2.mean(), 1, 0.25);
    }
  }
}

TEST(Vertices, AreWhereTheTracksPutThemAndNotWhereTheSetupHasTheTarget) {
  struct Case {
    std::array<double, 3> position;
    double declared_thickness;
  };
  for (const auto& [position, declared_thickness] :
       {Case{{1, 0, 0}, 0.025}, Case{{0, 0, -1}, 0.025}, Case{{0, -0.6, 1}, 0.025}, Case{{0, 0, 0.05}, 0}}) {
    fles::Setup setup = sim::make_setup();
    setup.target.position = position;
    Experiment experiment(setup, 7);
    experiment.run(60, 60);
    experiment.setup.target = {.beam_sigma = 0.05, .thickness = declared_thickness};
    const Observation seen(experiment);
    EXPECT_NEAR(static_cast<double>(seen.events.events.size()), 60, 1) << position[2];
    const VertexErrors found(experiment, seen);
    for (const char* const axis : {"x", "y", "z"}) {
      EXPECT_NEAR(found.errors.at(axis).quantile(0.5), 0, 0.02) << axis << position[2];
      EXPECT_LT(found.pulls.at(axis).width(), 1.5) << axis << position[2];
    }
  }
}

TEST(Vertices, AreNotDrawnAlongTheBeamByCharm) {
  for (const int decays : {0, 3}) {
    Experiment experiment(sim::make_setup({.pixels = 4}), 8);
    for (int collision = 0; collision < 300; ++collision) {
      experiment.run(1, 25);
      for (int i = 0; i < decays; ++i) experiment.add_decay(kinds::kDPlus);
    }
    EXPECT_NEAR(VertexErrors(experiment, Observation(experiment)).pulls.at("z").quantile(0.5), 0, 0.25) << decays;
  }
}

TEST(Vertices, ConstraintsHelpASmallCollision) {
  Experiment experiment(sim::make_setup(), 2);
  Observation seen(experiment.run(400, 5), with_constraints(false));
  VertexErrors free(experiment, seen);
  seen.select(with_constraints(true));
  VertexErrors constrained(experiment, seen);
  EXPECT_LT(constrained.errors["z"].width(), 0.5 * free.errors["z"].width());
  EXPECT_LT(constrained.errors["x"].width(), free.errors["x"].width());
  constrained.pulls.erase("z");  // The target's thickness alone decides it, and that is flat.
  expect_unit_pulls(constrained.pulls);
}

TEST(Vertices, WithoutConstraintsAreFoundWhereTheSetupDoesNotExpectThem) {
  fles::Setup setup = sim::make_setup();
  setup.target.position = {0.1, -0.1, 0.3};
  Experiment experiment(setup, 3);
  experiment.run(300, 25).setup.target.position = {};
  expect_unit_pulls(VertexErrors(experiment, Observation(experiment, with_constraints(false))).pulls);
}

TEST(Vertices, AreNotDrawnByTracksThatMissThem) {
  Experiment experiment(sim::make_setup(), 4);
  sim::Random& random = experiment.random;
  for (int i = 0; i < 300; ++i) {
    // A quarter of the tracks, all on one side.
    std::vector<sim::Particle> outliers(8, experiment.collide(24, 300 * i).vertex);
    for (sim::Particle& outlier : outliers) {
      outlier.x += 0.1 * std::pow(20, random.uniform());
      outlier.y += random.gaussian(0.3);
      outlier.tx = random.uniform(-0.3, 0.3);
      outlier.ty = random.uniform(0.1, 0.3);
      outlier.qp = random.uniform(0.2, 1);
    }
    experiment.gun.fire(outliers);
  }
  const Observation seen(experiment);
  EXPECT_NEAR(static_cast<double>(seen.events.events.size()), 300, 3);
  expect_unit_pulls(VertexErrors(experiment, seen).pulls, 0.3);
  Sample primaries;
  for (const TrueCollision& collision : experiment.collisions) primaries.add(seen.event_of(collision).primaries);
  EXPECT_NEAR(primaries.mean(), 24, 1);
}

TEST(Vertices, AreFoundWithoutAField) {
  Experiment experiment(sim::make_setup({.field = 0}), 5);
  const Observation seen(experiment.run(100, 25, kinds::kK0s), strange_menu());
  EXPECT_NEAR(static_cast<double>(seen.events.events.size()), 100, 1);
  VertexErrors found(experiment, seen);
  EXPECT_LT(found.errors["x"].width(), 0.01);
  EXPECT_LT(found.errors["t"].width(), 0.5);
  EXPECT_TRUE(seen.events.decays.empty()) << "there is no mass without a momentum";
}

/// The share of these particles' tracks that are in their own collision's event.
double share_at_home(const Experiment& experiment, const Observation& seen,
                     std::vector<std::size_t> TrueCollision::*particles) {
  Sample at_home;
  for (const TrueCollision& collision : experiment.collisions) {
    const Event* const home = &seen.event_of(collision);
    for (const std::size_t particle : collision.*particles) {
      if (seen.row_of.contains(particle)) at_home.add(seen.event_of(particle) == home ? 1 : 0);
    }
  }
  return at_home.mean();
}

TEST(Collisions, OfEqualSizeAtOnePlaceAreNotTakenForOneWithPoorClocks) {
  fles::Setup setup = sim::make_setup();
  setup.target.beam_sigma = 0.01;
  Experiment experiment(setup, 9);
  for (int i = 0; i < 40; ++i) experiment.collide(100, 150 * (i - i % 2) + 6 * (i % 2));
  EXPECT_EQ(Observation(experiment).events.events.size(), 40U);
}

TEST(Collisions, ThatAreAFewNanosecondsApartSeparate) {
  for (const int gap_ns : {3, 5}) {
    SCOPED_TRACE(testing::Message() << gap_ns << " ns");
    Experiment experiment(sim::make_setup(), 6);
    for (int i = 0; i < 100; ++i) {
      experiment.collide(40, 300 * i);
      experiment.collide(15, 300 * i + gap_ns);
    }
    const Observation seen(experiment);
    int separate = 0;
    for (std::size_t i = 0; i < 200; i += 2) {
      separate += &seen.event_of(experiment.collisions[i]) != &seen.event_of(experiment.collisions[i + 1]) ? 1 : 0;
    }
    // A track's time has an error of 1.3 ns, and some pairs are also close in space.
    EXPECT_GE(separate, gap_ns == 3 ? 87 : 99);
    EXPECT_LE(seen.events.events.size(), 201U);
    EXPECT_GT(share_at_home(experiment, seen, &TrueCollision::primaries), gap_ns == 3 ? 0.93 : 0.98);
  }
}

TEST(Collisions, TakeTheirSecondariesButNoStrayTrack) {
  Experiment experiment(sim::make_setup(), 7);
  std::vector<std::size_t> strays;
  for (int i = 0; i < 200; ++i) {
    experiment.collide(20, 300 * (i / 2) + 15 * (i % 2));
    experiment.add_decay(kinds::kLambda, 55);
    if (i % 2 == 0) continue;
    strays.push_back(experiment.gun.tracks().size());
    experiment.gun.fire(std::array{sim::Particle{.tx = 0.2, .time_ns = 300 * (i / 2) + 150}});
  }
  const Observation seen(experiment);
  EXPECT_EQ(seen.events.events.size(), 200U);
  EXPECT_GT(share_at_home(experiment, seen, &TrueCollision::products), 0.98);
  ASSERT_TRUE(seen.has_tracks(strays));
  for (const std::size_t stray : strays) EXPECT_EQ(seen.event_of(stray), nullptr);
}

TEST(Collisions, NeedAsManyPrimariesAsTheMenuSays) {
  Experiment experiment(sim::make_setup(), 8);
  Observation seen(experiment.run(20, 4).run(10, 20));
  EXPECT_EQ(seen.events.events.size(), 30U);
  EXPECT_EQ(seen.select({.events = {.min_primaries = 8}}).events.size(), 10U);
}

TEST(Collisions, WhereTwoWindowsMeetAreNeitherCutNorDoubled) {
  Experiment experiment(sim::make_setup(), 9);
  const WindowGrid grid = window_grid(experiment.setup);
  for (int i = -15; i < 15; ++i) experiment.collide(30, grid.core(i).begin_ns + i);
  const Observation seen(experiment);
  EXPECT_EQ(seen.events.events.size(), 30U);
  EXPECT_EQ(share_at_home(experiment, seen, &TrueCollision::primaries), 1);
}

/// Collisions at 10 MHz, each with a strange decay.
Experiment busy_experiment() {
  Experiment experiment(sim::make_setup(), 10);
  const std::array all{kinds::kK0s, kinds::kLambda, conjugate(kinds::kXi)};
  double ns = -5000;
  for (std::size_t i = 0; i < 120; ++i) {
    ns += experiment.random.exponential(100);
    experiment.collide(3 + static_cast<int>(experiment.random.bits() % 60), std::llround(ns));
    experiment.add_decay(all[i % all.size()]);
  }
  return experiment;
}

TEST(Collisions, AreListedInOrderWithTheirTracksDecaysAndHits) {
  const Experiment experiment = busy_experiment();
  const Observation seen(experiment, strange_menu());
  const Events& found = seen.events;
  const WindowGrid grid = window_grid(experiment.setup);
  ASSERT_EQ(found.event_of_track.size(), seen.tracks.tracks.size());
  ASSERT_NEAR(static_cast<double>(found.events.size()), 120, 4);
  EXPECT_EQ(found.counts.events, found.events.size());
  EXPECT_EQ(found.counts.tracks, seen.tracks.tracks.size());

  const Event* previous = nullptr;
  auto decays = std::span(found.decays);
  for (const Event& event : found.events) {
    const bool same_window = previous != nullptr && previous->window == event.window;
    ASSERT_EQ(event.index, same_window ? previous->index + 1 : 0);
    if (previous != nullptr) {
      ASSERT_LE(std::tie(previous->window, previous->time_ns, previous->time_fraction),
                std::tie(event.window, event.time_ns, event.time_fraction));
    }
    previous = &event;
    const TimeRange most = grid.with_halo(grid.core(event.window));
    EXPECT_TRUE(most.contains(event.hit_times.begin_ns) && most.contains(event.hit_times.end_ns - 1));

    std::set<std::uint32_t> own;
    for (std::size_t row = 0; row < seen.tracks.tracks.size(); ++row) {
      const Track& track = seen.tracks.tracks[row];
      if (track.window != event.window || std::cmp_not_equal(found.event_of_track[row], event.index)) continue;
      own.insert(track.index);
      for (const auto id : seen.tracks.hits_of(track)) {
        ASSERT_TRUE(event.hit_times.contains(experiment.gun.hits().time_ns[id]));
      }
    }
    EXPECT_EQ(event.tracks, own.size());
    EXPECT_LE(event.primaries, event.tracks);

    ASSERT_LE(event.decays, decays.size());
    EXPECT_TRUE(std::ranges::is_sorted(decays.first(event.decays), {}, &Decay::channel));
    for (const Decay& decay : std::exchange(decays, decays.subspan(event.decays)).first(event.decays)) {
      ASSERT_TRUE(decay.window == event.window && decay.event == event.index);
      const std::set<std::uint32_t> used(found.tracks_of(decay).begin(), found.tracks_of(decay).end());
      EXPECT_EQ(used.size(), decay.channel == 2 ? 3U : 2U);
      EXPECT_TRUE(std::ranges::includes(own, used));
    }
  }
  EXPECT_TRUE(decays.empty());
}

void append(Events& all, const Events& part) {
  for (Decay decay : part.decays) {
    decay.first_track += all.decay_tracks.size();
    decay.first_daughter += all.daughters.size();
    all.decays.push_back(decay);
  }
  std::ranges::copy(part.daughters, std::back_inserter(all.daughters));
  std::ranges::copy(part.at_vertex, std::back_inserter(all.at_vertex));
  std::ranges::copy(part.events, std::back_inserter(all.events));
  std::ranges::copy(part.event_of_track, std::back_inserter(all.event_of_track));
  std::ranges::copy(part.decay_tracks, std::back_inserter(all.decay_tracks));
  all.counts += part.counts;
}

FLES_SUITE_ON_EVERY_BACKEND(Selection);

TEST_P(Selection, BackEndThreadsAndSlicesChangeNoByte) {
  const Experiment experiment = busy_experiment();
  Menu menu = strange_menu();
  menu.lines.push_back({.name = "some", .prescale = 3});
  const Tracks tracks = Observation(experiment).tracks;
  const Events expected = Selector(experiment.setup, menu, {}, {Backend::kScalar, 1}).run(tracks);
  ASSERT_GT(expected.decays.size(), 100U);

  Selector selector(experiment.setup, menu, {}, resources(3));
  EXPECT_TRUE(same_bytes(selector.run(tracks), expected));

  Reconstructor reconstructor(experiment.setup, {}, resources());
  const WindowGrid grid = reconstructor.windows();
  Events all;
  Events part;
  Tracks slice;
  for (std::int64_t window = tracks.tracks.front().window - 1; window <= tracks.tracks.back().window; ++window) {
    reconstructor.run(within(experiment.gun.hits(), grid.with_halo(grid.core(window))), grid.core(window), slice);
    selector.run(slice, {}, part);
    append(all, part);
  }
  EXPECT_TRUE(same_bytes(all, expected));
}

TEST(Collisions, DoNotDependOnTheOriginOfTime) {
  const Experiment experiment = busy_experiment();
  const Observation seen(experiment, strange_menu());
  const std::int64_t length = window_grid(experiment.setup).length_ns;
  Reconstructor reconstructor(experiment.setup);
  Selector selector(experiment.setup, strange_menu());
  for (const std::int64_t ns : {1'700'000'000'000'000'000 / length * length, -1'700'000'000'000'000'777}) {
    Events late = selector.run(reconstructor.run(delayed(experiment.gun.hits(), ns)));
    for (Decay& decay : late.decays) decay.window -= ns / length;
    for (Event& event : late.events) {
      event.window -= ns / length;
      for (std::int64_t* time : {&event.time_ns, &event.hit_times.begin_ns, &event.hit_times.end_ns}) *time -= ns;
    }
    if (ns % length == 0) {
      EXPECT_TRUE(same_bytes(late, seen.events));
    }
    // Other windows hold the tracks in another order, which rounds sums in another way.
    ASSERT_EQ(late.events.size(), seen.events.events.size());
    for (std::size_t i = 0; i < late.events.size(); ++i) {
      const Event& a = late.events[i];
      const Event& b = seen.events.events[i];
      EXPECT_EQ(std::tie(a.tracks, a.decays, a.triggers), std::tie(b.tracks, b.decays, b.triggers));
      EXPECT_NEAR(a.x, b.x, 1e-4);
      EXPECT_NEAR(static_cast<float>(a.time_ns - b.time_ns) + a.time_fraction, b.time_fraction, 0.01);
    }
  }
}

TEST(Selector, MakesNothingOfNothing) {
  Experiment experiment(sim::make_setup(), 11);
  const Menu menu = strange_menu();
  Observation seen(experiment.run(5, 10, kinds::kK0s), menu);
  ASSERT_FALSE(seen.events.decays.empty());
  Selector(experiment.setup, menu).run({}, {}, seen.events);
  Events nothing;
  nothing.counts.lines.resize(menu.lines.size());
  for (const Channel& channel : menu.channels) nothing.counts.cut_flows.emplace_back(cut_flow_steps(channel).size());
  EXPECT_TRUE(seen.events == nothing);
}

TEST(Selector, RefusesBadTracksAndWorksOn) {
  const Experiment experiment = busy_experiment();
  const Observation seen(experiment, strange_menu());
  Selector selector(experiment.setup, strange_menu());
  const auto refuses = [&](const auto& change) {
    Tracks tracks = seen.tracks;
    change(tracks.tracks);
    return throws<std::invalid_argument>("", [&] { return selector.run(tracks); });
  };
  EXPECT_TRUE(refuses([](auto& tracks) { std::swap(tracks.front(), tracks.back()); }));
  EXPECT_TRUE(refuses([](auto& tracks) { tracks[500].first.ty = std::numeric_limits<float>::quiet_NaN(); }));
  EXPECT_TRUE(refuses([](auto& tracks) { tracks[9].first.covariances[3] = std::numeric_limits<float>::infinity(); }));
  const std::array<std::uint16_t, 1> too_few{kPion};
  EXPECT_TRUE(throws<std::invalid_argument>("species", [&] { return selector.run(seen.tracks, too_few); }));
  EXPECT_TRUE(same_bytes(selector.run(seen.tracks), seen.events));
}

TEST(Selector, ATrackThatMayHaveStartedAtAnyTimeBlursNoOthersTimes) {
  const Experiment experiment = busy_experiment();
  Observation seen(experiment);
  const auto events = static_cast<double>(seen.events.events.size());
  for (const float length : {1e8F, 1e12F, 1e16F}) {
    for (std::size_t row = 0; row < seen.tracks.tracks.size(); row += 300) seen.tracks.tracks[row].last.z = length;
    EXPECT_NEAR(static_cast<double>(seen.select(strange_menu()).events.size()), events, 2) << length;
  }
}

TEST(Selector, WildTracksGiveFiniteResultsAndSpareTheirCollisions) {
  const Experiment experiment = busy_experiment();
  Observation seen(experiment);
  const Tracks tame = seen.tracks;
  const auto events = static_cast<double>(seen.events.events.size());
  sim::Random random(1);
  for (int round = 0; round < 10; ++round) {
    SCOPED_TRACE(testing::Message() << "round " << round);
    for (std::size_t row = 0; row < tame.tracks.size(); ++row) {
      seen.tracks.tracks[row] = random.chance(0.1) ? gone_wild(tame.tracks[row], random) : tame.tracks[row];
    }
    const Events& found = seen.select(strange_menu());
    EXPECT_NEAR(static_cast<double>(found.events.size()), events, 8);
    for (const Event& e : found.events) {
      const double sum = std::accumulate(e.covariances.begin(), e.covariances.end(), 0.0);
      ASSERT_TRUE(std::isfinite(sum + e.x + e.y + e.z + e.time_fraction + e.sigma_t + e.chi2 + e.ndf));
    }
    for (const Decay& d : found.decays) {
      ASSERT_TRUE(std::isfinite(0.0 + d.chi2 + d.mass + d.sigma_mass + d.x + d.y + d.z + d.px + d.py + d.pz +
                                d.chi2_primary + d.decay_length + d.sigma_decay_length + d.ctau + d.sigma_ctau));
    }
  }
}

}  // namespace
}  // namespace fles::test
