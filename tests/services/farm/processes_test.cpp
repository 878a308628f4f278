// Farms of real processes, driven as a user drives them.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>
#include <map>
#include <set>

#include "io/text/table_reader.hpp"
#include "services/transport/socket.hpp"
#include "tests/services/farm/fixture.hpp"

namespace fles::farm::test {
namespace {

using io::test::names_in;
using io::test::replaced;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Not;

TEST_F(FarmTest, EqualsRecoWithTheShortestSlicesAndWithOneLongOne) {
  hits_file = kSample / "hits.csv.zst";
  EXPECT_THAT(expect_farm_equals_reco({"--slice-ns", "1"}), Not(HasSubstr("\"slices_done\": 1,")));
  EXPECT_THAT(expect_farm_equals_reco({"--slice-ns", "1000000000"}), HasSubstr("\"slices_done\": 1,"));
  EXPECT_THAT(expect_farm_equals_reco({}), HasSubstr("\"tracking_seconds\""));
  EXPECT_GT(rows_in(scratch / "farm/tracks.csv"), 1000U);
  for (const char* table : {"events.csv", "candidates.csv", "selected_hits.csv"}) {
    EXPECT_GT(rows_in(scratch / "farm" / table), 5U) << table;
  }
  EXPECT_TRUE(std::filesystem::remove(scratch / "farm/store-0.fles"));
  for (const char* name : {"store-0.checkpoint", "store-0.manifest.json"})
    std::filesystem::remove(scratch / "farm" / name);
  EXPECT_EQ(names_in(scratch / "farm"), io::test::result_files({"earlier", "field_used.csv"}));
}

TEST_F(FarmTest, SendsAndStoresOnlyTheSelectedIfAsked) {
  hits_file = kSample / "hits.csv.zst";
  run(job("farm", "all"));
  run(job("reco", "reco") + Arguments{"--keep", "selected"});
  EXPECT_THAT(expect_farm_equals_reco({"--keep", "selected", "--slice-ns", "1"}), HasSubstr(R"("keep": "selected")"));
  EXPECT_LT(std::filesystem::file_size(scratch / "farm/store-0.fles"),
            std::filesystem::file_size(scratch / "all/store-0.fles"));
}

TEST_F(FarmTest, TheSchedulerTurnsAwayAWorkerWithAnotherMenuOrKeep) {
  Config config = example_config();
  Process& scheduler = start("scheduler", config);
  scheduler.wait_for_output("Listening");
  config.selection.keep = Keep::kSelected;
  EXPECT_THAT(error_of(start("worker", config)),
              HasSubstr(R"(worker 0 has keep = "selected", and the scheduler "all")"));
  config.selection = {scratch.write("menu.toml", replaced(contents(menu_file), "prescale = 2", "prescale = 3"))};
  EXPECT_THAT(error_of(start("worker", config)), HasSubstr("worker 0 has another menu than the scheduler"));
  config.selection = {scratch.write("menu.toml", "keep = 'selected'\n" + contents(menu_file)), Keep::kAll};
  start("worker", config);
  scheduler.wait_for_output("worker 0 has joined");
}

TEST_F(FarmTest, EqualsRecoWithTheCombinatorialKalmanFilter) {
  hits_file = kSample / "hits.csv.zst";
  const Arguments ckf{"--finder", "ckf", "--ckf-chi2-max", "12.3", "--ckf-branches-per-seed", "2"};
  run(job("reco", "reco") + ckf);
  const std::string summary = expect_farm_equals_reco(ckf + Arguments{"--slice-ns", "1"});
  EXPECT_THAT(summary, HasSubstr(R"("finder": "ckf")"));
  EXPECT_THAT(summary, HasSubstr("chi2_max = 12.3,"));
  EXPECT_GT(rows_in(scratch / "farm/tracks.csv"), 1000U);
}

TEST_F(FarmTest, TheSchedulerTurnsAwayAWorkerWithAnotherFinderOrLimit) {
  Config config = example_config();
  const Config with_ca = config;
  config.worker.settings.method = Finder::kCkf;
  start("scheduler", config).wait_for_output("Listening");
  EXPECT_THAT(error_of(start("worker", with_ca)),
              HasSubstr("worker 0 has another finder than the scheduler: ca against ckf"));
  config.worker.settings.ckf.max_holes = 7;
  EXPECT_THAT(error_of(start("worker", config)), HasSubstr("max_holes = 7"));
}

TEST_F(FarmTest, LosesNothingOnBordersAndPaysNothingForGaps) {
  io::write_hits(hits_file, collisions_at({window_ns / 2}));
  run(job("reco", "alone"));
  const std::size_t tracks = rows_in(scratch / "alone/tracks.csv");
  ASSERT_GT(tracks, 0U);

  const std::int64_t late = 1'000'000'000'000'000 / window_ns * window_ns;
  io::write_hits(hits_file, collisions_at({-late, -window_ns, 0, window_ns, 1000 * window_ns, late}));
  EXPECT_THAT(expect_farm_equals_reco({"--slice-ns", "1"}), HasSubstr("\"slices_done\": 10,"));
  EXPECT_EQ(rows_in(scratch / "farm/tracks.csv"), 6 * tracks);
  expect_farm_equals_reco({});
}

TEST_F(FarmTest, WritesTheSameForAnUnorderedFile) {
  const Hits hits = collisions_at({0, window_ns, 5 * window_ns});
  io::write_hits(hits_file, hits);
  run(job("reco", "reco"));
  io::write_hits(hits_file, io::test::shuffled(hits, 1));
  expect_farm_equals_reco({"--slice-ns", "1"});
  EXPECT_GT(rows_in(scratch / "farm/tracks.csv"), 0U);
}

TEST_F(FarmTest, TakesAnEmptyFileOneHitAndSourcesWithoutHits) {
  const Hits collision = collisions_at({window_ns / 2});
  Hits hits;
  io::write_hits(hits_file, hits);
  EXPECT_THAT(expect_farm_equals_reco({}), HasSubstr("\"slices_done\": 0,"));

  std::filesystem::remove_all(scratch / "reco");
  hits.push_back(collision[0]);
  io::write_hits(hits_file, hits);
  EXPECT_THAT(expect_farm_equals_reco({}), HasSubstr("\"slices_done\": 1,"));

  std::filesystem::remove_all(scratch / "reco");
  io::write_hits(hits_file, io::test::filtered(collision, [](const Hit& hit) { return hit.station != 7; }));
  run(job("reco", "reco"));
  run(job("farm", "farm") + Arguments{"--sources", "8"});
  expect_same_tables("farm", "reco");
  EXPECT_GT(rows_in(scratch / "farm/tracks.csv"), 0U);
}

TEST_F(FarmTest, TwoFarmsRunAtOnceButNotIntoOneFolder) {
  Process first(endless_farm());
  first.wait_for_output("Metrics");
  wait_until([&] { return std::filesystem::exists(scratch / "farm/store-0.fles"); });
  hits_file = kSample / "hits.csv.zst";
  run(job("farm", "second"));
  EXPECT_EQ(error_of(job("farm", "farm")), "fles: farm/store-0.fles: another farm is writing this file\n");
  EXPECT_THAT(http_get(first.metrics_url()), HasSubstr("fles_run_state{state=\"running\"} 1\n"));
}

TEST_F(FarmTest, BadInputGivesOneLine) {
  const auto error = [&](const Arguments& options) { return error_of(job("farm", "farm") + options); };
  EXPECT_THAT(error(kFullFarm), MatchesRegex("fles: hits.csv: [^\n]*No such file[^\n]*\n"));

  io::write_hits(hits_file, collisions_at({0, window_ns}));
  EXPECT_THAT(error({"--sources", "9"}), MatchesRegex("fles: [^\n]*setup.toml: its 8 stations cannot feed 9[^\n]*\n"));
  EXPECT_THAT(error({"--workers", "0"}), MatchesRegex("fles: --workers[^\n]*\n"));
  Arguments absent_gpu = job("farm", "farm") + kFullFarm + Arguments{"--gpus", "99"};
  std::ranges::replace(absent_gpu, std::string("simd"), std::string("cuda"));
  EXPECT_THAT(error_of(absent_gpu), MatchesRegex("fles: [^\n]*(CUDA|cuda|GPU)[^\n]*\n"));

  menu_file = scratch.write("menu.toml", "[[line]]\n");
  EXPECT_EQ(error(kFullFarm), "fles: menu.toml:1: line[0].name: it is missing\n");

  menu_file = io::test::kSampleMenu;
  setup_file = scratch.write("setup.toml", "[target]\nposition = [0, 0, 0]\nbeam_sigma = -1\n[[station]]\n");
  EXPECT_THAT(error(kFullFarm), MatchesRegex("fles: setup.toml:4: [^\n]*\n"));
}

TEST_F(FarmTest, ResultsNameTheEventsOfHitsWithoutTimes) {
  // Twenty copies of one collision, with the same clusters and with falling numbers.
  constexpr std::uint64_t kEvents = 20;
  constexpr std::uint64_t kIdsPerEvent = 10'000;
  const auto number_of = [](std::uint64_t event) { return UINT64_MAX - event * event * 1000; };
  const Hits collision = collisions_at({0});
  std::string text = "event,hit_id,station,x,y,z,dx,dy,dxy,front,back\n";
  for (std::uint64_t event = 0; event < kEvents; ++event) {
    for (std::size_t row = 0; row < collision.size(); ++row) {
      const Hit h = collision[row];
      text += fmt::format("{},{},{},{},{},{},{},{},{},{},{}\n", number_of(event), event * kIdsPerEvent + row, h.station,
                          h.x, h.y, h.z, h.dx, h.dy, h.dxy, h.front, h.back);
    }
  }
  scratch.write("hits.csv", text);
  expect_farm_equals_reco({"--slice-ns", "1"});

  std::map<std::uint64_t, int> tracks;
  for (io::TableReader table(scratch / "farm/tracks.csv", {"hit_ids", "input_event"}); table.next_row();) {
    const auto number = table.get<std::uint64_t>(1);
    std::istringstream ids{std::string(table.text(0))};
    for (std::uint64_t id = 0; ids >> id;) ASSERT_EQ(number_of(id / kIdsPerEvent), number);
    ++tracks[number];
  }
  ASSERT_EQ(tracks.size(), kEvents);
  for (const auto& [number, count] : tracks) EXPECT_EQ(count, tracks.begin()->second);
  std::set<std::uint64_t> with_vertex;
  for (io::TableReader table(scratch / "farm/events.csv", {"event_id", "input_event"}); table.next_row();) {
    with_vertex.insert(table.get<std::uint64_t>(1));
  }
  EXPECT_EQ(with_vertex.size(), kEvents);
}

TEST_F(FarmTest, AMalformedLastRowLeavesTheEarlierResultWhole) {
  hits_file = kSample / "hits.csv.zst";
  const Hits hits = io::read_hits(hits_file, setup);
  expect_farm_equals_reco({});
  io::write_hits(hits_file = scratch / "hits.csv", hits);
  std::ofstream(hits_file, std::ios::app) << "999999,0,oops,0,30,9000,0.002,0.02,0,3,1,2,cm,0\n";
  EXPECT_THAT(error_of(job("farm", "farm") + kFullFarm + Arguments{"--slice-ns", "1"}),
              MatchesRegex(fmt::format("fles: hits.csv:{}: [^\n]*oops[^\n]*\n", hits.size() + 2)));
  expect_same_tables("farm", "reco");
}

class StoppedFarmTest : public FarmTest, public testing::WithParamInterface<int> {};

TEST_P(StoppedFarmTest, LeavesNothingBehind) {
  Process farm(endless_farm());
  wait_until([&] { return std::filesystem::exists(scratch / "farm/tracks.csv.partial"); });
  const auto children = farm.children();
  ASSERT_EQ(children.size(), 12U);

  farm.signal(GetParam());
  // A terminal sends Ctrl-C to all of them.
  if (GetParam() == SIGINT) {
    for (const auto& [pid, name] : children) ::kill(pid, SIGINT);
  }
  EXPECT_EQ(farm.wait(), -GetParam());
  for (const auto& child : children) {
    if (GetParam() == SIGKILL) wait_until([&] { return !is_running(child.first); });
    EXPECT_FALSE(is_running(child.first)) << child.second;
  }
  EXPECT_THAT(names_in(scratch / "farm"), ElementsAre("store-0.fles"));
  EXPECT_THAT(error_of(Arguments{"export", scratch / "farm"}), MatchesRegex("fles: farm/store-0.fles: [^\n]*\n"));
}

INSTANTIATE_TEST_SUITE_P(Signals, StoppedFarmTest, testing::Values(SIGINT, SIGTERM, SIGKILL));

TEST_F(FarmTest, DaemonsStartedByHandWithTheSchedulerLast) {
  Config config = example_config();
  config.farm.stores = 2;
  config.monitor.linger_s = 1000;
  start_members(config);
  Process& monitor = start("monitor", config);
  EXPECT_THAT(http_get(monitor.metrics_url()), HasSubstr("fles_run_state{state=\"waiting\"} 1\n"));
  // The run must not end before the monitor has been heard, so one daemon is held back until then.
  daemons.pop_front();
  start("scheduler", config);
  wait_until([&] { return http_get(monitor.metrics_url()).find("role=\"store\"") != std::string::npos; });
  start("worker", config, {"--id", "7"});
  for (Process& daemon : daemons) EXPECT_TRUE(&daemon == &monitor || daemon.wait() == 0) << daemon.errors();

  run({"export", scratch / "farm"});
  hits_file = config.input.from.at(0);
  run(job("reco", "reco"));
  expect_same_tables("farm", "reco");

  monitor.wait_for_output("The run has ended");
  const std::string metrics = http_get(monitor.metrics_url());
  EXPECT_THAT(metrics, HasSubstr("fles_run_state{state=\"done\"} 1\n"));
  EXPECT_THAT(metrics, HasSubstr(fmt::format("\nfles_tracks_total {}\n", rows_in(scratch / "reco/tracks.csv"))));
  EXPECT_THAT(metrics, HasSubstr(fmt::format("\nfles_hits_total {}\n", io::read_hits(hits_file, setup).size())));
  const std::string events = contents(scratch / "reco/events.csv");
  const auto count = [&](const std::string& text) {
    return (events.size() - replaced(events, text, "").size()) / text.size();
  };
  EXPECT_THAT(metrics, HasSubstr(fmt::format("\nfles_events_total {}\n", rows_in(scratch / "reco/events.csv"))));
  EXPECT_THAT(metrics, HasSubstr(fmt::format("\nfles_events_selected_total {}\n", count(",busy") + count(",strange"))));
  EXPECT_THAT(metrics, HasSubstr(fmt::format("\nfles_line_accepted_total{{line=\"strange\"}} {}\n", count("strange"))));
  EXPECT_THAT(metrics, HasSubstr("fles_daemon_busy_seconds_total{role=\"worker\",id=\"7\"} "));
}

TEST_F(FarmTest, TheSchedulerTurnsAwayWhatDoesNotBelongAndRunsOn) {
  const Config config = example_config();
  Process& scheduler = start("scheduler", config);
  scheduler.wait_for_output("Listening");
  Socket stray = Socket::connect(config.scheduler.endpoint(), Socket::Intake::kControl);
  proto::Message of_another_run;
  of_another_run.set_run(1);
  of_another_run.mutable_stop()->set_failure("this must not end the run");
  stray.send(of_another_run);
  scheduler.wait_for_output("another run");

  start_all("builder", config.farm.builders, config);
  scheduler.wait_for_output("builder 1 has joined");
  EXPECT_THAT(error_of(start("builder", config, {"--id", "1"})), HasSubstr("builder 1 has joined already"));
  EXPECT_THAT(error_of(start("source", config, {"--id", "3"})), HasSubstr("source 3 is not part of"));
  EXPECT_THAT(error_of(start("scheduler", config)), HasSubstr("Address already in use"));
  Config other = config;
  std::filesystem::copy(setup_file.parent_path() / "field.csv.zst", scratch / "field.csv.zst");
  other.input.setup = scratch.write("setup.toml", replaced(contents(setup_file), "scale = 1.0", "scale = -1"));
  EXPECT_THAT(error_of(start("worker", other)), HasSubstr("worker 0 has another setup"));
  scratch.write("setup.toml", replaced(contents(setup_file), "z = 50.0", "z = 50.1"));
  EXPECT_THAT(error_of(start("source", other)), HasSubstr("source 0 has another setup"));
  scratch.write("setup.toml", "# The same values.\n" + replaced(contents(setup_file), "z = 50.0", "z = 5e1"));

  start_all("source", config.farm.sources, config);
  start_all("store", config.farm.stores, config);
  start_all("worker", config.farm.workers, other);
  EXPECT_EQ(scheduler.wait(), 0) << scheduler.errors();
}

TEST_F(FarmTest, TheDemoEndsWithASummary) {
  Process demo({"demo", "--events", "20", "--out", scratch / "demo"});
  ASSERT_EQ(demo.wait(), 0) << demo.errors();
  const std::size_t tracks = rows_in(scratch / "demo/tracks.csv");
  EXPECT_GT(tracks, 1000U);
  EXPECT_THAT(scratch.relative(demo.output()),
              MatchesRegex(fmt::format(".*/metrics\n.* slices, .*Slices: .*Tracks: +{}\nEvents: +{}\nCandidates: +{}\n"
                                       "Selected: .*Rate: .*Output: +demo\n",
                                       tracks, rows_in(scratch / "demo/events.csv"),
                                       rows_in(scratch / "demo/candidates.csv"))));
}

}  // namespace
}  // namespace fles::farm::test
