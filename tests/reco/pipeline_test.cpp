#include "reco/pipeline.hpp"

#include <gmock/gmock.h>

#include <numbers>
#include <numeric>

#include "reco/analysis.hpp"
#include "reco/detector/modules.hpp"
#include "reco/hit_finder.hpp"
#include "reco/math/functions.hpp"
#include "reco/selector.hpp"
#include "reco/sts/words.hpp"
#include "sim/random.hpp"
#include "sim/simulation.hpp"
#include "tests/reco/backends.hpp"

namespace fles::test {
namespace {

FLES_SUITE_ON_EVERY_BACKEND(Pipelines);

/// Simulated digis, also as the raw words of one eq_id for each module.
struct RawBeam {
  explicit RawBeam(const Setup& design) {
    sim::Simulation simulation(
        design, {.events = 24, .beam = {.rate_hz = 5e6}, .response = {.hot_channels = 1e-5, .hot_hz = 1e8}});
    while (simulation.read(digis) != io::SourceState::kEnded) {
    }
    setup = simulation.setup();
    for (std::int64_t& ns : digis.time_ns) ns = on_tick(ns);
    digis = sorted_by_time(digis);
    std::map<std::uint32_t, std::uint16_t> eq_ids;
    for (const Module& module : lay_out_modules(setup)) {
      const auto eq_id = static_cast<std::uint16_t>(eq_ids.size());
      eq_ids[module.address] = eq_id;
      for (std::uint32_t asic = 0; asic < 2 * kAsicsPerSide; ++asic)
        mapping.equipment[eq_id][asic] = {.address = module.address, .number = asic, .channel_map = ChannelMap::k2025};
    }
    for (std::size_t row = 0; row < digis.size(); ++row) {
      const Digi digi = digis[row];
      const std::int64_t tick = nearest_tick(digi.time_ns);
      const std::uint32_t wire = wire_of_channel(digi.channel, ChannelMap::k2025);
      words[{tick / kEpochTicks, eq_ids.at(digi.address)}].push_back(
          Word::hit(wire / kAsicChannels, wire % kAsicChannels, digi.charge, tick % kEpochTicks));
    }
    for (const auto& [place, list] : words) {
      epochs.at(place.second % 2)
          .push_back({place.first * kEpochNs, std::as_bytes(std::span(list)).data(),
                      static_cast<std::uint32_t>(list.size()), place.second});
    }
    const WindowGrid grid = window_grid(setup);
    core = {grid.core(-1).begin_ns, grid.core(grid.window_at(digis.time_ns.back()) + 1).end_ns};
  }

  [[nodiscard]] SliceInput as_words() const { return {.core = core, .raw = {epochs[0], epochs[1]}}; }
  [[nodiscard]] SliceInput as_digis() const { return {.core = core, .digis = {view_of(digis)}}; }

  Setup setup;
  Digis digis;
  Mapping mapping;
  std::map<std::pair<std::int64_t, std::uint16_t>, std::vector<Word>> words;
  std::array<std::vector<EpochWords>, 2> epochs;
  TimeRange core;
};

const RawBeam& raw_beam() {
  static const RawBeam beam(sim::make_setup());
  return beam;
}

Menu pairs_menu(Keep keep) {
  Menu menu;
  menu.keep = keep;
  menu.channels = {{.name = "k0s",
                    .pdg = 310,
                    .daughters = {{"pi+"}, {"pi-"}},
                    .cuts = {{"mass", 0.45F, 0.55F}, {"chi2_ndf", 0, 0.01F}}}};
  menu.lines = {{.name = "some", .prescale = 3}};
  return menu;
}

void expect_same_output(const SliceOutput& found, const SliceOutput& expected) {
  EXPECT_TRUE(same_bytes(found.tracks, expected.tracks));
  EXPECT_TRUE(found.events == expected.events);
  EXPECT_TRUE(found.selected_hits == expected.selected_hits);
  EXPECT_TRUE(found.quality == expected.quality);
  EXPECT_TRUE(found.from_digis.value().track_hits == expected.from_digis.value().track_hits);
  EXPECT_TRUE(found.from_digis.value().selected_digis == expected.from_digis.value().selected_digis);
  EXPECT_EQ(found.from_digis.value().counts, expected.from_digis.value().counts);
}

TEST_P(Pipelines, RawWordsGiveTheBytesThatOneScalarThreadMakesOfTheirDigis) {
  const RawBeam& beam = raw_beam();
  for (const Keep keep : {Keep::kAll, Keep::kSelected}) {
    const SliceOutput expected =
        Pipeline(beam.setup, pairs_menu(keep), {}, {Backend::kScalar, 1}).submit(beam.as_digis()).get();
    ASSERT_GT(expected.tracks.tracks.size(), 100U);
    ASSERT_FALSE(expected.from_digis.value().selected_digis.empty());
    EXPECT_EQ(expected.from_digis.value().counts.digis, beam.digis.size());

    Pipeline pipeline(beam.setup, pairs_menu(keep), {}, resources(3), beam.mapping);
    std::array slices{pipeline.submit(beam.as_words()), pipeline.submit(beam.as_digis()),
                      pipeline.submit(beam.as_words())};
    for (std::future<SliceOutput>& slice : slices) expect_same_output(slice.get(), expected);
  }
}

TEST_P(Pipelines, GiveWhatTheirPartsGiveOneAfterTheOther) {
  const RawBeam& beam = raw_beam();
  const Menu menu = pairs_menu(Keep::kAll);
  const SliceOutput output = Pipeline(beam.setup, menu, {}, resources(), beam.mapping).submit(beam.as_words()).get();
  const Hits hits = HitFinder(beam.setup, resources()).run(beam.digis);
  const Tracks tracks = Reconstructor(beam.setup, {}, resources()).run(hits);
  const Events events = Selector(beam.setup, menu, {}, resources()).run(tracks);
  EXPECT_TRUE(same_bytes(output.tracks, tracks));
  EXPECT_TRUE(output.events == events);
  ASSERT_GT(events.decays.size(), 5U);

  const Quality& quality = output.quality;
  for (std::size_t station = 0; station < beam.setup.stations.size(); ++station) {
    EXPECT_EQ(quality.hits_by_station.at(station), std::ranges::count(hits.station, station));
  }
  const std::vector<double> bounds = mass_bounds(mass_window(menu.channels[0]));
  std::vector<std::uint64_t> masses(bounds.size() + 1);
  for (const Decay& decay : events.decays) ++masses.at(std::ranges::lower_bound(bounds, decay.mass) - bounds.begin());
  while (masses.back() == 0) masses.pop_back();
  EXPECT_EQ(quality.masses.at(0).counts, masses);
  double z_sum = 0;
  for (const Event& event : events.events) z_sum += event.z - beam.setup.target.position[2];
  EXPECT_NEAR(quality.vertex_z.sum, z_sum, 1e-3);
  EXPECT_GT(quality.collision_hits, hits.size() / 2);
  EXPECT_GT(quality.long_tracks, tracks.tracks.size() / 2);
}

/// Gives each row a value that can be checked, and accepts the events with an even number of tracks.
class Echo final : public Analysis {
 public:
  explicit Echo(const Booking& booking) : line_(booking.line("even")) {}

