// The combinatorial Kalman filter, from seeds that the test makes.

#include <algorithm>
#include <limits>
#include <numeric>
#include <set>

#include "tests/hit_tables.hpp"
#include "tests/reco/backends.hpp"
#include "tests/reco/scenes.hpp"
#include "tests/reco/score.hpp"

namespace fles::test {
namespace {

FLES_SUITE_ON_EVERY_BACKEND(Ckf);

using Seeds = std::vector<TrackState>;
using Sigmas = std::array<double, kParameters>;
using HitSets = std::set<IdList>;

constexpr Sigmas kFair{0.05, 0.05, 0.002, 0.002, 0.02, 2};
constexpr SeedOptions kAllBranches{.resolve_ambiguities = false};

float& covariance(TrackState& state, Parameter row, Parameter column) {
  return state.covariances.at(row * (row + 1) / 2 + column);
}

TrackState seed_at(const sim::Particle& particle, const Sigmas& sigmas) {
  const auto single = [](double value) { return static_cast<float>(value); };
  TrackState seed{single(particle.z),
                  single(particle.x),
                  single(particle.y),
                  single(particle.tx),
                  single(particle.ty),
                  single(particle.qp),
                  {},
                  particle.time().fraction,
                  particle.time().ns};
  for (const Parameter p : kAllParameters) covariance(seed, p, p) = single(sigmas[p] * sigmas[p]);
  return seed;
}

/// One for each particle, from its true state at `place`, smeared by `sigmas`.
Seeds smeared_seeds(const sim::Gun& gun, sim::Particle sim::TrueTrack::*place, const Sigmas& sigmas = kFair) {
  sim::Random random(1);
  Seeds seeds;
  for (const sim::TrueTrack& track : gun.tracks()) {
    sim::Particle particle = track.*place;
    particle.x += random.gaussian(sigmas[kX]);
    particle.y += random.gaussian(sigmas[kY]);
    particle.tx += random.gaussian(sigmas[kTx]);
    particle.ty += random.gaussian(sigmas[kTy]);
    particle.qp += random.gaussian(sigmas[kQp]);
    particle.flight_ns += random.gaussian(sigmas[kT]);
    seeds.push_back(seed_at(particle, sigmas));
  }
  return seeds;
}

/// One particle every 200 ns, each fast enough to cross four stations or more.
sim::Gun lone_particles(const Setup& setup, std::int64_t count, const sim::Response& response = {}) {
  sim::Gun gun(setup, 1, response, {.min_momentum = 1, .min_slope = 0.15, .max_slope = 0.35});
  for (std::int64_t i = 0; i < count; ++i) gun.collide(1, 200 * i);
  return gun;
}

Settings with_chi2_max(float chi2_max) {
  Settings settings;
  settings.ckf.chi2_max = chi2_max;
  return settings;
}

/// Fails the test unless the tracks are sound, and the very bytes of one scalar thread.
Tracks follow(const Resources& resources, const Setup& setup, const Hits& hits, const Seeds& seeds,
              const Settings& settings = {}, const SeedOptions& options = {}) {
  Tracks tracks = Reconstructor(setup, settings, resources).follow(hits, seeds, options);
  EXPECT_TRUE(same_bytes(tracks, Reconstructor(setup, settings, {Backend::kScalar, 1}).follow(hits, seeds, options)));
  EXPECT_TRUE(fits_are_sound(tracks));
  EXPECT_TRUE(lists_are_sound(tracks, hits));
  EXPECT_EQ(tracks.seeds.size(), tracks.tracks.size());
  return tracks;
}

HitSets hit_sets(const Tracks& tracks) {
  HitSets sets;
  for (const Track& track : tracks.tracks) sets.insert(ids_of(tracks, track));
  return sets;
}

/// Each particle has one track, which names its seed, has only its hits, and has nearly all of them.
void expect_one_track_each(const sim::Gun& gun, const Tracks& tracks, double share_of_hits = 0.99) {
  EXPECT_TRUE(tracks.flagged.empty());
  EXPECT_EQ(tracks.tracks.size(), gun.tracks().size());
  EXPECT_EQ(std::set(tracks.seeds.begin(), tracks.seeds.end()).size(), gun.tracks().size());
  for (std::size_t i = 0; i < tracks.tracks.size(); ++i) {
    ASSERT_TRUE(std::ranges::includes(gun.tracks().at(tracks.seeds[i]).hit_ids, tracks.hits_of(tracks.tracks[i]))) << i;
  }
  EXPECT_GE(static_cast<double>(tracks.hit_ids.size()), share_of_hits * static_cast<double>(gun.hits().size()));
}

/// A straight, stiff track with a seed so exact, and hits so coarse, that a hit's chi2 is what the test says it is,
/// whichever hits a branch has taken before.
struct Line {
  static constexpr float kSigma = 0.05F;
  static constexpr float kSlope = 0.2F;

