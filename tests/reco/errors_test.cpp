// Bad input is refused with a message that names the cause.

#include <limits>

#include "tests/hit_tables.hpp"
#include "tests/reco/backends.hpp"
#include "tests/reco/scenes.hpp"

namespace fles::test {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kInfinity = std::numeric_limits<float>::infinity();

template <class Subject>
struct Fault {
  const char* message;
  void (*commit)(Subject&);
};

TEST(BadSetups, AreRefusedWithThePlace) {
  using S = fles::Setup;
  const std::vector<Fault<S>> faults{
      {"station: a setup has 3 to 64 stations, not 2", [](S& s) { s.stations.resize(2); }},
      {"station: a setup has 3 to 64 stations, not 65", [](S& s) { s.stations.resize(65); }},
      {"station: only 2 stations are not masked", [](S& s) { s.stations[0].masked = s.stations[3].masked = true; }},
      {"station[2].z: 40 is not behind the previous station", [](S& s) { s.stations[2].z = 40; }},
      {"station[1].half_size: 0 is not", [](S& s) { s.stations[1].half_size[1] = 0; }},
      {"station[1].hole_half_size: the hole covers", [](S& s) { s.stations[1].hole_half_size.fill(99); }},
      {"station[3].radiation_lengths: -1 is not", [](S& s) { s.stations[3].radiation_lengths = -1; }},
      {"station[3].max_dt: 0 is not", [](S& s) { s.stations[3].max_dt = 0; }},
      {"station[0].masked_areas: ", [](S& s) { s.stations[0].masked_areas.emplace_back(); }},
      {"target.beam_sigma: nan is not", [](S& s) { s.target.beam_sigma = kNan; }},
      {"field.scale: ", [](S& s) { s.field.scale = kInfinity; }},
      {"field.map: the grid has", [](S& s) { s.field.values.pop_back(); }},
      {"field.map: each axis needs", [](S& s) { s.field.axes[1].step = 0; }},
      {"field.map: a field of nan T", [](S& s) { s.field.values[7][0] = kNan; }},
  };
  const S good = sim::make_setup({.strips = 4, .last_z = 60});
  for (const auto& [message, commit] : faults) {
    S setup = good;
    commit(setup);
    EXPECT_TRUE(throws<SetupError>(message, [&] { return Reconstructor(setup); }));
  }
}

TEST(BadSettings, AreRefusedByName) {
  const std::vector<Fault<Settings>> faults{
      {"passes", [](Settings& s) { s.passes.clear(); }},
      {"passes.min_momentum: 0 is not between", [](Settings& s) { s.passes[0].min_momentum = 0; }},
      {"passes.min_stations: 2 is not between", [](Settings& s) { s.passes.back().min_stations = 2; }},
      {"finder.triplet_chi2: nan is not between", [](Settings& s) { s.finder.triplet_chi2 = kNan; }},
      {"fit.mass: -1 is not between", [](Settings& s) { s.fit.mass = -1; }},
      {"fit.assumed_momentum: 0 is not between", [](Settings& s) { s.fit.assumed_momentum = 0; }},
      {"budget.combinations: 0 is not between", [](Settings& s) { s.budget.combinations = 0; }},
      {"budget.hits: ", [](Settings& s) { s.budget.hits = std::numeric_limits<int>::max(); }},
      {"window_ns: -5 is not between", [](Settings& s) { s.window_ns = -5; }},
  };
  const fles::Setup setup = sim::make_setup({.field = 0});
  for (const auto& [message, commit] : faults) {
    Settings settings;
    commit(settings);
    EXPECT_TRUE(throws<std::invalid_argument>(message, [&] { return Reconstructor(setup, settings); }));
    EXPECT_TRUE(throws<std::invalid_argument>(message, [&] { return window_grid(setup, settings); }));
  }
}

TEST(BadResources, AreRefusedWithoutAFallback) {
  const auto on = [](const Resources& resources) {
    return [resources] { return Reconstructor(sim::make_setup({.field = 0}), {}, resources); };
  };
  EXPECT_TRUE(throws<std::invalid_argument>("threads: -1", on({.threads = -1})));
  EXPECT_TRUE(throws<BackendError>("is not available", on({.backend = Backend::kSimd, .instruction_set = "mmx"})));
  for (const Backend backend : {Backend::kCuda, Backend::kAuto}) {
    EXPECT_TRUE(throws<BackendError>("the cuda back end is not available: ", on({.backend = backend, .gpus = {999}})));
  }
}

TEST(BackendNames, ReadBack) {
  for (const std::string& name : backend_names()) EXPECT_EQ(name_of(backend_named(name).value()), name);
  EXPECT_EQ(backend_named("abacus"), std::nullopt);
}

FLES_SUITE_ON_EVERY_BACKEND(BadHits);

TEST_P(BadHits, AreRefusedByIdAndLeaveTheReconstructorUsable) {
  const std::vector<Fault<Hit>> faults{
      {"station 8 is not in the setup", [](Hit& h) { h.station = 8; }},
      {"x = nan", [](Hit& h) { h.x = kNan; }},
      {"y = inf", [](Hit& h) { h.y = kInfinity; }},
      {"z = 300 is far from station", [](Hit& h) { h.z = 300; }},
      {"t is not a number", [](Hit& h) { h.time.fraction = kNan; }},
      {"t is not a number", [](Hit& h) { h.time.ns = std::numeric_limits<std::int64_t>::max(); }},
      {"t is not a number", [](Hit& h) { h.time.ns = std::numeric_limits<std::int64_t>::min(); }},
      {"dx = 0 is not a positive error", [](Hit& h) { h.dx = 0; }},
      {"dy = -1 is not a positive error", [](Hit& h) { h.dy = -1; }},
      {"dxy = 1 is not a covariance", [](Hit& h) { h.dxy = 1; }},
      {"dt = 50 is above the 10 ns", [](Hit& h) { h.dt = 50; }},
      {"front and back must be", [](Hit& h) { h.back = -2; }},
  };
  const Setup setup = sim::make_setup();
  const Hits good = sorted_by_time(busy_beam(setup, 1, 10).hits());
  Reconstructor reconstructor(setup, windows_of(256), resources());
  const Tracks expected = reconstructor.run(good);
  for (const Fault<Hit>& fault : faults) {
    for (const std::uint64_t id : {good.id.front(), good.id[good.size() / 2], good.id.back()}) {
      const Hits hits = changed(good, [&](Hit& hit) {
        if (hit.id == id) fault.commit(hit);
      });
      EXPECT_TRUE(throws<std::invalid_argument>("hit " + std::to_string(id) + ": " + fault.message,
                                                [&] { return reconstructor.run(hits); }));
    }
  }
  Hits ragged = good;
  ragged.dt.pop_back();
  EXPECT_TRUE(throws<std::invalid_argument>("differ in length", [&] { return reconstructor.run(ragged); }));

  Tracks tracks;
  for (const TimeRange core : {TimeRange{0, 300}, TimeRange{1, 256}, TimeRange{256, 0}}) {
    EXPECT_TRUE(
        throws<std::invalid_argument>("whole windows of 256 ns", [&] { reconstructor.run(good, core, tracks); }));
  }
  EXPECT_TRUE(same_bytes(reconstructor.run(good), expected));
}

}  // namespace
}  // namespace fles::test