  void process(AnalysedEvent& found) override {
    found.set(EventColumn{0}, static_cast<double>(found.tracks.size()));
    for (const EventTrack& track : found.tracks) track.set(TrackColumn{0}, track.at_vertex.px);
    for (const EventCandidate& one : found.candidates) one.set(CandidateColumn{0}, one.tracks.front()->fit.index);
    found.fill(HistogramId{0}, static_cast<double>(found.tracks.size()));
    if (found.tracks.size() % 2 == 0) found.accept(line_);
  }

 private:
  LineId line_;
};

Menu menu_of_an_analyst(Keep keep) {
  Menu menu = pairs_menu(keep);
  menu.channels[0].model = {
      {"pt", "daughter1_much_chi2"},
      {{0, 0.3F, 1, 2, 1}, {-1, -1, 0, 0, 0}, {1, 0, 3, 4, 4}, {-1, 9, 0, 0, 0}, {-1, 1, 0, 0, 0}},
      {0},
      0.5F,
      true};
  menu.channels.push_back(background_of(menu.channels[0], Background::kRotated, menu.channels));
  menu.channels.push_back({.name = "kink",
                           .pdg = 3112,
                           .mass = 1.2F,
                           .daughters = {{"pi-"}, {"n"}},
                           .meeting_chi2 = 1e4F,
                           .cuts = {{"mass", 1, 3}}});
  menu.lines.push_back({.name = "even", .analysis = true});
  menu.analysis = {.make = [](const Booking& booking) { return std::make_unique<Echo>(booking); },
                   .event_columns = {"tracks"},
                   .track_columns = {"px"},
                   .candidate_columns = {"first"},
                   .histograms = {{"tracks", 4, 0, 200}}};
  return menu;
}

TEST_P(Pipelines, ModelsBackgroundsKinksAndAnAnalysisGiveTheBytesOfOneScalarThread) {
  const RawBeam& beam = raw_beam();
  for (const Keep keep : {Keep::kAll, Keep::kSelected}) {
    const Menu menu = menu_of_an_analyst(keep);
    const SliceOutput found = Pipeline(beam.setup, menu, {}, resources(3)).submit(beam.as_digis()).get();
    expect_same_output(found, Pipeline(beam.setup, menu, {}, {Backend::kScalar, 1}).submit(beam.as_digis()).get());

    const Events& events = found.events;
    for (const int channel : {0, 1, 2})
      EXPECT_GT(std::ranges::count(events.decays, channel, &Decay::channel), 0) << channel;
    for (std::size_t row = 0; const Decay& decay : events.decays) {
      EXPECT_EQ(found.user.of_decays.at(row++), events.tracks_of(decay)[0]);
      if (decay.channel == 2) continue;
      EXPECT_FLOAT_EQ(decay.values[kBdt], 1 / (1 + std::exp(decay.values[kPt] < 0.3F ? 0.5F : -1.5F)));
    }
    for (std::size_t row = 0; const Event& event : events.events) {
      EXPECT_EQ(found.user.of_events.at(row++), event.tracks);
      EXPECT_EQ(event.triggers >> 1U, 1 - event.tracks % 2);
    }
    for (std::size_t row = 0; row < found.tracks.tracks.size(); ++row)
      EXPECT_TRUE(events.event_of_track[row] == kNoEvent || found.user.of_tracks.at(row) == events.at_vertex[row].px);
    const std::vector<std::uint64_t>& bins = found.quality.user.at(0).counts;
    EXPECT_EQ(std::accumulate(bins.begin(), bins.end(), std::uint64_t{0}), events.counts.events);
    EXPECT_EQ(events.counts.events_selected, std::ranges::count_if(events.events, &Event::selected));
  }
}

TEST(Functions, AgreeWithTheLibrarys) {
  sim::Random random(1);
  for (int i = 0; i < 1000; ++i) {
    const double value = random.uniform(-80, 80);
    EXPECT_NEAR(exponential(value) / std::exp(value), 1, 1e-12);
    EXPECT_NEAR(logarithm(std::exp(value)), value, 1e-12);
  }
}

TEST_P(Pipelines, CountRepeatedDigisAndDropThem) {
  const RawBeam& beam = raw_beam();
  Pipeline pipeline(beam.setup, pairs_menu(Keep::kAll), {}, resources(), beam.mapping);
  const SliceOutput once = pipeline.submit(beam.as_words()).get();
  SliceInput both = beam.as_words();
  both.digis = beam.as_digis().digis;
  const SliceOutput twice = pipeline.submit(both).get();
  EXPECT_TRUE(same_bytes(twice.tracks, once.tracks));
  const DigiCounts counts = once.from_digis.value().counts;
  EXPECT_EQ(twice.from_digis.value().counts.repeated, counts.repeated + counts.digis - counts.masked);
}

TEST_P(Pipelines, ABadSliceFailsAloneAndLetsGoOfItsData) {
  const RawBeam& beam = raw_beam();
  Pipeline pipeline(beam.setup, pairs_menu(Keep::kAll), {}, resources(), beam.mapping);
  const auto hits = std::make_shared<Hits>();
  hits->push_back({.id = 7, .station = 99});
  std::future<SliceOutput> bad = pipeline.submit({.core = beam.core, .hits = {view_of(*hits)}, .owner = hits});
  std::promise<std::size_t> tracks;
  pipeline.submit(beam.as_words(),
                  [&](std::future<SliceOutput> good) { tracks.set_value(good.get().tracks.tracks.size()); });
  EXPECT_TRUE(throws<std::invalid_argument>("hit 7: station 99", [&] { return bad.get(); }));
  EXPECT_EQ(hits.use_count(), 1);
  EXPECT_GT(tracks.get_future().get(), 1000U);
}

// The strips are worked out here from CBM's conventions, and not by the simulator, which might share a mistake.
TEST_P(Pipelines, ATurnedSensorNumbersItsStripsAtTheReadOutEdge) {
  constexpr double kPitch = 0.0058, kHalfY = 3.1, kLorentz = 0.004;
  for (const double u : {1, -1}) {
    for (const double v : {1, -1}) {
      Setup setup = sim::make_setup({.strips = 3, .field = 0});
      for (std::int32_t s = 0; s < 3; ++s) {
        setup.sensors.push_back({.number = 10 + s,
                                 .station = static_cast<std::size_t>(s),
                                 .centre = {7, -8, setup.stations[s].z},
                                 .half_size = {512 * kPitch, kHalfY},
                                 .u = {u, 0, 0},
                                 .v = {0, v, 0},
                                 .address = 2 + 16 * s,
                                 .lorentz_shift = {0, kLorentz}});
      }
      const auto channel = [&](double x) {
        return static_cast<std::uint32_t>(std::floor(x / kPitch) + 512 + 1024) % 1024;
      };
      sim::Random random(1);
      Digis digis;
      std::vector<std::array<double, 2>> points;
      for (std::int64_t ns = 0; ns < 100'000; ns += 1000) {
        const double x = random.uniform(-2.9, 2.9);
        const double y = random.uniform(-3, 3);
        points.push_back({7 + u * x, -8 + v * y});
        digis.push_back({ns, 18, channel(x), 9});
        digis.push_back(
            {ns, 18, 1024 + channel(x + kLorentz - (kHalfY - y) * std::tan(7.5 * std::numbers::pi / 180)), 9});
      }
      const Hits hits = HitFinder(setup, resources()).run(digis);
      ASSERT_EQ(hits.size(), points.size());
      for (std::size_t i = 0; i < hits.size(); ++i) {
        EXPECT_NEAR(hits.x[i], points[i][0], 0.003);
        EXPECT_NEAR(hits.y[i], points[i][1], 0.045);
        EXPECT_EQ(hits.sensor[i], 11);
      }
    }
  }
}

}  // namespace
}  // namespace fles::test