  explicit Line(int stations) : setup(sim::make_setup({.strips = stations, .field = 0, .radiation_lengths = 1e-5})) {}

  [[nodiscard]] static sim::Particle at(double z) {
    return {.z = z,
            .x = kSlope * z,
            .tx = kSlope,
            .qp = 0.1,
            .time_ns = 500,
            .flight_ns = z * std::hypot(1, kSlope) / kLightSpeed};
  }
  [[nodiscard]] static TrackState seed(double z = 0) { return seed_at(at(z), {1e-4, 1e-4, 1e-6, 1e-6, 1e-3, 0.01}); }

  /// Returns the hit's id. `stagger` is how far its sensor lies behind the station.
  std::uint64_t add_hit(std::size_t station, float chi2 = 0, double stagger = 0) {
    const sim::Particle particle = at(setup.stations.at(station).z + stagger);
    hits.push_back({.id = hits.size(),
                    .station = static_cast<std::uint8_t>(station),
                    .x = static_cast<float>(particle.x) + kSigma * std::sqrt(chi2),
                    .z = static_cast<float>(particle.z),
                    .time = particle.time(),
                    .dx = kSigma,
                    .dy = kSigma,
                    .dt = 3});
    return hits.size() - 1;
  }

  /// One hit on each station, with the station's number as id. Those of `missed` are far off, which leaves a hole.
  void add_hits(const std::set<std::size_t>& missed = {}, float their_chi2 = 1e4F) {
    for (std::size_t s = 0; s < setup.stations.size(); ++s) add_hit(s, missed.contains(s) ? their_chi2 : 0);
  }

  [[nodiscard]] HitSets found(const Resources& resources, const SeedOptions& options = {}) const {
    const Tracks tracks = follow(resources, setup, hits, seeds, settings, options);
    EXPECT_TRUE(tracks.flagged.empty());
    return hit_sets(tracks);
  }

  Setup setup;
  Settings settings;
  Hits hits;
  Seeds seeds{seed()};
};

/// Three compatible hits on each station. Hit 3 * s + r is the r-th best of station s.
struct Thicket : Line {
  static constexpr int kStations = 5;
  static constexpr int kChoices = 3;

  Thicket() : Line(kStations) {
    for (std::uint64_t id = 0; id < std::uint64_t{kStations} * kChoices; ++id) add_hit(id / kChoices, chi2_of(id));
    // Any hit is within the margin, and no hole is.
    settings.finder.hole_penalty = 500;
    settings.ckf.score_margin = 100;
    settings.ckf.branches_per_seed = 1000;
  }

  /// No two of the best branches have nearly the same sum.
  [[nodiscard]] static float chi2_of(std::uint64_t id) {
    constexpr std::array<float, kStations> kStep{1.7F, 1.0F, 2.1F, 1.3F, 2.85F};
    return kStep.at(id / kChoices) * std::array{0.0F, 1.0F, 2.5F}.at(id % kChoices);
  }

