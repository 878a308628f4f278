// Farms in which each source has an input of its own.

#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "io/flesnet/links.hpp"
#include "io/flesnet/mapping.hpp"
#include "services/source/cells.hpp"
#include "services/transport/observer.hpp"
#include "tests/services/farm/fixture.hpp"

namespace fles::farm::test {
namespace {

using testing::HasSubstr;

class OwnInputs : public FarmTest {
 protected:
  /// Into `folder`, with ten timeslices.
  [[nodiscard]] Arguments simulation(const std::string& folder) const {
    const std::string design = FLES_SOURCE_DIR "/config/setup.toml";
    return {"simulate",   "--setup", design,     "--events", "20",    "--rate",        "1e4",
            "--noise-hz", "1",       "--format", "tsa",      "--out", scratch / folder};
  }

  void simulate(const std::string& folder, const Arguments& options = {}) const { run(simulation(folder) + options); }

  void reconstruct_whole() const {
    simulate("whole");
    run({"reco", scratch / "whole", "--out", scratch / "reco", "--menu", menu_file, "--backend", "simd"});
  }

  [[nodiscard]] Config config_for(int sources) const {
    Config config = example_config();
    config.input = {.setup = scratch / "set/setup.toml"};
    for (int source = 0; source < sources; ++source)
      config.input.sources.push_back({{scratch / fmt::format("set/digis-{}.tsa", source)}});
    config.farm = {.sources = static_cast<std::uint32_t>(sources), .builders = 2, .stores = 2};
    return config;
  }

  nlohmann::json run_farm(const Config& config) {
    Process& scheduler = start("scheduler", config);
    start_members(config);
    EXPECT_EQ(scheduler.wait(), 0) << scheduler.errors();
    run({"export", scratch / "farm"});
    return summary_of("farm");
  }

  [[nodiscard]] nlohmann::json summary_of(const std::string& result) const {
    return nlohmann::json::parse(contents(scratch / result / "summary.json"));
  }

  void expect_tables_of_reco() const {
    EXPECT_GT(rows_in(scratch / "reco/tracks.csv"), 100U);
    for (const char* table : {"tracks.csv", "hits.csv", "candidates.csv"})
      EXPECT_TRUE(contents(scratch / "farm" / table) == contents(scratch / "reco" / table)) << table;
  }

  /// Two build nodes that publish in shared memory, and a farm without a worker.
  Config start_in_place() {
    reconstruct_whole();
    Config config = config_for(2);
    config.input.mapping = scratch / "whole/mapping.toml";
    config.input.setup = scratch / "whole/setup.toml";
    config.input.build_nodes = config.source.in_place = true;
    config.source.timeout_s = 1000;
    for (int node = 0; node < 2; ++node) config.input.sources[node].from = {fmt::format("shm://{}-{}", buffer, node)};
    start("scheduler", config);
    start_all("store", config.farm.stores, config);
    start_all("builder", config.farm.builders, config);
    start_all("source", config.farm.sources, config);
    return config;
  }

  Process& publish() {
    return daemons.emplace_back(simulation("set") + Arguments{"--build-nodes", "2", "--publish", "shm://" + buffer});
  }

  /// The last timeslice waits for its halo until then.
  void drain(const Config& config, Process& publisher, std::uint64_t after_slices) {
    Observer observer(config);
    wait_until([&] {
      observer.update(kTick);
      return observer.status().slices_done() >= after_slices;
    });
    EXPECT_EQ(start("ctl", config, {"drain"}).wait(), 0);
    EXPECT_EQ(daemons.front().wait(), 0);
    publisher.signal(SIGINT);
    publisher.wait();
    run({"export", scratch / "farm"});
  }

  [[nodiscard]] bool maps_buffer(const Process& process) const {
    return contents(fmt::format("/proc/{}/maps", process.pid())).find("/dev/shm/" + buffer) != std::string::npos;
  }

  const std::string buffer = fmt::format("fles-test-{}", ::getpid());

