// The Kalman fit on given hits: its errors, its rounding, and input at the edges of what is allowed.

#include <algorithm>
#include <cmath>

#include "reco/fitter.hpp"
#include "tests/hit_tables.hpp"
#include "tests/reco/backends.hpp"
#include "tests/reco/scenes.hpp"
#include "tests/reco/score.hpp"

namespace fles::test {
namespace {

/// Steps in z give only a rough state at a last hit that is steeper than this.
constexpr double kSteepSlope = 1.3;

/// The gun's tracks with hits on four stations.
struct Shots {
  explicit Shots(const sim::Gun& gun, double steepest = kSteepSlope) : hits(gun.hits()) {
    for (const std::size_t particle : truth_of(gun).findable) {
      if (std::abs(gun.tracks()[particle].last.tx) > steepest) continue;
      truth.push_back(gun.tracks()[particle]);
      lists.push_back(truth.back().hit_ids);
    }
  }

  Hits hits;
  std::vector<HitList> lists;
  std::vector<sim::TrueTrack> truth;
};

Shots shoot(const Setup& setup, int particles, const sim::Response& response = {}, const sim::Spectrum& spectrum = {}) {
  sim::Gun gun(setup, 1, response, spectrum);
  gun.run_beam(particles, 1, 1e5);
  return Shots(gun);
}

/// The fits of a back end. Fails the test unless they are sound, and the very bytes of one scalar thread.
Tracks fit(const Resources& resources, const Setup& setup, const Hits& hits, const std::vector<HitList>& lists,
           const Settings& settings = {}) {
  Tracks tracks = Fitter(setup, settings, resources).fit_ids(hits, lists);
  EXPECT_FALSE(lists.empty());
  EXPECT_EQ(tracks.tracks.size(), lists.size());
  EXPECT_TRUE(same_bytes(tracks, Fitter(setup, settings, {Backend::kScalar, 1}).fit_ids(hits, lists)));
  EXPECT_TRUE(fits_are_sound(tracks));
  return tracks;
}

double sigma(const TrackState& state, Parameter parameter) { return std::sqrt(state.covariance(parameter, parameter)); }

/// At both ends pulls have a median of 0 and a width of 1, and chi2 / ndf has a mean of 1.
void expect_honest_errors(const Tracks& tracks, const Shots& shots, double tolerance) {
  std::array<Pulls, 2> ends;
  double chi2 = 0;
  double ndf = 0;
  for (const Track& track : tracks.tracks) {
    ends[0].add(track.first, shots.truth[track.index].first);
    ends[1].add(track.last, shots.truth[track.index].last);
    chi2 += track.chi2;
    ndf += track.ndf;
  }
  EXPECT_NEAR(chi2 / ndf, 1, tolerance);
  for (std::size_t end = 0; end < ends.size(); ++end) {
    for (const Parameter parameter : kAllParameters) {
      if (parameter == kQp && tracks.tracks.front().momentum_measured == 0) continue;
      EXPECT_NEAR(ends[end].width(parameter), 1, tolerance) << "parameter " << parameter << " at end " << end;
      EXPECT_NEAR(ends[end].median(parameter), 0, tolerance) << "parameter " << parameter << " at end " << end;
    }
  }
}

/// One unsmeared hit on each station, on the straight line through the origin. Their ids are 0, 1, ...
Hits line(const Setup& setup, float tx, float ty) {
  Hits hits;
  for (const Station& station : setup.stations) {
    const auto z = static_cast<float>(station.z);
    hits.push_back({.id = hits.size(),
                    .station = static_cast<std::uint8_t>(hits.size()),
                    .x = tx * z,
                    .y = ty * z,
                    .z = z,
                    .time = sim::Particle{.flight_ns = 500 + z / kLightSpeed}.time(),
                    .dx = 0.002F,
                    .dy = 0.002F,
                    .dt = 3});
  }
  return hits;
}

HitList all_of(const Hits& hits) { return {hits.id.begin(), hits.id.end()}; }

FLES_SUITE_ON_EVERY_BACKEND(Fit);

TEST_P(Fit, HasPullsOfOneOnGunTracks) {
  for (const sim::Telescope& telescope : {sim::Telescope{}, sim::Telescope{.pixels = 4, .field = -1.5},
                                          sim::Telescope{.strips = 32, .radiation_lengths = 0.003}}) {
    SCOPED_TRACE(testing::Message() << telescope.strips << " + " << telescope.pixels << " stations");
    const Setup setup = sim::make_setup(telescope);
    const Shots shots = shoot(setup, 2000, {.efficiency = 0.9, .overlap = 0.15}, {.min_momentum = 0.3});
    expect_honest_errors(fit(resources(), setup, shots.hits, shots.lists), shots, 0.12);
  }
}

TEST_P(Fit, HasPullsOfOneWithoutAFieldAtTheAssumedMomentum) {
  const Setup setup = sim::make_setup({.field = 0});
  const Shots shots = shoot(setup, 2000, {}, {.min_momentum = 2, .max_momentum = 2});
  Settings settings;
  settings.fit.assumed_momentum = 2;
  expect_honest_errors(fit(resources(), setup, shots.hits, shots.lists, settings), shots, 0.1);
}

TEST_P(Fit, AgreesWithTheSameCodeInDouble) {
  for (const int pixels : {0, 4}) {
    const Setup setup = sim::make_setup({.pixels = pixels});
    const Shots shots = shoot(setup, 1000, kRealistic, {.min_momentum = 0.15, .max_momentum = 30});
    const Tracks single = fit(resources(), setup, shots.hits, shots.lists);
    const Resources cpu = resources().backend == Backend::kCuda ? Resources{Backend::kScalar} : resources();
    const Tracks reference = Fitter(setup, {}, cpu, Precision::kDouble).fit_ids(shots.hits, shots.lists);
    ASSERT_FALSE(single == reference) << "the reference is not in double";

    double worst_value = 0;
    double worst_covariance = 0;
    double worst_chi2 = 0;
    const auto compare = [&](const TrackState& a, const TrackState& b) {
      const auto difference =
          residuals(a, {b.z, b.x, b.y, b.tx, b.ty, b.qp, b.time_ns, static_cast<double>(b.time_fraction)});
      for (const Parameter p : kAllParameters) {
        worst_value = std::max(worst_value, std::abs(difference[p]) / sigma(b, p));
        for (const Parameter q : kAllParameters) {
          const double error = std::abs(a.covariance(p, q) - b.covariance(p, q)) / (sigma(b, p) * sigma(b, q));
          worst_covariance = std::max(worst_covariance, error);
        }
      }
    };
    for (const Track& track : single.tracks) {
      const Track& exact = reference.tracks[track.index];
      compare(track.first, exact.first);
      compare(track.last, exact.last);
      worst_chi2 = std::max<double>(worst_chi2, std::abs(track.chi2 - exact.chi2) / (1 + exact.chi2));
      ASSERT_EQ(track.ndf, exact.ndf);
    }
    // In standard deviations.
    EXPECT_LT(worst_value, 0.02) << pixels << " pixel stations";
    EXPECT_LT(worst_covariance, 0.002) << pixels << " pixel stations";
    EXPECT_LT(worst_chi2, 0.02) << pixels << " pixel stations";
  }
}

TEST_P(Fit, DependsNeitherOnTheOrderOfHitsNorOnOtherTracks) {
  const Setup setup = sim::make_setup({.pixels = 2});
  Shots shots = shoot(setup, 100, {.efficiency = 0.7, .overlap = 0.3}, kWideSpectrum);
  const auto expected = by_hits(fit(resources(), setup, shots.hits, shots.lists));
  std::ranges::reverse(shots.lists);
  for (HitList& list : shots.lists) std::ranges::reverse(list);
  EXPECT_TRUE(by_hits(fit(resources(), setup, shuffled(shots.hits, 1), shots.lists)) == expected);

  Fitter fitter(setup, {}, resources());
  std::map<IdList, Track> alone;
  for (const HitList& list : shots.lists) alone.merge(by_hits(fitter.fit_rows(shots.hits, {&list, 1})));
  EXPECT_TRUE(alone == expected);
}

TEST_P(Fit, RefusesABadListByItsNumber) {
  const Setup setup = sim::make_setup();
  const Hits hits = line(setup, 0.1F, 0.1F);
  Fitter fitter(setup, {}, resources());
  const auto refused = [&](const HitList& list, const std::string& cause) {
    return throws<std::invalid_argument>("hit list 1: " + cause, [&] {
      return fitter.fit_ids(hits, std::vector{all_of(hits), list});
    });
  };
  EXPECT_TRUE(refused({}, "it has hits on 0 stations"));
  EXPECT_TRUE(refused({0, 1}, "it has hits on 2 stations"));
  EXPECT_TRUE(refused({0, 1, 2, 1}, "hit 1 is on it twice"));
  EXPECT_TRUE(refused({0, 1, 99}, "no hit has the id 99"));
  EXPECT_TRUE(fitter.fit_ids(hits, {}).tracks.empty());
}

FLES_SUITE_ON_EVERY_BACKEND(Soundness);

TEST_P(Soundness, FiveMicronErrorsStandBesideAHugeTimeError) {
  for (const int strips : {0, 4}) {
    SCOPED_TRACE(testing::Message() << strips << " strip stations");
    Setup setup = sim::make_setup({.strips = strips, .pixels = 6});
    const Shots shots = shoot(setup, 1000, {.pixel_sigma = 5e-4});
    const Hits vague = changed(shots.hits, [](Hit& hit) { hit.dt = hit.station < 6 ? 1e6F : hit.dt; });
    for (int s = 0; s < 6; ++s) setup.stations[s].max_dt = 1e6;

    const Tracks tracks = fit(resources(), setup, vague, shots.lists);
    Pulls pulls;
    for (const Track& track : tracks.tracks) pulls.add(track.first, shots.truth[track.index].first);
    for (const Parameter parameter : {kX, kY, kTx, kTy, kQp}) EXPECT_NEAR(pulls.width(parameter), 1, 0.15) << parameter;

    const Hits few = filtered(vague, [](const Hit& hit) { return hit.id < 500; });
    EXPECT_GT(reconstruct(setup, few).hit_ids.size(), 450U);
  }
}

TEST_P(Soundness, AnUnmeasuredCoordinateLetsNoOutlierIn) {
  const Setup setup = sim::make_setup({.strips = 10});
  sim::Gun gun(setup, 2);
  gun.fire(std::array{sim::Particle{.tx = 0.1, .ty = 0.2, .qp = 0.2, .time_ns = 500}});
  const sim::Particle truth = gun.tracks()[0].first;
  for (const auto& [value, error] : {std::pair{&Hits::x, &Hits::dx}, {&Hits::y, &Hits::dy}}) {
    for (const std::uint64_t outlier : {1, 3, 5, 9}) {
      SCOPED_TRACE(testing::Message() << "outlier " << outlier << " in " << (value == &Hits::x ? "x" : "y"));
      Hits hits = gun.hits();
      (hits.*value)[4] += 3;
      (hits.*error)[4] = 1e6F;
      hits.dxy[4] = 0;
      const Track clean = fit(resources(), setup, hits, {all_of(hits)}).tracks[0];
      EXPECT_LT(clean.chi2, 3 * clean.ndf);
      EXPECT_NEAR(clean.first.qp, truth.qp, 4 * sigma(clean.first, kQp));

      (hits.*value)[outlier] += 0.4F;
      EXPECT_GT(fit(resources(), setup, hits, {all_of(hits)}).tracks[0].chi2, clean.chi2 + 100);
      const Tracks found = reconstruct(setup, hits);
      EXPECT_GE(found.hit_ids.size(), 4U);
      EXPECT_EQ(std::ranges::count(found.hit_ids, outlier), 0);
    }
  }
}

TEST_P(Soundness, ARefitGivesTheSameStateAndErrors) {
  const Setup setup = sim::make_setup({.pixels = 2});
  const Hits hits = busy_beam(setup, 3, 5).hits();
  auto found = by_hits(reconstruct(setup, hits));
  std::vector<HitList> lists;
  lists.reserve(found.size());
  for (auto& [list, track] : found) {
    lists.push_back(list);
    // These two are the finder's alone.
    track.score = 0;
    track.pass = 0;
  }
  EXPECT_TRUE(by_hits(fit(resources(), setup, hits, lists)) == found);
}

TEST_P(Soundness, NoHitCountsTwice) {
  // Without field and material the errors are those of a least-squares line. A second pass that started from the
  // first one's covariance would halve the variances.
  const Setup setup = sim::make_setup({.field = 0, .radiation_lengths = 0});
  const Hits hits = line(setup, 0.125F, -0.25F);
  const Track track = fit(resources(), setup, hits, {all_of(hits)}).tracks[0];
  constexpr double kSpread = 4200;  // The sum of (z - 65)^2.
  for (const TrackState& state : {track.first, track.last}) {
    for (const Parameter p : {kX, kY}) EXPECT_NEAR(sigma(state, p), 0.002 * std::sqrt(0.125 + 35 * 35 / kSpread), 1e-6);
    for (const Parameter p : {kTx, kTy}) EXPECT_NEAR(sigma(state, p), 0.002 / std::sqrt(kSpread), 3e-8);
    EXPECT_NEAR(sigma(state, kT), 3 / std::sqrt(8), 1e-3);
  }
  EXPECT_EQ(track.ndf, 3 * 8 - 5);
}

TEST_P(Soundness, ExactlyCollinearHitsAreATrackOfInfiniteMomentum) {
  for (const double field : {0, 1}) {
    Setup setup = sim::make_setup({.field = field});
    for (Station& station : setup.stations) station.hole_half_size = {};
    for (const auto& [tx, ty] : {std::pair{0.0F, 0.0F}, {0.25F, 0.0F}, {0.0F, -0.25F}, {0.125F, 0.125F}}) {
      SCOPED_TRACE(testing::Message() << field << " T, slopes " << tx << " and " << ty);
      const Hits hits = line(setup, tx, ty);
      const Tracks tracks = fit(resources(), setup, hits, {all_of(hits), {0, 1, 2}, {0, 4, 7}});
      for (const Track& track : tracks.tracks) {
        EXPECT_NEAR(track.first.tx, tx, 1e-6);
        EXPECT_NEAR(track.last.ty, ty, 1e-6);
        EXPECT_NEAR(track.first.qp, 0, 1e-4);
        EXPECT_LT(track.chi2, 0.01);
        EXPECT_EQ(track.momentum_measured, field);
      }
      const auto found = by_hits(reconstruct(setup, hits));
      EXPECT_EQ(found.size(), 1U);
      EXPECT_TRUE(found.contains(all_of(hits)));
    }
  }
}

TEST_P(Soundness, StationsMayStandOnAndBeyondTheEdgeOfTheFieldMap) {
  Setup setup = sim::make_setup();
  // The field ends on the sixth station, and at x = +-25 and y = +-25 cm.
  constexpr FieldMap::Axis kAcross{-25, 50, 2};
  setup.field = {.axes = {kAcross, kAcross, {0, 80, 2}}, .values = {8, {0, 1, 0}}, .ends_in_field = true};
  sim::Gun gun(setup, 4);
  gun.run_beam(20, 30, 1e5);
  const Shots shots(gun);
  const Tracks tracks = fit(resources(), setup, shots.hits, shots.lists);
  EXPECT_GT(Score(truth_of(gun), reconstruct(setup, gun.hits())).efficiency, 0.9);
  std::vector<double> errors;
  for (const Track& track : tracks.tracks) errors.push_back(track.first.qp / shots.truth[track.index].first.qp - 1);
  std::ranges::sort(errors);
  // The tables of the field blur so sharp an edge.
  EXPECT_NEAR(errors[errors.size() / 2], 0, 0.03);

  // These have no field at all.
  setup.field.axes[2] = {-80, 80, 2};
  for (const Track& track : fit(resources(), setup, shots.hits, shots.lists).tracks) {
    ASSERT_EQ(track.momentum_measured, 0);
  }
}

TEST_P(Soundness, A20MevCurlerHasSoundNumbersUpToWhereItTurnsBack) {
  constexpr float kElectronMass = 0.000511F;
  // Its radius is 6.7 cm.
  Setup setup = sim::make_setup({.first_z = 1, .last_z = 8, .radiation_lengths = 0.0005});
  for (Station& station : setup.stations) station.half_size = {20, 20};
  constexpr FieldMap::Axis kAxis{-30, 60, 2};
  setup.field = {.axes = {kAxis, kAxis, kAxis}, .values = {8, {0, 1, 0}}};
  sim::Gun gun(setup, 6, {}, {.min_momentum = 0.02, .max_momentum = 0.02, .mass = kElectronMass});
  gun.run_beam(300, 1, 1e5);
  Settings electron;
  electron.fit.mass = kElectronMass;

  const Shots gentle(gun, 1.9);
  for (const Track& track : fit(resources(), setup, gentle.hits, gentle.lists, electron).tracks) {
    EXPECT_NEAR(track.first.qp, gentle.truth[track.index].first.qp, 10);
  }
  const Shots all(gun, 10);
  ASSERT_GT(all.lists.size(), gentle.lists.size() + 100);
  // A pion would stop in the first station.
  for (const Settings& settings : {electron, Settings{}}) {
    EXPECT_TRUE(fits_are_sound(fit(resources(), setup, all.hits, all.lists, settings)));
    EXPECT_TRUE(reconstruct(setup, all.hits, settings).flagged.empty());
  }
}

TEST_P(Soundness, ASteepLastHitDoesNotSpoilTheMomentum) {
  const Setup setup = sim::make_setup();
  sim::Gun gun(setup, 7, {}, {.min_momentum = 0.14, .max_momentum = 0.2});
  gun.run_beam(1000, 1, 1e5);
  const Shots shots(gun, 4);
  int wrong = 0;
  for (const Track& track : fit(resources(), setup, shots.hits, shots.lists).tracks) {
    wrong += std::abs(track.first.qp / shots.truth[track.index].first.qp - 1) > 0.3 ? 1 : 0;
  }
  EXPECT_EQ(wrong, 0);
}

TEST_P(Soundness, HitsOfNoParticleGiveSoundNumbers) {
  Setup setup = sim::make_setup({.pixels = 2, .field = 2});
  setup.field.ends_in_field = true;
  for (Station& station : setup.stations) station.half_size = {100, 100};
  sim::Random random(5);
  Hits hits;
  std::vector<HitList> lists(2000);
  for (HitList& list : lists) {
    const Hits pattern = line(setup, 0, 0);
    const double reach = std::pow(10, random.uniform(-3, 2));
    for (std::size_t s = 0; s < pattern.size(); ++s) {
      if (s % 4 != 1 && random.chance(0.4)) continue;
      Hit hit = pattern[s];
      hit.id = hits.size();
      hit.x = static_cast<float>(random.uniform(-reach, reach));
      hit.y = static_cast<float>(random.uniform(-reach, reach));
      hit.dx = static_cast<float>(std::pow(10, random.uniform(-4, 0)));
      hit.dy = static_cast<float>(std::pow(10, random.uniform(-4, 0)));
      hit.dxy = static_cast<float>(random.uniform(-0.99, 0.99)) * hit.dx * hit.dy;
      hits.push_back(hit);
      list.push_back(hit.id);
    }
  }
  EXPECT_TRUE(fits_are_sound(fit(resources(), setup, hits, lists)));
}

TEST_P(Soundness, OfTwoMirroredHitsOneIsTakenWhateverTheirOrder) {
  for (const double field : {0, 1}) {
    const Setup setup = sim::make_setup({.field = field});
    for (const std::size_t station : {0, 3, 7}) {
      SCOPED_TRACE(testing::Message() << field << " T, station " << station);
      Hits hits = line(setup, 0.25F, 0);
      Hit twin = hits[station];
      twin.id = hits.size();
      twin.y = 0x1p-9F;
      hits.y[station] = -twin.y;
      hits.push_back(twin);

      const Tracks tracks = reconstruct(setup, hits);
      ASSERT_EQ(tracks.tracks.size(), 1U);
      EXPECT_EQ(tracks.tracks[0].hit_count, setup.stations.size());
      Hits swapped = filtered(hits, [&](const Hit& hit) { return hit.id != station; });
      swapped.push_back(hits[station]);
      EXPECT_TRUE(same_bytes(reconstruct(setup, swapped), tracks));
    }
  }
}

}  // namespace
}  // namespace fles::test