  /// All ways to take one of the `choices` best hits on each station; the least chi2 first.
  [[nodiscard]] static std::vector<IdList> branches(int choices) {
    std::vector<IdList> all{{}};
    for (int station = 0; station < kStations; ++station) {
      for (const IdList& stem : std::exchange(all, {})) {
        for (int rank = 0; rank < choices; ++rank) all.emplace_back(stem).push_back(kChoices * station + rank);
      }
    }
    std::ranges::sort(all, {}, [](const IdList& ids) {
      return std::transform_reduce(ids.begin(), ids.end(), 0.0F, std::plus{}, chi2_of);
    });
    return all;
  }
};

TEST_P(Ckf, TenThousandLoneParticlesGiveAsManyTracksWithUnitPulls) {
  const Setup setup = sim::make_setup();
  const sim::Gun gun = lone_particles(setup, 10'000);
  const Seeds seeds = smeared_seeds(gun, &sim::TrueTrack::origin);
  const Tracks tracks = follow(resources(), setup, gun.hits(), seeds, with_chi2_max(30));
  expect_one_track_each(gun, tracks, 0.999);

  Pulls pulls;
  for (std::size_t i = 0; i < tracks.tracks.size(); ++i) {
    const sim::Particle& truth = gun.tracks()[tracks.seeds[i]].first;
    // A track that lacks its first hit has its state on another station.
    if (tracks.tracks[i].first.z == truth.z) pulls.add(tracks.tracks[i].first, truth);
  }
  for (const Parameter parameter : kAllParameters) {
    EXPECT_NEAR(pulls.mean(parameter), 0, 0.05) << "parameter " << parameter;
    EXPECT_NEAR(pulls.deviation(parameter), 1, 0.05) << "parameter " << parameter;
    RecordProperty("pull_" + std::to_string(parameter),
                   std::to_string(pulls.mean(parameter)) + " +- " + std::to_string(pulls.deviation(parameter)));
  }

  const Tracks tight = Reconstructor(setup, with_chi2_max(15), resources()).follow(gun.hits(), seeds);
  EXPECT_LT(tight.hit_ids.size(), tracks.hit_ids.size());
  EXPECT_GT(tight.tracks.size(), 9'980U);
  RecordProperty("hits", std::to_string(gun.hits().size()));
  RecordProperty("hits_at_30", std::to_string(tracks.hit_ids.size()));
  RecordProperty("hits_at_15", std::to_string(tight.hit_ids.size()));
  RecordProperty("tracks_at_15", std::to_string(tight.tracks.size()));
}

TEST_P(Ckf, TheLimitForASurfaceKeepsItsBestHits) {
  Thicket thicket;
  for (const int limit : {1, 2, 10}) {
    thicket.settings.ckf.branches_per_surface = limit;
    const std::vector<IdList> expected = Thicket::branches(std::min(limit, Thicket::kChoices));
    EXPECT_EQ(thicket.found(resources(), kAllBranches), HitSets(expected.begin(), expected.end())) << limit;
  }
}

TEST_P(Ckf, TheLimitForASeedKeepsItsBestBranches) {
  Thicket thicket;
  thicket.settings.ckf.branches_per_surface = 10;
  const std::vector<IdList> ranked = Thicket::branches(Thicket::kChoices);
  for (const int limit : {1, 2, 10}) {
    thicket.settings.ckf.branches_per_seed = limit;
    EXPECT_EQ(thicket.found(resources(), kAllBranches), HitSets(ranked.begin(), ranked.begin() + limit)) << limit;
  }
}

TEST_P(Ckf, TheMarginDropsWhatFallsBehindAndTheBestBranchWinsTheHits) {
  Thicket thicket;
  const std::vector<IdList> ranked = Thicket::branches(Thicket::kChoices);
  thicket.settings.ckf.score_margin = 1.5F;
  EXPECT_EQ(thicket.found(resources(), kAllBranches), HitSets(ranked.begin(), ranked.begin() + 3));
  EXPECT_EQ(thicket.found(resources()), HitSets{ranked.front()});
}

TEST_P(Ckf, TwoTracksThatShareFiveOfSixHitsResolveToTheBetter) {
  Line line(6);
  line.add_hits({3}, 2);
  const IdList worse{0, 1, 2, 3, 4, 5};
  const IdList better{0, 1, 2, line.add_hit(3), 4, 5};
  EXPECT_EQ(line.found(resources(), kAllBranches), (HitSets{worse, better}));
  EXPECT_EQ(line.found(resources()), HitSets{better});
  line.seeds.push_back(Line::seed(10));
  EXPECT_EQ(line.found(resources()), HitSets{better});
}

TEST_P(Ckf, AFullLinkContainerLosesNothing) {
  const Setup setup = sim::make_setup();
  const sim::Gun gun = busy_beam(setup, 1, 10);
  const Seeds seeds = smeared_seeds(gun, &sim::TrueTrack::origin);
  Settings roomy = with_finder(Finder::kCkf);
  roomy.ckf.first_room = 10;
  Settings cramped = roomy;
  cramped.ckf.first_room = 0;
  for (const SeedOptions& options : {SeedOptions{}, kAllBranches}) {
    const Tracks expected = follow(resources(), setup, gun.hits(), seeds, roomy, options);
    EXPECT_GT(expected.tracks.size(), 500U);
    EXPECT_TRUE(expected.flagged.empty());
    EXPECT_TRUE(same_bytes(follow(resources(), setup, gun.hits(), seeds, cramped, options), expected));
  }
  EXPECT_TRUE(same_bytes(reconstruct(setup, gun.hits(), cramped), reconstruct(setup, gun.hits(), roomy)));
}

TEST_P(Ckf, BranchesBeyondTheBudgetFlagTheirWindow) {
  Thicket thicket;
  thicket.settings.budget.combinations = 200;
  const Tracks tracks = follow(resources(), thicket.setup, thicket.hits, thicket.seeds, thicket.settings, kAllBranches);
  EXPECT_TRUE(tracks.flagged == Column<FlaggedWindow>{{0}});
  EXPECT_TRUE(tracks.tracks.empty());
}

TEST_P(Ckf, APenalisedHoleBeatsABadHit) {
  Line line(6);
  line.add_hits({3}, 36);
  line.settings.ckf.chi2_max = 100;
  EXPECT_EQ(line.found(resources()), (HitSets{{0, 1, 2, 4, 5}}));
  line.settings.finder.hole_penalty = 50;
  EXPECT_EQ(line.found(resources()), (HitSets{{0, 1, 2, 3, 4, 5}}));
  line.settings.ckf.chi2_max = 35;
  EXPECT_EQ(line.found(resources()), (HitSets{{0, 1, 2, 4, 5}}));
}

TEST_P(Ckf, ABranchEndsWithTheFirstHoleTooMany) {
  const auto found = [](const std::set<std::size_t>& missed, int max_holes, int in_a_row) {
    Line line(8);
    line.add_hits(missed);
    line.settings.ckf.max_holes = max_holes;
    line.settings.ckf.max_holes_in_a_row = in_a_row;
    return line.found(resources());
  };
  EXPECT_EQ(found({4, 6}, 0, 1), (HitSets{{0, 1, 2, 3}}));
  EXPECT_EQ(found({4, 6}, 1, 1), (HitSets{{0, 1, 2, 3, 5}}));
  EXPECT_EQ(found({4, 6}, 2, 1), (HitSets{{0, 1, 2, 3, 5, 7}}));
  EXPECT_EQ(found({4, 5}, 2, 1), (HitSets{{0, 1, 2, 3}}));
  EXPECT_EQ(found({4, 5}, 2, 2), (HitSets{{0, 1, 2, 3, 6, 7}}));
  EXPECT_EQ(found({3}, 0, 0), HitSets{}) << "three stations are too few";
}

TEST_P(Ckf, AMaskedStationIsNoHole) {
  Line line(6);
  line.add_hits();
  line.setup.stations[2].masked = true;
  line.settings.ckf.max_holes = 0;
  EXPECT_EQ(line.found(resources()), (HitSets{{0, 1, 3, 4, 5}}));
}

TEST_P(Ckf, TwoHitsOnOverlappingSensorsJoinOneBranch) {
  Line line(5);
  line.add_hits();
  const std::uint64_t beside = line.add_hit(2, 1, 0.4);
  EXPECT_EQ(line.found(resources(), kAllBranches), (HitSets{{0, 1, 2, beside, 3, 4}}));

  const Setup setup = sim::make_setup();
  const sim::Gun gun = lone_particles(setup, 300, {.overlap = 0.5});
  expect_one_track_each(gun, follow(resources(), setup, gun.hits(), smeared_seeds(gun, &sim::TrueTrack::origin)));
}

TEST_P(Ckf, SeedsLeadOutwardFromTheFirstHitAndInwardFromTheLast) {
  for (const int pixels : {0, 3}) {
    SCOPED_TRACE(testing::Message() << pixels << " pixel stations");
    const Setup setup = sim::make_setup({.pixels = pixels});
    const sim::Gun gun = lone_particles(setup, 300);
    expect_one_track_each(gun, follow(resources(), setup, gun.hits(), smeared_seeds(gun, &sim::TrueTrack::first)));
    expect_one_track_each(gun, follow(resources(), setup, gun.hits(), smeared_seeds(gun, &sim::TrueTrack::last), {},
                                      {.direction = Direction::kInward}));
  }
}

TEST_P(Ckf, ASeedSearchesTheStationsAheadOfItAndThatOfItsOwnSensor) {
  Line line(8);
  line.add_hits();
  const auto found_from = [&](double z, Direction direction) {
    line.seeds = {Line::seed(z)};
    return line.found(resources(), {.direction = direction});
  };
  const double z = line.setup.stations[3].z;
  EXPECT_EQ(found_from(z + 0.4, Direction::kOutward), (HitSets{{3, 4, 5, 6, 7}}));
  EXPECT_EQ(found_from(z + 4, Direction::kOutward), (HitSets{{4, 5, 6, 7}}));
  EXPECT_EQ(found_from(z - 0.4, Direction::kInward), (HitSets{{0, 1, 2, 3}}));
  EXPECT_EQ(found_from(150, Direction::kInward), (HitSets{{0, 1, 2, 3, 4, 5, 6, 7}}));
}

TEST_P(Ckf, VeryLooseSeedsFindTheirTracks) {
  const Setup setup = sim::make_setup();
  const sim::Gun gun = lone_particles(setup, 300);
  Seeds seeds;
  for (const sim::TrueTrack& track : gun.tracks()) {
    // Nothing is known but the time.
    seeds.push_back(seed_at({.qp = 0, .time_ns = track.origin.time_ns}, {30, 30, 1, 1, 1, 5}));
  }
  expect_one_track_each(gun, follow(resources(), setup, gun.hits(), seeds));
}

TEST_P(Ckf, AnotherFitsStatesWithTheirCorrelationsServeAsSeeds) {
  const Setup setup = sim::make_setup();
  const Hits hits = lone_particles(setup, 300).hits();
  const Tracks fitted = reconstruct(setup, hits);
  Seeds seeds;
  for (const Track& track : fitted.tracks) seeds.push_back(track.first);
  const Tracks tracks = follow(resources(), setup, hits, seeds);
  EXPECT_EQ(tracks.tracks.size(), 300U);
  EXPECT_GT(tracks.hit_ids.size(), hits.size() * 99 / 100);
}

TEST_P(Ckf, ASeedAndItsHitsMayLieInDifferentWindows) {
  const Setup setup = sim::make_setup();
  const sim::Gun gun = lone_particles(setup, 300);
  const Seeds seeds = smeared_seeds(gun, &sim::TrueTrack::origin);
  // Each particle starts on a border, and its seed is as likely to be early as late.
  const Tracks tracks = follow(resources(), setup, shuffled(gun.hits(), 1), seeds, windows_of(200));
  expect_one_track_each(gun, tracks);
  int from_halo = 0;
  for (std::size_t i = 0; i < tracks.tracks.size(); ++i) {
    from_halo +=
        window_grid(setup, windows_of(200)).window_at(seeds[tracks.seeds[i]].time_ns) != tracks.tracks[i].window;
  }
  EXPECT_GT(from_halo, 50);
  EXPECT_EQ(hit_sets(tracks), hit_sets(follow(resources(), setup, gun.hits(), seeds)));
}

TEST_P(Ckf, TracksNameTheirSeedsInTheUsersOrder) {
  const Setup setup = sim::make_setup();
  const sim::Gun gun = lone_particles(setup, 3);
  const Seeds seeds = smeared_seeds(gun, &sim::TrueTrack::origin);
  Reconstructor reconstructor(setup, {}, resources());
  const Seeds mixed{seeds[2], Line::seed(), seeds[0], seeds[1]};
  EXPECT_TRUE(reconstructor.follow(gun.hits(), mixed).seeds == (Column<std::uint32_t>{2, 3, 0}));
  const Tracks unseeded = reconstructor.run(gun.hits());
  EXPECT_EQ(unseeded.tracks.size(), 3U);
  EXPECT_TRUE(unseeded.seeds.empty());
}

TEST_P(Ckf, NoSeedsOrNoHitsGiveNoTracks) {
  Line line(5);
  EXPECT_EQ(line.found(resources()), HitSets{});
  line.add_hits();
  line.seeds.clear();
  EXPECT_EQ(line.found(resources()), HitSets{});
  EXPECT_EQ(line.found(resources(), kAllBranches), HitSets{});
}

TEST_P(Ckf, ABadSeedIsNamed) {
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  Line line(5);
  line.add_hits();
  Reconstructor reconstructor(line.setup, {}, resources());
  const std::vector<std::pair<std::string, void (*)(TrackState&)>> cases{
      {"its position, time or covariance", [](TrackState& s) { s.x = kNan; }},
      {"its position, time or covariance", [](TrackState& s) { s.time_ns = std::numeric_limits<std::int64_t>::max(); }},
      {"its position, time or covariance", [](TrackState& s) { s.time_fraction = kNan; }},
      {"its position, time or covariance", [](TrackState& s) { covariance(s, kT, kX) = kNan; }},
      {"its slopes", [](TrackState& s) { s.ty = 100; }},
      {"its slopes", [](TrackState& s) { s.qp = kNan; }},
      {"its time error", [](TrackState& s) { covariance(s, kT, kT) = 1e6; }},
      {"its covariance is not positive", [](TrackState& s) { s.covariances = {}; }},
      {"its covariance is not positive", [](TrackState& s) { covariance(s, kT, kT) = -1; }},
      {"its covariance is not positive", [](TrackState& s) { covariance(s, kTx, kX) = 1; }},
      {"no station lies ahead", [](TrackState& s) { s.z = 150; }}};
  for (const auto& [cause, spoil] : cases) {
    Seeds seeds(2, Line::seed());
    spoil(seeds[1]);
    EXPECT_TRUE(
        throws<std::invalid_argument>("seed 1: " + cause, [&] { return reconstructor.follow(line.hits, seeds); }));
  }
  EXPECT_TRUE(throws<std::invalid_argument>(
      "min_stations", [&] { return reconstructor.follow(line.hits, line.seeds, {.min_stations = 2}); }));
  EXPECT_EQ(reconstructor.follow(line.hits, line.seeds).tracks.size(), 1U);
}

}  // namespace
}  // namespace fles::test
