// Conditions that change within a run, on a beam telescope whose fourth plane moves.

#include <gmock/gmock.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <numeric>

#include "io/text/table_reader.hpp"
#include "sim/random.hpp"
#include "tests/services/farm/fixture.hpp"

namespace fles::farm::test {
namespace {

using testing::HasSubstr;

constexpr std::int64_t kMovesNs = 1'024'000;
constexpr std::int64_t kMovesBackNs = 2'048'000;

class Conditions : public FarmTest {
 protected:
  Conditions() {
    std::string text = "[units]\nlength = \"mm\"\n[particles]\nmomentum = 100\n";
    for (int s = 0; s < 6; ++s) {
      text += fmt::format("[[station]]\ndetector = \"mvd\"\nz = {}\nhalf_size = [15, 15]\n", 50 * s);
      text += "radiation_lengths = 0.001\nmax_dt = 5\n";
    }
    setup_file = scratch.write("setup.toml", text);
    static_cast<void>(scratch.write("moved.toml", text + "[[alignment]]\nstation = 3\nshift = [0.05, 0, 0]\n"));
  }

  /// A particle each microsecond, with errors of 10 um. In `shifted`, the plane is off by five of those.
  void record(int particles, TimeRange shifted) const {
    std::string text = "station,x,y,z,dx,dy,t,dt\n";
    sim::Random random(1);
    for (std::int64_t ns = 500; ns < std::int64_t{1000} * particles; ns += 1000) {
      const double x = random.uniform(-10, 10), y = random.uniform(-10, 10);
      const double tx = random.gaussian(0.005), ty = random.gaussian(0.005);
      for (int s = 0; s < 6; ++s) {
        text += fmt::format("{},{:.4f},{:.4f},{},0.01,0.01,{:.2f},2\n", s,
                            x + 50 * s * tx - (s == 3 && shifted.contains(ns) ? 0.05 : 0) + random.gaussian(0.01),
                            y + 50 * s * ty + random.gaussian(0.01), 50 * s,
                            static_cast<double>(ns) + s / 6.0 + random.gaussian(2));
      }
    }
    static_cast<void>(scratch.write("hits.csv", text));
  }

  [[nodiscard]] double mean_chi2_ndf(const std::string& result, TimeRange range) const {
    std::vector<double> values;
    for (io::TableReader table(scratch / result / "tracks.csv", {"t", "chi2", "ndf"}); table.next_row();) {
      const auto number = [&](std::size_t column) { return std::stod(std::string(table.text(column))); };
      if (range.contains(std::llround(number(0)))) values.push_back(number(1) / number(2));
    }
    EXPECT_GT(values.size(), 100U);
    return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  }

  [[nodiscard]] nlohmann::json named_by(const std::string& result) const {
    return nlohmann::json::parse(contents(scratch / result / "summary.json"))["provenance"]["conditions"];
  }

  [[nodiscard]] Arguments under(const std::string& text) const {
    return {"--conditions", scratch.write("conditions.toml", text)};
  }

