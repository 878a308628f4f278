#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sched.h>

#include <fstream>
#include <mutex>
#include <nlohmann/json.hpp>
#include <set>

#include "benchmarks/cores.hpp"
#include "benchmarks/report.hpp"
#include "benchmarks/stream.hpp"
#include "reco/backends/cuda/executor.hpp"
#include "reco/reconstructor.hpp"
#include "sim/gun.hpp"
#include "sim/telescope.hpp"
#include "tests/cli/process.hpp"

namespace fles::bench {
namespace {

using io::test::contents;
using io::test::Outcome;
using io::test::Words;
using Json = nlohmann::ordered_json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;

Words column(const Json& table, const std::string& key) {
  Words values;
  for (const Json& row : table.at("rows"))
    values.push_back(row.at(key).is_string() ? row[key].get<std::string>() : row[key].dump());
  return values;
}

Words keys(const Json& object) {
  Words names;
  for (const auto& item : object.items()) names.push_back(item.key());
  return names;
}

class BenchCommand : public testing::Test {
 protected:
  [[nodiscard]] Outcome bench(const Words& options) const {
    Words words{FLES_PROGRAM, "bench", "--json", scratch / "report.json"};
    words.insert(words.end(), options.begin(), options.end());
    return io::test::run_process(words, scratch);
  }
  [[nodiscard]] Json report() const { return Json::parse(contents(scratch / "report.json")); }