  [[nodiscard]] std::string error_in(const std::string& sources) const {
    return error_of(
        {"config", scratch.write("bad.toml", "[output]\nfolder = 'o'\n[input]\nsetup = 's.toml'\n" + sources)});
  }
};

TEST_F(OwnInputs, LinkGroupsGiveTheResultOfTheWhole) {
  reconstruct_whole();
  simulate("set", {"--link-groups", "9"});
  const nlohmann::json summary = run_farm(config_for(9));
  expect_same_tables("farm", "reco");
  EXPECT_EQ(summary["live_time_ns"], summary_of("reco")["live_time_ns"]);
  // Each timeslice is a slice, and the windows ahead of the first may make one more.
  EXPECT_THAT(summary["slices"].get<int>() - summary["live_time_ns"].get<int>() / 204'800, testing::AnyOf(0, 1));
}

TEST_F(OwnInputs, BuildNodesGiveTheResultOfTheWhole) {
  reconstruct_whole();
  simulate("set", {"--build-nodes", "4"});
  Config config = config_for(4);
  config.input.build_nodes = true;
  const nlohmann::json summary = run_farm(config);
  expect_tables_of_reco();
  EXPECT_EQ(summary["losses"], summary_of("reco")["losses"]);
  EXPECT_GT(summary["live_fraction"], 0.99);
  EXPECT_THAT(contents(scratch / "farm/ledger.csv"), testing::Not(HasSubstr("timeslices_missing")));
}

TEST_F(OwnInputs, WorkersReadTheBuffersOfBuildNodesInPlace) {
  const Config config = start_in_place();
  Process& worker = start("worker", config, {}, "freeze=1");
  Process& publisher = publish();
  wait_until([&] { return is_frozen(worker.pid()); });
  EXPECT_TRUE(maps_buffer(worker));
  worker.signal(SIGCONT);
  drain(config, publisher, 9);
  const std::string tracks = contents(scratch / "farm/tracks.csv");
  EXPECT_GT(rows_in(scratch / "farm/tracks.csv"), rows_in(scratch / "reco/tracks.csv") / 2);
  EXPECT_TRUE(contents(scratch / "reco/tracks.csv").starts_with(tracks));
}

TEST_F(OwnInputs, WhatADeadSourceHadBorrowedIsNotCalledLive) {
  const Config config = start_in_place();
  Process& first_source = *std::prev(daemons.end(), 2);
  // Slice 0 is the window ahead of the first timeslice.
  Process& worker = start("worker", config, {}, "freeze=1");
  Process& publisher = publish();
  wait_until([&] { return is_frozen(worker.pid()); });
  first_source.signal(SIGKILL);
  first_source.wait();
  worker.signal(SIGCONT);
  start("source", config, {"--id", "0"});
  drain(config, publisher, 2);
  const std::string ledger = contents(scratch / "farm/ledger.csv");
  EXPECT_THAT(ledger, testing::ContainsRegex("\n1,incomplete,0,204800,0,0,source_missing"));
  EXPECT_THAT(ledger, testing::Not(HasSubstr("\n1,done,")));
}

TEST_F(OwnInputs, ListedLinksMayComeInAnyOrderAndUnlistedOnesAreNotPassedOver) {
  reconstruct_whole();
  simulate("set", {"--link-groups", "2"});
  Config config = config_for(2);
  std::swap(config.input.sources[0], config.input.sources[1]);
  Process& scheduler = start("scheduler", config);
  start_members(config);
  EXPECT_THAT(error_of(scheduler), HasSubstr("give each [[input.source]] its links"));
  daemons.clear();

  const Mapping mapping = io::flesnet::read_mapping(scratch / "set/mapping.toml");
  const std::vector<std::uint32_t> group_of = io::flesnet::sources_of_links(mapping, 2);
  for (const auto& [link, asics] : mapping.equipment) config.input.sources[1 - group_of[link]].links.push_back(link);
  run_farm(config);
  expect_tables_of_reco();
  config.input.sources[0].links.pop_back();
  EXPECT_THAT(error_of(start("source", config)), HasSubstr("no source has the link 0x"));
}

TEST_F(OwnInputs, BuildNodesInTheWrongOrderAreNamed) {
  simulate("set", {"--build-nodes", "2"});
  Config config = config_for(2);
  config.input.build_nodes = true;
  config.input.sources[1] = config.input.sources[0];
  Process& scheduler = start("scheduler", config);
  start_members(config);
  EXPECT_THAT(error_of(scheduler), HasSubstr("build node 1 of 2 has got timeslice 0, which is that of node 0"));
}

TEST_F(OwnInputs, TablesThatContradictEachOtherAreRefusedWithTheirLine) {
  const std::string first = "[[input.source]]\nfrom = 'a.tsa'\nlinks = [0x10]\n";
  EXPECT_THAT(error_in(first + first), HasSubstr("source 0 has the link 0x0010 already"));
  EXPECT_THAT(error_in(first + "[[input.source]]\nfrom = 'b.tsa'\n"), HasSubstr("either every source lists its links"));
  EXPECT_THAT(error_in("from = 'c.tsa'\n" + first), HasSubstr("an input of its own already"));
  EXPECT_THAT(error_in("build_nodes = true\n" + first), HasSubstr("a build node has all links"));
  EXPECT_THAT(error_in(first + "[farm]\nsources = 2\n"), HasSubstr("there are 1 tables"));
}

TEST(Cells, ATimesliceHasABoundedNumberOfThemHoweverManyWindowsItHas) {
  for (const std::int64_t length_ns : {1'000, 1'000'003, 128'000'000}) {
    Cells cells({1024, 100}, std::nullopt);
    const TimeRange core{5 * length_ns, 6 * length_ns};
    cells.add_timeslice(core);
    int count = 0;
    std::int64_t ns = cells.grid().start_from(core.begin_ns);
    for (; ns < core.end_ns; ns = cells.end_of(ns), ++count) {
      ASSERT_EQ(cells.end_of(ns) % 1024, 0);
      ASSERT_EQ(cells.end_of(cells.end_of(ns) - 1), cells.end_of(ns));
    }
    EXPECT_EQ(ns, cells.grid().start_from(core.end_ns));
    EXPECT_LE(count, 128);
  }
}

}  // namespace
}  // namespace fles::farm::test
