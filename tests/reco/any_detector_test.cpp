// Isolated tracks are found and fitted right, whatever the layout, field, material, resolutions and species.

#include <numbers>

#include "reco/data/species.hpp"
#include "reco/hit_finder.hpp"
#include "reco/tracking/kalman/dedx.hpp"
#include "sim/simulation.hpp"
#include "tests/reco/backends.hpp"
#include "tests/reco/scenes.hpp"
#include "tests/reco/score.hpp"

namespace fles::test {
namespace {

FLES_SUITE_ON(AnyDetector, "avx2", "cuda");

double log_uniform(sim::Random& random, double low, double high) {
  return low * std::pow(high / low, random.uniform());
}

/// A field along y that lies wholly between two planes.
FieldMap magnet_between(double from, double to, double tesla, double length) {
  const FieldMap::Axis across{-length, length, 3};
  FieldMap map{.axes = {across, across, {-0.1 * length, length / 200, 241}}, .values = {}, .scale = tesla};
  for (std::size_t node = 0; node < 9 * map.axes[2].nodes; ++node) {
    const double z = map.axes[2].first + map.axes[2].step * static_cast<double>(node % map.axes[2].nodes);
    const double inside = std::clamp(std::min(z - from, to - z) / (0.25 * (to - from)), 0.0, 1.0);
    map.values.push_back({0, static_cast<float>(inside * inside * (3 - 2 * inside)), 0});
  }
  return map;
}

Setup random_setup(sim::Random& random, int kind) {
  const int stations = static_cast<int>(random.uniform(6, 11));
  const double length = log_uniform(random, 60, 250);
  const double sign = random.chance(0.5) ? 1 : -1;
  Setup setup = sim::make_setup({.strips = stations,
                                 .first_z = random.uniform(0.15, 0.35) * length,
                                 .last_z = length,
                                 .field = kind == 0 ? 0 : sign * random.uniform(50, 120) / length,
                                 .radiation_lengths = log_uniform(random, 0.001, 0.015)});
  const double gap = setup.stations[1].z - setup.stations[0].z;
  for (int s = 1; s + 1 < stations; ++s) setup.stations[s].z += random.uniform(-0.25, 0.25) * gap;
  if (kind == 1) {
    const double from = setup.stations[stations / 2 - 1].z;
    const double to = setup.stations[stations / 2].z;
    setup.field = magnet_between(from, to, sign * 20 / std::max(to - from, 5.0), length);
  }
  return setup;
}

/// With the deposits of 320 um of silicon, by a rough rule of its own.
Hits with_deposits(const sim::Gun& gun, sim::Random& random) {
  Hits hits = gun.hits();
  for (const sim::TrueTrack& track : gun.tracks()) {
    const sim::Particle& particle = track.first;
    const double kev = 90 * particle.units * particle.units * std::pow(particle.beta(), -1.85) *
                       std::hypot(1.0, particle.tx, particle.ty);
    for (const std::uint64_t id : track.hit_ids)
      hits.deposit[id] = static_cast<float>(kev * std::exp(random.gaussian(0.15)));
  }
  return hits;
}

TEST_P(AnyDetector, FindsIsolatedTracksWithPullsOfOne) {
  constexpr std::array kMasses{kPionMass, kProtonMass, kPionMass, kDeuteronMass, kKaonMass};
  for (int seed = 0; seed < 20; ++seed) {
    sim::Random random(seed);
    const int kind = seed % 4;
    const Setup setup = random_setup(random, kind);
    const sim::Response response{.strip_sigma = log_uniform(random, 2e-4, 50e-4),
                                 .time_sigma = log_uniform(random, 0.03, 5)};
    const double mass = kMasses[seed % kMasses.size()];
    const double slowest = kind == 0 ? std::max(1.0, mass) : std::max(0.6, 0.7 * mass);
    SCOPED_TRACE(testing::Message() << "seed " << seed << ", " << response.strip_sigma << " cm, " << response.time_sigma
                                    << " ns, " << mass << " GeV");
    sim::Gun gun(setup, seed, response,
                 {.min_momentum = slowest, .max_momentum = 6, .min_slope = 0.12, .max_slope = 0.3, .mass = mass});
    gun.run_beam(100, 3, 1e5);
    const Hits hits = with_deposits(gun, random);
    const Score score(truth_of(gun, setup.stations.size()), reconstruct(setup, hits));
    EXPECT_GT(score.efficiency, 0.96);
    EXPECT_LT(score.clone_rate + score.ghost_rate, 0.02);

    Pulls pulls;
    for (const auto& [particle, track] : score.found) {
      const sim::Particle& truth = gun.tracks()[particle].first;
      if (std::abs(track.first.z - truth.z) < 0.01) pulls.add(track.first, truth);
    }
    for (const Parameter parameter : {kX, kY}) EXPECT_NEAR(pulls.width(parameter), 1, 0.25) << parameter;
    // Without a field, the scattering is a guess.
    if (kind == 0) continue;
    for (const Parameter parameter : {kTx, kTy, kQp}) {
      EXPECT_NEAR(pulls.width(parameter), 1, 0.3) << parameter;
      EXPECT_NEAR(pulls.median(parameter), 0, 0.3) << parameter;
    }
  }
}

TEST_P(AnyDetector, SlowBaryonsAndNucleiGetTheirMassChargeAndMomentum) {
  struct Case {
    float mass;
    int units;
    double momentum;
    Species species, other;
  };
  const Setup setup = sim::make_setup({.field = 0.6});
  for (const auto& [mass, units, momentum, species, other] :
       {Case{kProtonMass, 1, 0.45, kProton, kPion}, Case{kDeuteronMass, 1, 1.5, kDeuteron, kHelium4},
        Case{kHelium3Mass, 2, 2.6, kHelium3, kProton}, Case{kHelium4Mass, 2, 5, kHelium4, kDeuteron}}) {
    SCOPED_TRACE(mass);
    sim::Random random(1);
    sim::Gun gun(setup, 2);
    for (std::int64_t i = 0; i < 200; ++i) {
      const double azimuth = random.uniform(0, 2 * std::numbers::pi);
      gun.fire(std::array{sim::Particle{0, 0, 0, 0.2 * std::cos(azimuth), 0.2 * std::sin(azimuth), units / momentum,
                                        1000 * i, 0, mass, units}});
    }
    const Score score(truth_of(gun), reconstruct(setup, with_deposits(gun, random)));
    EXPECT_GT(score.efficiency, 0.97);
    Pulls pulls;
    double right = 0;
    for (const auto& [particle, track] : score.found) {
      pulls.add(track.first, gun.tracks()[particle].first);
      right += track.charge == units && (track.species & species) != 0 && (track.species & other) == 0 ? 1 : 0;
    }
    EXPECT_GT(right, 0.97 * static_cast<double>(score.found.size()));
    EXPECT_NEAR(pulls.median(kQp), 0, 0.3);
    EXPECT_NEAR(pulls.width(kQp), 1, 0.25);
  }
}

TEST_P(AnyDetector, ParticlesThatSaturateTheStripsAreToldApart) {
  struct Case {
    int pdg;
    float mass;
    int units;
    double momentum;
    double least_right_charge, least_right_mass;
  };
  // The first two have one speed and one rigidity.
  for (const Case& one :
       {Case{1000020040, kHelium4Mass, 2, 1.7, 0.75, 0.3}, Case{1000010020, kDeuteronMass, 1, 0.85, 0.93, 0.9},
        Case{1000020030, kHelium3Mass, 2, 1.5, 0.58, 0.38}, Case{1000010030, kTritonMass, 1, 1.5, 0.75, 0.7},
        Case{2212, kProtonMass, 1, 0.5, 0.97, 0.93}, Case{321, kKaonMass, 1, 0.3, 0.97, 0.85}}) {
    SCOPED_TRACE(one.pdg);
    sim::Simulation simulation(sim::make_setup({.field = 0.6}), {.events = 200, .beam = {.rate_hz = 2e6}},
                               sim::ParticleGun{{one.pdg}, {one.momentum, one.momentum}});
    Digis digis;
    while (simulation.read(digis) != io::SourceState::kEnded) {
    }
    const Tracks tracks = reconstruct(simulation.setup(), HitFinder(simulation.setup()).run(digis));
    std::vector<double> over_expected;
    double right_charge = 0;
    double right_mass = 0;
    for (const Track& track : tracks.tracks) {
      if (track.hit_count < 5 || std::abs(track.first.qp * one.momentum / one.units - 1) > 0.4) continue;
      over_expected.push_back(
          track.dedx / expected_dedx((track.first.qp + track.last.qp) / 2, one.mass, static_cast<float>(one.units)));
      right_charge += track.charge == one.units ? 1 : 0;
      right_mass += track.mass == one.mass ? 1 : 0;
    }
    ASSERT_GT(over_expected.size(), 130U);
    const auto count = static_cast<double>(over_expected.size());
    EXPECT_GT(right_charge / count, one.least_right_charge);
    EXPECT_GT(right_mass / count, one.least_right_mass);
    std::ranges::sort(over_expected);
    EXPECT_NEAR(over_expected[over_expected.size() / 2], 1, 0.35);
  }
}

TEST_P(AnyDetector, RepeatedHitsMakeNoSecondTrack) {
  const Setup setup = sim::make_setup();
  sim::Gun gun(setup, 3);
  gun.run_beam(20, 5, 1e5);
  Hits twice;
  for (std::size_t row = 0; row < 2 * gun.hits().size(); ++row) {
    Hit hit = gun.hits()[row / 2];
    hit.id = row;
    hit.front = hit.back = kNoCluster;
    twice.push_back(hit);
  }
  EXPECT_NEAR(static_cast<double>(reconstruct(setup, twice).tracks.size()),
              static_cast<double>(reconstruct(setup, gun.hits()).tracks.size()), 2);
}

}  // namespace
}  // namespace fles::test