  io::test::Scratch scratch;
};

TEST_F(BenchCommand, ReportsEverySectionOfASimulation) {
  const Outcome outcome = bench({"--seconds", "0", "--threads", "1", "--batch-sizes", "1,10", "--rates", "0.1,20",
                                 "--cpu-collisions", "1", "--gpu-collisions", "64"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const Json all = report();
  EXPECT_EQ(all.at("format_version"), 1);
  EXPECT_EQ(all.at("collisions"), 32);
  const Json& tables = all.at("tables");
  ASSERT_THAT(keys(tables),
              ElementsAre("pipeline", "fit", "fit_batches", "cpu_stages", "threads", "chain_batches", "rate", "length",
                          "finders", "selection", "cpu_selection", "downstream", "rings", "gpu_stages", "gpu",
                          "gpu_ckf", "gpu_selection", "farm", "local_farm", "transport", "scheduler", "beam"));
  for (const Json& table : tables) {
    EXPECT_THAT(outcome.out, HasSubstr(table.at("title").get<std::string>()));
    EXPECT_FALSE(table.at("rows").empty() && table.at("notes").empty()) << "an empty table says why: " << table;
    EXPECT_THAT(table.dump(), testing::Not(testing::AnyOf(HasSubstr("null"), HasSubstr("DIFFERS"))));
  }
  EXPECT_THAT(column(tables["fit"], "rung"), IsSupersetOf({"scalar double", "simd double", "simd float", "threads"}));
  EXPECT_THAT(column(tables["fit_batches"], "batch_tracks"), ElementsAre("1", "10"));
  EXPECT_THAT(column(tables["cpu_stages"], "stage"), IsSupersetOf({"FitOwnTracks", "total"}));
  EXPECT_THAT(column(tables["rate"], "rate_mhz"), ElementsAre("0.1", "20.0"));
  EXPECT_THAT(column(tables["length"], "collisions"), ElementsAre("32", "320"));
  EXPECT_THAT(column(tables["pipeline"], "work"),
              IsSupersetOf({"fles reco", "fles farm", "UnpackWords", "FitOwnTracks", "total"}));
  EXPECT_THAT(column(tables["finders"], "finder"), ElementsAre("ca", "ckf"));
  EXPECT_THAT(column(tables["selection"], "stage"),
              testing::AllOf(IsSupersetOf({"host", "total"}), testing::SizeIs(testing::Gt(4))));
  EXPECT_THAT(column(tables["cpu_selection"], "work"), ElementsAre("tracking", "selection", "both"));
  EXPECT_GT(tables["rings"]["rows"].at(0).at("percent_of_peer"), 0);
  EXPECT_THAT(column(tables["downstream"], "stage"), IsSupersetOf({"FollowMuch", "FollowTrd", "MatchTof", "total"}));
  EXPECT_THAT(column(tables["local_farm"], "command"), IsSupersetOf({"reco", "farm"}));
  EXPECT_GT(tables["transport"]["rows"].at(1).at("gb_per_s"), 0);
  EXPECT_THAT(column(tables["scheduler"], "workers"), ElementsAre("10", "1000"));
  EXPECT_THAT(column(tables["beam"], "times_the_beam"), ElementsAre("1", "3"));
  const Json& cores = tables["farm"]["rows"].at(0);
  EXPECT_EQ(cores.at("units"), std::ceil(1e7 / tables["threads"]["rows"][0].at("collisions_per_s").get<double>()));
}

TEST_F(BenchCommand, GivesThePlanTheRatesOfTheDaemons) {
  const Outcome outcome = bench({"--sections", "daemons", "--cpu-collisions", "1"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(column(report()["tables"]["daemons"], "role"), ElementsAre("source", "builder", "worker", "store"));
  const Outcome plan = io::test::run_process(
      {FLES_PROGRAM, "plan", "--rate", "100", "--cpu-nodes", "1", "--costs", scratch / "report.json"}, scratch);
  EXPECT_THAT(plan.out, testing::ContainsRegex("A builder passes on [^(]+\\(from [^)]+report.json\\)")) << plan.err;
}

TEST_F(BenchCommand, TheGpuGivesTheTracksOfTheCores) {
  if (const GpuSearch search = find_gpus({}); search.gpus.empty()) GTEST_SKIP() << search.why_none;
  const Outcome outcome =
      bench({"--sections", "gpu,gpu_ckf,gpu_selection", "--seconds", "0", "--gpu-collisions", "64"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const Json tables = report().at("tables");
  EXPECT_THAT(column(tables["gpu"], "same_tracks"), ElementsAre("true", "true", "true"));
  EXPECT_THAT(column(tables["gpu_ckf"], "same_tracks"), ElementsAre("true", "true", "true"));
  EXPECT_THAT(column(tables["gpu_selection"], "work"), ElementsAre("tracking", "selection", "both"));
}

TEST_F(BenchCommand, MeasuresOnlyTheChosenSectionsOfAGivenFile) {
  const Outcome outcome =
      bench({io::test::kSample / "hits.csv.zst", "--setup", io::test::kSample / "setup.toml", "--collisions", "16",
             "--sections", "farm", "--seconds", "0", "--cpu-collisions", "1", "--gpu-collisions", "1"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(report().at("collisions"), 16);
  EXPECT_THAT(keys(report().at("tables")), ElementsAre("farm"));
}

TEST_F(BenchCommand, MeasuresTheChosenFinder) {
  const Outcome outcome =
      bench({"--finder", "ckf", "--sections", "cpu_stages", "--seconds", "0", "--cpu-collisions", "1"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(report().at("finder").get<std::string>(), testing::StartsWith("ckf"));
  EXPECT_THAT(column(report()["tables"]["cpu_stages"], "stage"), testing::Contains("BuildTracks"));
}

TEST_F(BenchCommand, SelectsWithTheChosenMenuOnAllThreads) {
  const std::filesystem::path menu = scratch / "menu.toml";
  std::ofstream(menu) << "[[line]]\nname = \"all\"\n";
  const Outcome outcome =
      bench({"--menu", menu, "--sections", "selection,cpu_selection", "--seconds", "0", "--cpu-collisions", "1"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const Json tables = report().at("tables");
  EXPECT_EQ(tables["selection"]["rows"].back().at("threads"), Cores().count());
  for (const Json& table : tables) {
    EXPECT_THAT(table.at("notes").back().get<std::string>(),
                testing::ContainsRegex(" 0 candidates, [1-9][0-9]+ events selected"));
  }
}

TEST_F(BenchCommand, NamesABadOptionAndWritesNothing) {
  const std::vector<std::pair<Words, std::string>> cases{
      {{"hits.csv", "--setup", "setup.toml"}, "--collisions"},
      {{"--sections", "fitt"}, "fitt"},
      {{"--menu", "absent.toml"}, "absent.toml"},
      {{"--batch-sizes", "1,0"}, "batch size: 0"},
      {{"--seconds", "nan"}, "seconds: nan"},
      {{"--threads", std::to_string(Cores().count() + 1)}, "threads"}};
  for (const auto& [options, cause] : cases) {
    const Outcome outcome = bench(options);
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.err, HasSubstr(cause));
    EXPECT_FALSE(std::filesystem::exists(scratch / "report.json"));
  }
}

TEST(BenchReport, KeepsNamesAsText) {
  const Report report{"cpu", 1, "a\"b\n\x1b[2J", 1, 1};
  EXPECT_EQ(Json::parse(to_json(report)).at("input"), report.input);
  EXPECT_THAT(heading_text(report), HasSubstr("a\"b??[2J"));
}

class BenchStreams : public testing::Test {
 protected:
  static constexpr int kCollisions = 20;

  static Hits record(const fles::Setup& detector) {
    sim::Gun gun(detector, 1);
    for (int i = 0; i < kCollisions; ++i) gun.collide(10, 1'700'000'000'000'000'000 + i * 1000);
    return gun.hits();
  }
  [[nodiscard]] double tracks_per_collision(const Stream& stream) const {
    return static_cast<double>(Reconstructor(setup).run(stream.hits).tracks.size()) / stream.collisions;
  }

  fles::Setup setup = sim::make_setup();
  Recording recording{setup, record(setup), kCollisions};
};

TEST_F(BenchStreams, CopiesKeepTheirTracksApart) {
  const Stream stream = recording.repeated(50);
  EXPECT_EQ(stream.collisions, 60);
  EXPECT_TRUE(is_time_ordered(stream.hits));
  EXPECT_EQ(std::set(stream.hits.id.begin(), stream.hits.id.end()).size(), 3 * recording.stream().hits.size());
  EXPECT_NEAR(tracks_per_collision(stream), 10, 0.5);
}

TEST_F(BenchStreams, HaveTheRateThatWasAskedFor) {
  EXPECT_EQ(recording.bursts(), kCollisions);
  for (const double rate : {1e5, 2e7}) {
    const Stream stream = recording.at_rate(200, rate);
    const double seconds = 1e-9 * static_cast<double>(stream.hits.time_ns.back() - stream.hits.time_ns.front());
    EXPECT_NEAR(stream.collisions / seconds / rate, 1, 0.05);
    EXPECT_NEAR(tracks_per_collision(stream), 10, 0.5);
  }
}

TEST_F(BenchStreams, ComeInBatchesOfTheSizeThatWasAskedFor) {
  for (const int size : {1, 6, 50}) {
    const std::vector<Stream> batches = recording.in_batches(size);
    EXPECT_EQ(batches.size(), std::max(kCollisions / size, 1));
    for (const Stream& batch : batches) EXPECT_NEAR(batch.collisions, size, 0.5);
  }
}

TEST(BenchCores, PinsEachThreadToACoreOfItsOwn) {
  const Cores cores;
  std::mutex mutex;
  std::set<int> used;
  const double rate = cores.pinned_rate(cores.count(), 0, [&] {
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof(allowed), &allowed);
    EXPECT_EQ(CPU_COUNT(&allowed), 1);
    const std::scoped_lock lock(mutex);
    used.insert(sched_getcpu());
    return [] { return 1.0; };
  });
  EXPECT_GT(rate, 0);
  EXPECT_EQ(used.size(), cores.count());
}

}  // namespace
}  // namespace fles::bench
