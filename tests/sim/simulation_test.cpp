#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>

#include "reco/detector/modules.hpp"
#include "reco/reconstructor.hpp"
#include "sim/beam.hpp"
#include "sim/option_table.hpp"
#include "sim/output/fed_digis.hpp"
#include "tests/sim/runs.hpp"

namespace fles::sim::test {
namespace {

SimulationOptions flawed(std::uint64_t events) {
  SimulationOptions options = quick(events);
  options.response = {
      .dead_channels = 0.01, .hot_channels = 1e-3, .misalignment = 0.02, .rotation = 0.002, .clock_offsets_ns = 50};
  return options;
}

SimulationOptions ideal(std::uint64_t events) {
  SimulationOptions options{.events = events};
  options.response = {false, false, false, false, 0, 0, 0, 0};
  return options;
}

std::vector<FedHit> hits_of(const Stream& stream) {
  std::vector<FedDigi> fed;
  append_fed(stream.digis, 0, stream.truth.links, fed);
  return HitLinker(stream.setup, 1).add(std::move(fed), kMaxTimeNs);
}

/// The share of crossings that have their particle's hit within 60 um in x and 15 ns.
double share_measured(const Stream& stream) {
  std::multimap<std::int64_t, Hit> hits;
  for (const FedHit& fed : hits_of(stream)) {
    for (const std::int64_t particle : fed.particles) hits.emplace(particle, fed.hit);
  }
  const auto measured = std::ranges::count_if(stream.truth.crossings, [&](const Crossing& crossing) {
    const auto [begin, end] = hits.equal_range(crossing.particle);
    return std::any_of(begin, end, [&](const auto& entry) {
      const Hit& hit = entry.second;
      return std::abs(hit.x - crossing.position[0]) < 0.006 && std::abs(hit.z - crossing.position[2]) < 0.001 &&
             std::abs(hit.time.ns - crossing.time.ns) < 15;
    });
  });
  return static_cast<double>(measured) / static_cast<double>(stream.truth.crossings.size());
}

TEST(Simulation, GivesTheSameStreamForAnyThreadsAndBatches) {
  for (const int pixels : {0, 2}) {
    const fles::Setup setup = make_setup({.strips = 4, .pixels = pixels});
    SimulationOptions options = flawed(12);
    options.beam = {.rate_hz = 3e7, .start_ns = 1'717'986'918'400'000'000};
    const Stream first = simulate(setup, options);
    EXPECT_EQ(first.digis, sorted_by_time(first.digis));
    for (const int batch : {1, 5}) {
      options.batch_collisions = batch;
      options.threads = batch;
      const Stream other = simulate(setup, options);
      EXPECT_TRUE(other.digis == first.digis);
      EXPECT_TRUE(other.truth.links == first.truth.links);
    }
    options.seed = 2;
    EXPECT_FALSE(simulate(setup, options).digis == first.digis);
  }
}

TEST(Simulation, KeepsItsPromiseOnTimeAndItsPiecesSmall) {
  SimulationOptions options = flawed(0);
  options.events.reset();
  options.beam.rate_hz = 100;  // Millions of noise digis lie between collisions.
  Simulation endless(make_setup(), options);
  for (int piece = 0; piece < 4; ++piece) {
    const std::int64_t promised = endless.complete_until_ns();
    Digis digis;
    ASSERT_EQ(endless.read(digis), Simulation::State::kMore);
    ASSERT_FALSE(digis.empty());
    EXPECT_GE(digis.time_ns.front(), promised);
    EXPECT_LT(digis.time_ns.back(), endless.complete_until_ns());
    EXPECT_LT(digis.size(), 100'000U);
  }
  EXPECT_TRUE(simulate(make_setup(), quick(0)).digis.empty());
}

TEST(Beam, HasPoissonTimesOnlyInItsSpills) {
  Beam beam({.rate_hz = 1e7, .spill_ns = 10'000, .pause_ns = 30'000}, 0, 1);
  std::vector<double> gaps;
  for (std::int64_t last = 0; gaps.size() < 5000;) {
    const std::int64_t now = beam.next().ns;
    ASSERT_LT(now % 40'000, 10'000);
    gaps.push_back(static_cast<double>((now - last) % 30'000));
    last = now;
  }
  EXPECT_NEAR(mean_of(gaps), 100, 5);
  EXPECT_NEAR(rms_of(gaps), 141, 10);
}

TEST(Response, WithEverythingOffFiresTheChannelsUnderEachCrossing) {
  const Stream stream = simulate(make_setup({.pixels = 1}), ideal(3));
  const std::vector<Module> modules = lay_out_modules(stream.setup);
  std::map<std::int64_t, std::size_t> fired;
  for (const DigiLink& link : stream.truth.links) {
    const Digi digi = stream.digis[link.digi];
    const Crossing& crossing = stream.truth.crossings[link.crossing];
    const Module& module = modules[crossing.module];
    const double x = crossing.position[0] - module.centre[0];
    const double y = crossing.position[1] - module.centre[1];
    ASSERT_EQ(digi.address, module.address);
    ASSERT_EQ(link.particle, crossing.particle);
    ++fired[link.crossing];
    if (module.columns > 0) {
      ASSERT_EQ(digi.channel % module.columns, std::floor((x + module.half_size[0]) / 0.0018));
      ASSERT_EQ(digi.channel / module.columns, std::floor((y + module.half_size[1]) / 0.0018));
      ASSERT_EQ(digi.time_ns, crossing.time.ns / 5000 * 5000);
      continue;
    }
    const double slant = digi.channel < 1024 ? 0 : std::tan(7.5 * std::numbers::pi / 180);
    ASSERT_EQ(digi.channel % 1024,
              static_cast<std::uint32_t>(std::floor((x + y * slant) / 0.0058) + 512 + 1024) % 1024);
    ASSERT_LE(std::abs(digi.time_ns - crossing.time.ns), 20);
  }
  ASSERT_GT(stream.truth.crossings.size(), 500U);
  for (const Crossing& crossing : stream.truth.crossings) {
    ASSERT_EQ(fired[crossing.id], modules[crossing.module].columns > 0 ? 1U : 2U);
  }
}

TEST(Response, SharesChargeAndSmearsTimeAsTheReadoutSays) {
  const Stream stream = simulate(make_setup(), {.events = 6, .response = {.noise_hz = 0}});
  std::vector<double> delays;
  for (const DigiLink& link : stream.truth.links) {
    const Time time = stream.truth.crossings[link.crossing].time;
    delays.push_back(static_cast<double>(stream.digis.time_ns[link.digi] - time.ns) - time.fraction);
  }
  EXPECT_NEAR(mean_of(delays), 0, 0.2);
  EXPECT_NEAR(rms_of(delays), 5, 0.2);
  const double sides = 2.0 * static_cast<double>(stream.truth.crossings.size());
  EXPECT_NEAR(static_cast<double>(stream.digis.size()) / sides, 2.0, 0.4);
  EXPECT_EQ(std::ranges::min(stream.digis.charge), 1);
  EXPECT_EQ(std::ranges::max(stream.digis.charge), 31);
}

TEST(Response, HasItsNoiseRateDeadTimeAndFaultyChannels) {
  SimulationOptions options{.events = 2, .response = {.time_smearing = false, .noise_hz = 1000}};
  const fles::Setup setup = make_setup({.strips = 3, .last_z = 50});
  const Stream noisy = simulate(setup, options);
  std::set<std::uint64_t> fed;
  for (const DigiLink& link : noisy.truth.links) fed.insert(link.digi);
  const double expected = 1e-6 * 2048 * static_cast<double>(lay_out_modules(setup).size() * noisy.digis.time_ns.back());
  EXPECT_NEAR(static_cast<double>(noisy.digis.size() - fed.size()) / expected, 1, 0.04);

  // The masks name the faulty channels, so with dead ones they are silent, and with hot ones they have all the noise.
  for (const bool hot : {false, true}) {
    options.response = {.time_smearing = false, .noise_hz = hot ? 0.0 : 1000, .dead_time_ns = 800, .hot_hz = 1e7};
    (hot ? options.response.hot_channels : options.response.dead_channels) = hot ? 1e-3 : 0.02;
    const Stream stream = simulate(setup, options);
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<std::int64_t>> times;
    for (std::size_t row = 0; row < stream.digis.size(); ++row) {
      std::vector<std::int64_t>& own = times[{stream.digis.address[row], stream.digis.channel[row]}];
      ASSERT_GE(stream.digis.time_ns[row], own.empty() ? 0 : own.back() + 799);
      own.push_back(stream.digis.time_ns[row]);
    }
    ASSERT_FALSE(stream.setup.modules.empty());
    for (const ModuleConstants& module : stream.setup.modules) {
      for (const std::uint32_t channel : module.masked_channels) {
        const std::size_t count = times[{module.address, channel}].size();
        ASSERT_TRUE(hot ? count > 15 : count == 0) << count;
      }
    }
  }
}

TEST(Response, ConstantsInTheSetupUndoMisalignmentAndClockOffsets) {
  SimulationOptions options = flawed(6);
  const Stream calibrated = simulate(make_setup(), options);
  EXPECT_GT(share_measured(calibrated), 0.85);
  options.response.calibrated = false;
  const Stream raw = simulate(make_setup(), options);
  EXPECT_TRUE(raw.digis == calibrated.digis);
  EXPECT_TRUE(raw.setup.modules.empty());
  EXPECT_LT(share_measured(raw), 0.1);
  // Constants that the setup already has describe the detector too.
  EXPECT_GT(share_measured(simulate(calibrated.setup, quick(6))), 0.85);
}

TEST(Simulation, TheTrackerFindsItsParticles) {
  const Stream stream = simulate(make_setup(), quick(25));
  Hits hits;
  std::map<std::uint64_t, std::vector<std::int64_t>> owners;
  std::map<std::int64_t, unsigned> stations;
  for (const FedHit& fed : hits_of(stream)) {
    hits.push_back(fed.hit);
    owners[fed.hit.id] = fed.particles;
    for (const std::int64_t particle : fed.particles) stations[particle] |= 1U << fed.hit.station;
  }
  std::set<std::int64_t> found;
  const Tracks tracks = Reconstructor(stream.setup).run(hits);
  for (const Track& track : tracks.tracks) {
    std::map<std::int64_t, std::size_t> votes;
    for (const std::uint64_t hit : tracks.hits_of(track)) {
      for (const std::int64_t particle : owners[hit]) {
        if (10 * ++votes[particle] >= 7 * tracks.hits_of(track).size()) found.insert(particle);
      }
    }
  }
  std::vector<double> outcomes;
  for (const auto& [particle, seen] : stations) {
    if ((seen & seen >> 1U & seen >> 2U & seen >> 3U) == 0 || length(stream.truth.particles[particle].momentum) < 0.1)
      continue;
    outcomes.push_back(found.contains(particle) ? 1 : 0);
  }
  EXPECT_GT(outcomes.size(), 2000U);
  EXPECT_GT(mean_of(outcomes), 0.965);
}

TEST(NamedOptions, ReadBackWhatTheyWrite) {
  SimulationOptions options = flawed(7);
  options.seed = ~std::uint64_t{0};
  options.collisions = {"central", 10.5, {{"xi", 0.1}, {"anti-d0", 2}}};
  options.beam = {1e6, 1'717'986'918'400'000'001, 1e4, 2e4};
  options.processes.decays = options.response.thresholds = options.response.calibrated = false;
  SimulationOptions copy;
  for (const NamedOption& option : named_options()) option.set(copy, option.get(options));
  for (const NamedOption& option : named_options()) EXPECT_EQ(option.get(copy), option.get(options)) << option.name;
  EXPECT_EQ(copy.beam.start_ns, options.beam.start_ns);
  EXPECT_FALSE(copy.processes.decays);
  EXPECT_EQ(copy.collisions.embed.back().channel, "anti-d0");
}

}  // namespace
}  // namespace fles::sim::test