  const std::string moved =
      fmt::format("[[conditions]]\nfrom_ns = {}\nuntil_ns = {}\nsetup = 'moved.toml'\n", kMovesNs - 3, kMovesBackNs);
};

TEST_F(Conditions, HoldInTheirTimeAloneAndAResultNamesAndKeepsThoseThatItUsed) {
  record(3000, {kMovesNs, kMovesBackNs});
  run(job("reco", "plain"));
  EXPECT_GT(mean_chi2_ndf("plain", {kMovesNs, kMovesBackNs}), 1.5);
  const Arguments both = under("[[conditions]]\nname = 'later'\nfrom_ns = 1e12\nsetup = 'setup.toml'\n" + moved);
  run(job("reco", "reco") + both);
  for (const std::int64_t ns : {std::int64_t{0}, kMovesNs, kMovesBackNs})
    EXPECT_NEAR(mean_chi2_ndf("reco", {ns, ns + kMovesNs}), 1, 0.1) << ns;
  const nlohmann::json used{{{"name", "moved.toml"}, {"from_ns", kMovesNs}, {"until_ns", kMovesBackNs}}};
  EXPECT_EQ(named_by("reco"), used);

  run(job("farm", "farm") + kFullFarm + both + Arguments{"--stores", "2", "--slice-ns", "300000"});
  expect_same_tables("farm", "reco");
  EXPECT_EQ(named_by("farm"), used);
  std::filesystem::remove(scratch / "moved.toml");
  run(job("reco", "again") + Arguments{"--conditions", scratch / "farm/conditions_used.toml"});
  expect_same_tables("again", "reco");
  run(job("reco", "stored") + Arguments{"--conditions", FLES_SOURCE_DIR "/tests/services/farm/conditions-v1.toml"});
  expect_same_tables("stored", "reco");
}

TEST_F(Conditions, ThatNeedAWiderHaloGetIt) {
  record(3000, {});
  std::string text = contents(setup_file);
  text.replace(text.rfind("max_dt = 5"), 10, "max_dt = 5.2");
  const WindowGrid wider = window_grid(io::read_setup(scratch.write("moved.toml", text)));
  ASSERT_GT(wider.halo_ns, window_grid(io::read_setup(setup_file)).halo_ns);
  run(job("reco", "reco") + under(moved));
  run(job("farm", "farm") + under(moved) + Arguments{"--slice-ns", "20000"});
  expect_same_tables("farm", "reco");
}

TEST_F(Conditions, ARepairHasThoseOfItsSlicesAndAResumedRunNoOthers) {
  record(3000, {kMovesNs, kMovesBackNs});
  run(job("reco", "reco") + under(moved));
  const Arguments farm = job("farm", "farm") + Arguments{"--slice-ns", std::to_string(kMovesNs)};
  Process failing(farm + under(moved), "error=1");
  failing.wait();
  ASSERT_THAT(contents(scratch / "farm/ledger.csv"), HasSubstr("1,failed,1024000,"));
  EXPECT_THAT(error_of(farm + Arguments{"--resume"}), HasSubstr("other conditions"));
  std::filesystem::remove(scratch / "conditions.toml");
  run({"repair", scratch / "farm"});
  run({"export", scratch / "farm"});
  expect_same_tables("farm", "reco");
}

TEST_F(Conditions, ThatOverlapOrAreOfAnotherDetectorAreRefused) {
  record(10, {});
  const auto error = [&](const std::string& text) { return error_of(job("reco", "reco") + under(text)); };
  EXPECT_THAT(error(moved + "[[conditions]]\nfrom_ns = 2e6\nsetup = 'setup.toml'\n"),
              HasSubstr("conditions.toml:6: conditions[1].from_ns: the conditions moved.toml hold at that time too"));
  EXPECT_THAT(error("[[conditions]]\nfrom_ns = 9\nuntil_ns = 10\nsetup = 'setup.toml'\n"),
              HasSubstr("start of no window"));
  EXPECT_THAT(error("[[conditions]]\nsetup = '" + (kSample / "setup.toml").string() + "'\n"),
              HasSubstr("another field map"));
  const std::string text = contents(setup_file);
  static_cast<void>(scratch.write("moved.toml", text.substr(0, text.rfind("[[station]]"))));
  EXPECT_THAT(error(moved), HasSubstr("other stations"));
  EXPECT_THAT(error("format_version = 2\n"), HasSubstr("version"));
}

class Calibration : public Conditions, public testing::WithParamInterface<const char*> {};

TEST_P(Calibration, TakesEffectOnTheGridOutlivesItsSchedulerAndCanBeReplayed) {
  record(40'000, {0, kMaxTimeNs});
  Config config = example_config();
  config.input = {setup_file, {hits_file}};
  config.farm = {.slice_ns = 102'400, .service = true};
  config.calibration = {.mode = GetParam(), .sample_rows = 4000, .threads = 1};
  const auto ctl = [&](const Arguments& words) -> Process& {
    return start("ctl", config, words + Arguments{"--timeout", "120"});
  };
  Process* scheduler = &start("scheduler", config, {"--run", "5"});
  for (const char* role : {"source", "builder", "store"}) start(role, config);
  Process& slow_worker = start("worker", config, {}, "delay_ms=400");
  scheduler->wait_for_output("Starting run 5");
  EXPECT_THAT(error_of(ctl({"apply"})), HasSubstr("there is no proposal yet"));
  start("calibrator", config);
  scheduler->wait_for_output("A proposal has come");
  if (config.calibration.mode == "propose") {
    EXPECT_THAT(error_of(ctl({"apply", "--from-ns", "5"})), HasSubstr("the earliest time"));
    EXPECT_EQ(ctl({"apply", "--from-ns", "36000001"}).wait(), 0);
  }
  scheduler->wait_for_output("roposal holds from");
  for (Process* daemon : {&slow_worker, scheduler}) {
    daemon->signal(SIGKILL);
    daemon->wait();
  }
  scheduler = &start("scheduler", config, {"--run", "5"});
  start("worker", config);
  scheduler->wait_for_output("for the start of a run");
  run({"export", scratch / "farm/5"});

  const nlohmann::json used = named_by("farm/5").at(0);
  const std::int64_t from_ns = used.at("from_ns");
  EXPECT_EQ(used.at("name"), "calibration 1 of run 5");
  const WindowGrid grid = window_grid(io::read_setup(setup_file));
  EXPECT_EQ(from_ns, grid.start_from(config.calibration.mode == "propose" ? 36'000'001 : from_ns));
  EXPECT_GT(mean_chi2_ndf("farm/5", {0, from_ns}), 1.5);
  EXPECT_NEAR(mean_chi2_ndf("farm/5", {from_ns, kMaxTimeNs}), 1, 0.1);
  EXPECT_THAT(contents(scratch / "farm/5/calibration/report.html"), HasSubstr("<html"));
  run(job("reco", "reco") + Arguments{"--conditions", scratch / "farm/5/conditions_used.toml"});
  expect_same_tables("farm/5", "reco");
}

INSTANTIATE_TEST_SUITE_P(OnCommandOrBySetting, Calibration, testing::Values("propose", "apply"));

}  // namespace
}  // namespace fles::farm::test
