#include <gmock/gmock.h>

#include <map>
#include <numbers>
#include <set>

#include "io/hits/hit_reader.hpp"
#include "io/setup/setup_file.hpp"
#include "io/slices/slice_file.hpp"
#include "reco/data/units.hpp"
#include "sim/hit_simulation.hpp"
#include "sim/physics/absorption.hpp"
#include "tests/cli/process.hpp"
#include "tests/sim/runs.hpp"

namespace fles::sim::test {
namespace {

using io::test::contents;
using io::test::Scratch;
using testing::AllOf;
using testing::Gt;
using testing::HasSubstr;
using testing::Lt;

// Station numbers.
constexpr int kRich = 8;
constexpr int kFirstTrd = 9;
constexpr int kTof = 13;
constexpr int kFirstMuch = 8;
constexpr int kMuonTrd = 20;

std::string path_of(const std::string& name) { return FLES_SOURCE_DIR "/config/" + name + ".toml"; }
fles::Setup shipped(const std::string& name) { return io::read_setup(path_of(name)); }

auto between(double low, double high) { return AllOf(Gt(low), Lt(high)); }

/// Collisions far enough apart for every pad to recover.
SimulationOptions apart(std::uint64_t events) {
  return {.events = events, .beam = {.rate_hz = 1e4}, .response = {.noise_hz = 0}, .threads = 1};
}

fles::Setup without_noise(fles::Setup setup) {
  for (DownstreamLayer& layer : setup.downstream.layers) layer.response.noise_hz = 0;
  return setup;
}

/// The hits on one station, by particle.
std::map<std::int64_t, std::vector<Hit>> hits_on(const HitSet& set, int station) {
  std::map<std::int64_t, std::vector<Hit>> hits;
  for (std::size_t row = 0; row < set.hits.size(); ++row) {
    if (set.hits.station[row] != station) continue;
    for (const std::int64_t particle : set.particles_of_hit[row]) hits[particle].push_back(set.hits[row]);
  }
  return hits;
}

std::map<std::int64_t, std::vector<Hit>> primary_hits_on(const HitSet& set, int station) {
  auto hits = hits_on(set, station);
  std::erase_if(hits, [&](const auto& own) { return set.truth.particles[own.first].origin != Origin::kPrimary; });
  return hits;
}

double per_collision(const HitSet& set, int station) {
  return static_cast<double>(std::ranges::count(set.hits.station, station)) /
         static_cast<double>(set.truth.events.size());
}

double mean_loss(const char* substance, double kinetic, double grams) {
  const Element element = element_like(Substance::named(substance).value());
  const Species muon = species_of(13);
  Random random(1);
  std::vector<double> losses(20'000);
  for (double& loss : losses) {
    const double p = std::sqrt(kinetic * (kinetic + 2 * muon.mass));
    loss = muon.energy(p) - muon.energy(slow_down({&element, grams}, muon, p, random).momentum);
  }
  return 1e3 * mean_of(losses) / grams;
}

TEST(Absorber, SlowsMuonsByBethesFormula) {
  EXPECT_NEAR(element_like(Substance::named("iron").value()).protons, 26, 1);
  EXPECT_NEAR(element_like(Substance::named("carbon").value()).protons, 6, 0.3);
  // The Particle Data Group's ionisation losses; MeV cm^2 / g.
  EXPECT_NEAR(mean_loss("iron", 0.3, 5), 1.451, 0.04);
  EXPECT_NEAR(mean_loss("iron", 10, 200), 1.942, 0.05);
  EXPECT_NEAR(mean_loss("carbon", 0.35, 5), 1.745, 0.04);
}

TEST(Absorber, PassesFastMuonsAndStopsSlowOnesAndHadrons) {
  const fles::Setup setup = shipped("cbm-muon");
  const auto shoot = [&](int pdg, double p, std::uint64_t events) {
    return simulate_hits(setup, apart(events), ParticleGun{{pdg}, {p, p}, {12, 18}});
  };
  const HitSet fast = shoot(13, 5, 200);
  EXPECT_GT(primary_hits_on(fast, kMuonTrd).size(), 185U);
  std::vector<double> momenta;
  for (const Passage& passage : fast.passages) {
    if (passage.layer == kMuonTrd - kFirstMuch && fast.truth.particles[passage.particle].pdg == 13) {
      momenta.push_back(length(passage.momentum));
    }
  }
  EXPECT_THAT(5 - mean_of(momenta), between(2.5, 2.9));

  const HitSet slow = shoot(-13, 1.8, 100);
  EXPECT_GT(primary_hits_on(slow, kFirstMuch + 9).size(), 75U);
  EXPECT_EQ(primary_hits_on(slow, kMuonTrd).size(), 0U);

  // 1.1 interaction lengths of carbon let a third through. Of the few that get through all, most are decay muons.
  const HitSet pions = shoot(211, 8, 2000);
  EXPECT_THAT(static_cast<double>(primary_hits_on(pions, kFirstMuch).size()) / 2000, between(0.27, 0.38));
  EXPECT_GT(hits_on(pions, kFirstMuch + 9).size(), 10 * primary_hits_on(pions, kFirstMuch + 9).size());
  std::size_t muons = 0;
  for (const auto& own : hits_on(pions, kMuonTrd)) muons += pions.truth.particles[own.first].pdg == -13 ? 1 : 0;
  EXPECT_THAT(muons, between(1, 25));
}

TEST(Layers, GiveHitsWithTrueErrors) {
  const fles::Setup setup = shipped("cbm-muon");
  const HitSet set = simulate_hits(setup, apart(600), ParticleGun{{13}, {6, 10}});
  for (const int station : {kFirstMuch, kFirstMuch + 11, kMuonTrd, kMuonTrd + 1, kMuonTrd + 4}) {
    const auto hits = primary_hits_on(set, station);
    std::array<std::vector<double>, 3> pulls;
    for (const Passage& passage : set.passages) {
      if (static_cast<int>(passage.layer) != station - kFirstMuch || !hits.contains(passage.particle)) continue;
      const Hit& hit = hits.at(passage.particle).front();
      if (set.particles_of_hit[hit.id].size() > 1 || hit.deposit > 12) continue;
      pulls[0].push_back((hit.x - passage.position[0]) / hit.dx);
      pulls[1].push_back((hit.y - passage.position[1]) / hit.dy);
      pulls[2].push_back(
          (static_cast<double>(hit.time.ns - passage.time.ns) + hit.time.fraction - passage.time.fraction) / hit.dt);
    }
    ASSERT_GT(pulls[0].size(), 350U) << station;
    for (const auto& pull : pulls) EXPECT_NEAR(rms_of(pull), 1, 0.12) << station;
  }
  EXPECT_GT(hits_on(set, kMuonTrd).begin()->second.front().dy, 1);
  EXPECT_LT(hits_on(set, kMuonTrd + 1).begin()->second.front().dy, 0.1);
}

TEST(Layers, MergeWhatComesTogetherAndAreDeadAfterIt) {
  fles::Setup setup = shipped("cbm-muon");
  setup.downstream.absorbers.clear();
  LayerResponse& response = setup.downstream.layers[0].response;
  response = {.resolution = {100, 100}, .time_sigma = 1, .dead_time_ns = 400};  // Four pads.
  SimulationOptions options = apart(300);
  options.beam.rate_hz = 1e7;
  options.response.time_smearing = false;
  const HitSet set = simulate_hits(setup, options, ParticleGun{{13, 13, 13}, {5, 6}});
  std::map<std::pair<float, float>, std::int64_t> latest;
  std::size_t merged = 0;
  for (std::size_t row = 0; row < set.hits.size(); ++row) {
    const Hit hit = set.hits[row];
    if (hit.station != kFirstMuch) continue;
    std::int64_t& before = latest[{hit.x, hit.y}];
    EXPECT_GE(hit.time.ns - before, 399);
    before = hit.time.ns;
    merged += set.particles_of_hit[row].size() > 1 ? 1 : 0;
  }
  EXPECT_EQ(latest.size(), 4U);
  EXPECT_GT(merged, 20U);
}

TEST(Trd, TellsElectronsFromPions) {
  const fles::Setup setup = without_noise(shipped("cbm-electron"));
  const auto deposits = [&](int pdg, double p) {
    std::vector<double> all;
    const HitSet set = simulate_hits(setup, apart(150), ParticleGun{{pdg}, {p, p}, {7, 12}});
    for (int station = kFirstTrd; station < kTof; ++station) {
      for (const auto& own : primary_hits_on(set, station)) all.push_back(own.second.front().deposit);
    }
    std::ranges::sort(all);
    return all;
  };
  const auto median = [](const std::vector<double>& all) { return all.at(all.size() / 2); };
  const std::vector<double> least = deposits(2212, 3.3);
  EXPECT_NEAR(median(least), 5.9, 0.4);  // Landau's median lies 1.6 widths above the peak.
  EXPECT_GT(least.back(), 4 * median(least));
  const std::vector<double> plateau = deposits(13, 20);
  EXPECT_NEAR(median(plateau) - median(least), 2.3, 0.6);
  EXPECT_NEAR(mean_of(deposits(11, 5)) - mean_of(plateau), 0.9 * 11, 2.5);
}

TEST(Tof, MeasuresTheFlightOfProtons) {
  const HitSet set = simulate_hits(shipped("cbm-charm"), apart(100), ParticleGun{{2212}, {2, 2}, {10, 10}});
  std::vector<double> masses2;
  for (const auto& [particle, hits] : primary_hits_on(set, 12)) {
    const Hit& hit = hits.front();
    const Time start = set.truth.events[set.truth.particles[particle].event].time;
    const double flight = static_cast<double>(hit.time.ns - start.ns) + hit.time.fraction - start.fraction;
    masses2.push_back(4 * (std::pow(flight * kLightSpeed / std::hypot(hit.x, hit.y, hit.z), 2) - 1));
  }
  ASSERT_GT(masses2.size(), 80U);
  EXPECT_NEAR(mean_of(masses2), 0.88, 0.05);  // The bent path is a little longer than the chord.
}

/// Half the mean of each hit's largest distance to another, which is about the radius.
double ring_radius(const std::vector<Hit>& ring) {
  std::vector<double> radii;
  for (const Hit& one : ring) {
    double& largest = radii.emplace_back(0);
    for (const Hit& other : ring) largest = std::max<double>(largest, std::hypot(one.x - other.x, one.y - other.y) / 2);
  }
  return mean_of(radii);
}

TEST(Rich, DrawsRingsAboveTheThreshold) {
  const fles::Setup setup = without_noise(shipped("cbm-electron"));
  const auto rings = [&](int pdg, double p) {
    return primary_hits_on(simulate_hits(setup, apart(100), ParticleGun{{pdg}, {p, p}}), kRich);
  };
  const auto medians = [&](int pdg, double p) {
    std::array<std::vector<double>, 2> all;
    for (const auto& own : rings(pdg, p)) {
      all[0].push_back(static_cast<double>(own.second.size()));
      all[1].push_back(ring_radius(own.second));
    }
    EXPECT_GT(all[0].size(), 85U);
    for (auto& values : all) std::ranges::sort(values);
    return std::pair(all[0].at(all[0].size() / 2), all[1].at(all[1].size() / 2));
  };
  const auto [hits, radius] = medians(11, 4);
  EXPECT_THAT(hits, between(19.5, 28.5));
  EXPECT_THAT(radius, between(4.6, 5.1));
  EXPECT_TRUE(rings(211, 4.4).empty());
  // At 6.6 GeV a pion's angle is an electron's over the square root of 2.
  const auto [pion_hits, pion_radius] = medians(211, 6.6);
  EXPECT_NEAR(pion_radius / radius, 1 / std::numbers::sqrt2, 0.04);
  EXPECT_NEAR(pion_hits / hits, 0.5, 0.12);
}

TEST(CentralCollisions, FillTheDetectorsAsPublished) {
  SimulationOptions options = apart(4);
  options.collisions.source = "central";
  const HitSet electron = simulate_hits(without_noise(shipped("cbm-electron")), options);
  EXPECT_THAT(per_collision(electron, kRich), between(950, 1500));
  const auto rings = std::ranges::count_if(hits_on(electron, kRich), [](auto& own) { return own.second.size() >= 7; });
  EXPECT_THAT(rings / 4, between(45, 100));
  EXPECT_THAT(per_collision(electron, kFirstTrd), between(400, 900));
  EXPECT_THAT(per_collision(electron, kTof), between(400, 900));

  const HitSet muon = simulate_hits(shipped("cbm-muon"), options);
  double inner = 0;
  for (std::size_t row = 0; row < muon.hits.size(); ++row) {
    const Hit hit = muon.hits[row];
    inner += hit.station == kFirstMuch && std::max(std::abs(hit.x), std::abs(hit.y)) < 22 ? 1 : 0;
  }
  EXPECT_THAT(inner / 4 / (44 * 44 - 34 * 34), between(0.35, 0.65));
}

TEST(HitSimulation, GivesOneValidStreamHoweverItIsRun) {
  for (const char* const name : {"cbm-electron", "cbm-muon"}) {
    fles::Setup setup = shipped(name);
    setup.downstream.layers.back().response.noise_hz = 1e8;
    setup.downstream.layers[2].masked = true;
    SimulationOptions options = quick(7);
    options.beam.start_ns = 1'700'000'000'000'000'000;
    const HitSet set = simulate_hits(setup, options);
    EXPECT_TRUE(is_time_ordered(set.hits));
    std::set<int> stations;
    for (std::size_t row = 0; row < set.hits.size(); ++row) {
      ASSERT_EQ(set.hits.id[row], row);
      ASSERT_EQ(find_fault(setup, set.hits[row]), std::nullopt);
      for (const std::int64_t particle : set.particles_of_hit[row])
        ASSERT_LT(particle, std::ssize(set.truth.particles));
      stations.insert(set.hits.station[row]);
    }
    EXPECT_TRUE(stations.contains(9) && !stations.contains(10) && stations.contains(11));

    options.threads = 1;
    options.batch_collisions = 1;
    const HitSet stepwise = simulate_hits(setup, options);
    EXPECT_TRUE(stepwise.hits == set.hits);
    EXPECT_TRUE(stepwise.particles_of_hit == set.particles_of_hit);

    HitSimulation source(setup, options);
    Hits hits;
    for (std::int64_t promised = -kMaxTimeNs;; promised = source.complete_until_ns()) {
      const std::size_t before = hits.size();
      if (source.read(hits) == io::SourceState::kEnded) break;
      ASSERT_TRUE(hits.size() == before || hits.time_ns[before] >= promised);
    }
    EXPECT_TRUE(hits == set.hits);
  }
}

TEST(HitSimulation, RefusesAClockThatTheStationWouldNotAccept) {
  fles::Setup setup = shipped("cbm-charm");
  setup.downstream.layers[0].response.time_sigma = 1;
  EXPECT_THAT([&] { HitSimulation(setup, quick(1)); },
              testing::ThrowsMessage<SetupError>(HasSubstr("station[12].response.time_sigma")));
}

TEST(CbmField, IsTheTrackersAndFadesSmoothly) {
  const FieldMap tracker = shipped("setup").field;
  const FieldMap field = shipped("cbm-muon").field;
  for (const Vector& slopes : {Vector{0, 0, 1}, Vector{0.55, 0.45, 1}, Vector{-0.2, -0.45, 1}}) {
    Vector before = field.at(0, 0, 0);
    for (int z = 1; z < 200; ++z) {
      const auto [x, y, unused] = scaled(slopes, z);
      const Vector here = field.at(x, y, z);
      EXPECT_LT(length(difference(here, before)), 0.05) << z;
      EXPECT_LT(z <= 100 ? length(difference(here, tracker.at(x, y, z))) : 0, 0.01) << z;
      before = here;
    }
    EXPECT_EQ(length(before), 0);
  }
}

TEST(SimulateCommand, GivesTheSameHitsInEveryWay) {
  const Scratch scratch;
  const auto run = [&](io::test::Words words) {
    words.insert(words.begin(), FLES_PROGRAM);
    words.insert(words.end(), {"--setup", path_of("cbm-electron"), "--events", "5", "--rate", "1e6"});
    return io::test::run_process(words, scratch);
  };
  const auto made = run({"simulate", "--format", "csv,slices", "--out", scratch / "set"});
  ASSERT_EQ(made.status, 0) << made.err;
  EXPECT_THAT(made.out, HasSubstr(" rich hits"));
  const Hits table = io::read_hits(scratch / "set" / "hits.csv", io::read_setup(scratch / "set" / "setup.toml"));
  EXPECT_GT(std::ranges::max(table.deposit), 0);
  io::SliceReader<Hits> reader(scratch / "set" / "hits.slices");
  Hits slices;
  while (reader.read(slices) == io::SourceState::kMore) continue;
  EXPECT_TRUE(sorted_by_time(slices) == sorted_by_time(table));

  const auto direct = run({"reco", "--simulate", "--out", scratch / "direct"});
  ASSERT_EQ(direct.status, 0) << direct.err;
  ASSERT_EQ(io::test::run_process({FLES_PROGRAM, "reco", scratch / "set", "--out", scratch / "read"}, scratch).status,
            0);
  EXPECT_EQ(contents(scratch / "direct" / "tracks.csv"), contents(scratch / "read" / "tracks.csv"));
  EXPECT_GT(contents(scratch / "read" / "tracks.csv").size(), 1000U);

  const auto farm = run({"farm", "--simulate", "--sources", "2", "--workers", "1", "--out", scratch / "farm"});
  ASSERT_EQ(farm.status, 0) << farm.err;
  EXPECT_EQ(contents(scratch / "farm" / "tracks.csv"), contents(scratch / "read" / "tracks.csv"));
}

}  // namespace
}  // namespace fles::sim::test
