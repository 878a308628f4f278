// The stores' files of real farms: their sizes, their manifests, and repairs.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "io/text/table_reader.hpp"
#include "services/store/result_file.hpp"
#include "services/store/series.hpp"
#include "services/transport/observer.hpp"
#include "tests/io/flesnet/archives.hpp"
#include "tests/services/farm/fixture.hpp"

namespace fles::farm::test {
namespace {

namespace fs = std::filesystem;
using io::test::names_in;
using io::test::replaced;
using testing::HasSubstr;
using Timeslices = std::vector<io::flesnet::test::Record>;

class Storage : public FarmTest {
 protected:
  void write_collisions(std::int64_t count, std::int64_t windows_apart = 1) const {
    std::vector<std::int64_t> times;
    for (std::int64_t at = 0; at < count; ++at) times.push_back(window_ns / 2 + at * windows_apart * window_ns);
    io::write_hits(hits_file, collisions_at(times));
  }

  static std::string output_of(const Arguments& arguments) {
    Process process(arguments);
    EXPECT_EQ(process.wait(), 0) << process.errors();
    return process.output();
  }

  [[nodiscard]] Arguments repair(const Arguments& more = {}) const {
    return Arguments{"repair", folder} + more + Arguments{"--backend", "simd", "--threads", "1"};
  }

  [[nodiscard]] nlohmann::json summary(const std::string& out = "farm") const {
    return nlohmann::json::parse(contents(scratch / out / "summary.json"));
  }

  void expect_export_equals_reco(const std::vector<std::string>& more_tables = {}) const {
    run({"export", folder});
    for (const std::string& name :
         Arguments{"tracks.csv", "events.csv", "candidates.csv", "selected_hits.csv"} + more_tables)
      EXPECT_TRUE(contents(folder / name) == contents(scratch / "reco" / name)) << name;
    for (const char* key : {"live_time_ns", "dead_time_ns", "incomplete_time_ns", "hits", "lines"})
      EXPECT_EQ(summary()[key], summary("reco")[key]) << key;
    EXPECT_GT(summary()["tracks"], 0);
  }

  /// Rewrites the store's file as if the farm had dropped the slices that `is_lost` picks.
  void drop_slices(proto::Reason reason, const std::function<bool(std::uint64_t)>& is_lost) const {
    fs::rename(folder, scratch / "whole");
    ResultFileWriter file(folder / "store-0.fles");
    for (ResultFileReader whole(scratch / "whole/store-0.fles"); !whole.at_end();) {
      const proto::Record& record = whole.read();
      if (!record.has_result() || !is_lost(record.result().slice().number())) {
        file.append(record, whole.frames());
        continue;
      }
      proto::Record lost;
      *lost.mutable_lost()->mutable_slice() = record.result().slice();
      lost.mutable_lost()->set_outcome(proto::OUTCOME_DROPPED);
      lost.mutable_lost()->set_reason(reason);
      if (reason == proto::REASON_SOURCE_LOSS) lost.mutable_lost()->mutable_slice()->clear_hits();
      file.append(lost);
    }
    fs::remove_all(scratch / "whole");
  }

  [[nodiscard]] Timeslices simulate(const std::string& set, const std::string& seed) const {
    const std::string shipped = FLES_SOURCE_DIR "/config/setup.toml";
    run({"simulate", "--setup", shipped, "--out", scratch / set, "--events", "30", "--rate", "2e4", "--noise-hz", "2",
         "--format", "tsa", "--seed", seed});
    return io::flesnet::test::records_of(contents(scratch / set / "digis.tsa"));
  }

  [[nodiscard]] std::string archive(const std::string& name, const Timeslices& timeslices) const {
    return scratch.write(name, io::flesnet::test::Speller().tsa(timeslices));
  }

  void run_on(const std::string& command, const std::string& input, std::uint64_t slice_ns = 100'000) const {
    run({command, "--setup", scratch / "set/setup.toml", "--mapping", scratch / "set/mapping.toml", input, "--out",
         scratch / command, "--backend", "simd", "--slice-ns", std::to_string(slice_ns)});
  }

  fs::path folder = scratch / "farm";
};

TEST_F(Storage, AStoreReportsItsDiskAndGoesOnWithoutItsClosedFiles) {
  write_collisions(60);
  Config config = example_config();
  config.input = {setup_file, {hits_file}};
  config.farm = {.slice_ns = 1, .timeout_s = 100};
  config.store = {.file_mb = 1, .least_free_mb = 1'000'000'000};
  Process& scheduler = start("scheduler", config);
  for (const char* role : {"source", "builder"}) start(role, config, {"--id", "0"});
  Process& store = start("store", config, {"--id", "0"});
  Process& worker = start("worker", config, {"--id", "0"}, "freeze=50");
  wait_until([&] { return is_frozen(worker.pid()) && fs::exists(folder / "store-0_0001.fles"); });
  Observer observer(config);
  wait_until([&] {
    observer.update(kTick);
    return std::ranges::any_of(observer.status().daemons(), [](const proto::Status::Daemon& daemon) {
      return daemon.report().disk_is_low() && daemon.report().disk_free_bytes() > 0;
    });
  });
  store.signal(SIGKILL);
  store.wait();
  fs::rename(folder / "store-0.fles", scratch / "tape");
  start("store", config, {"--id", "0"}).wait_for_output("Going on after");
  worker.signal(SIGCONT);
  ASSERT_EQ(scheduler.wait(), 0) << scheduler.errors();

  EXPECT_THAT(error_of({"verify", folder}), HasSubstr("farm/store-0.fles: the file is missing"));
  fs::rename(scratch / "tape", folder / "store-0.fles");
  EXPECT_THAT(output_of({"verify", folder}), HasSubstr("good  " + (folder / "store-0_0001.fles").string()));
  EXPECT_THAT(output_of({"inspect", folder / "store-0_0001.fles"}), HasSubstr("number 1, closed"));
  run(job("reco", "reco"));
  expect_export_equals_reco();
  std::uint64_t live_ns = 0;
  const SeriesFiles present = series_in(folder).at({folder});
  for (const auto& [index, file] : present.files) {
    run({"export", file, "--out", scratch / "one", "--overwrite"});
    live_ns += summary("one")["live_time_ns"].get<std::uint64_t>();
  }
  EXPECT_EQ(live_ns, summary()["live_time_ns"]);
}

TEST_F(Storage, ARepairRedoesFailedSlicesOnceAndChangesNoFile) {
  write_collisions(8, 3);
  Process farm(job("farm", "farm") + Arguments{"--stores", "2", "--slice-ns", "1", "--threads", "1"},
               "crash=0,error=5");
  ASSERT_EQ(farm.wait(), 0) << farm.errors();
  ASSERT_EQ(summary()["slices_failed"], 2);
  const std::string stored = contents(folder / "store-0.fles") + contents(folder / "store-1.fles");
  run(job("reco", "reco"));

  const std::vector<std::string> names = names_in(folder);
  const std::string other_menu = scratch.write("menu.toml", io::default_menu_text());
  const std::string other_hits = scratch.write("other.csv", contents(hits_file) + "\n");
  EXPECT_EQ(error_of(repair({"--menu", other_menu})), "fles: farm: the run has another menu\n");
  EXPECT_THAT(error_of(repair({"--setup", FLES_SOURCE_DIR "/config/setup.toml"})), HasSubstr("has another setup"));
  EXPECT_THAT(error_of(repair({other_hits})), HasSubstr("the run has another input: hits.csv"));
  fs::rename(hits_file, scratch / "moved.csv");
  EXPECT_THAT(error_of(repair()), HasSubstr("hits.csv: cannot open"));
  EXPECT_EQ(names_in(folder), names);

  EXPECT_THAT(output_of(repair({scratch / "moved.csv"})), HasSubstr("Repaired:   2 slices"));
  expect_export_equals_reco();
  EXPECT_EQ(summary()["slices_repaired"], 2);
  EXPECT_EQ(summary()["slices_done"], 8);
  EXPECT_THAT(contents(folder / "ledger.csv"),
              testing::ContainsRegex("\n5,done,[^\n]*repaired; it was failed .worker_error"));
  EXPECT_TRUE(contents(folder / "store-0.fles") + contents(folder / "store-1.fles") == stored);
  const std::vector<std::string> repaired = names_in(folder);
  EXPECT_THAT(output_of(repair({scratch / "moved.csv"})), HasSubstr("Repaired:   0 slices"));
  EXPECT_EQ(names_in(folder), repaired);
  EXPECT_THAT(output_of({"verify", folder}), HasSubstr("repair-1.fles"));
}

TEST_F(Storage, ARepairAddsASourceThatWasMissing) {
  write_collisions(8);
  Config config = example_config();
  config.input = {setup_file, {hits_file}};
  config.farm = {.sources = 2, .slice_ns = 1, .timeout_s = 20};
  config.source = {.pace = static_cast<double>(window_ns) * 10e-9, .timeout_s = 0.1};
  Process& scheduler = start("scheduler", config);
  const Process& late = start("source", config, {"--id", "1"});
  scheduler.wait_for_output("source 1 has joined");
  late.signal(SIGSTOP);
  for (const char* role : {"source", "builder", "store", "worker"}) start(role, config, {"--id", "0"});
  ASSERT_EQ(scheduler.wait(), 0) << scheduler.errors();

  EXPECT_THAT(output_of(repair()), HasSubstr("Repaired:   8 slices"));
  run(job("reco", "reco"));
  expect_export_equals_reco();
  EXPECT_THAT(contents(folder / "ledger.csv"), HasSubstr("repaired; it was incomplete (source_missing)"));
}

TEST_F(Storage, ARepairThatIsKilledCanBeRepeated) {
  write_collisions(200, 2);
  run(job("farm", "farm") + Arguments{"--slice-ns", std::to_string(150 * window_ns)});
  run(job("reco", "reco"));
  drop_slices(proto::REASON_OVERLOAD, [](std::uint64_t slice) { return slice != 0; });
  run(repair());
  expect_export_equals_reco();
  // Some slice has several pieces.
  ASSERT_GT(summary()["slices"], summary()["slices_done"]);
  const std::string whole = contents(folder / "repair-0.fles");
  std::size_t last_piece = 0;
  for (ResultFileReader file(folder / "repair-0.fles"); !file.at_end();) {
    if (file.read().result().repair().is_continued()) last_piece = file.position();
  }
  for (const std::size_t cut : {std::size_t{3}, last_piece + 100}) {
    SCOPED_TRACE(cut);
    for (const std::string& name : names_in(folder)) {
      if (name.starts_with("repair-")) fs::remove(folder / name);
    }
    scratch.write("farm/repair-0.fles", whole.substr(0, cut));
    run({"export", folder});
    EXPECT_GT(summary()["slices_dropped"], 0);
    run(repair());
    expect_export_equals_reco();
    EXPECT_THAT(output_of({"verify", folder}), HasSubstr("good  " + (folder / "repair-0.fles").string()));
  }
}

TEST_F(Storage, ARepairFillsWhatTheRunLackedAsFarAsTheArchivesGo) {
  const Timeslices all = simulate("set", "1");
  ASSERT_GE(all.size(), 7U);
  Timeslices seen = all;
  seen[1].blocks.pop_back();
  seen.erase(seen.begin() + 4);
  run_on("farm", archive("seen.tsa", seen));
  run_on("reco", archive("all.tsa", all));
  const std::uint64_t last = summary()["slices_done"].get<std::uint64_t>() - 1;
  drop_slices(proto::REASON_SOURCE_LOSS, [&](std::uint64_t slice) { return slice == 1 || slice + 2 == last; });

  EXPECT_THAT(error_of(repair({archive("other.tsa", simulate("other", "2"))})),
              HasSubstr("the raw data are not the run's: they have"));
  Timeslices one_link_less = all;
  for (auto& timeslice : one_link_less) timeslice.blocks.erase(timeslice.blocks.begin());
  EXPECT_THAT(output_of(repair({archive("less.tsa", one_link_less)})), HasSubstr("Repaired:   0 slices"));
  EXPECT_THAT(output_of(repair({archive("start.tsa", {all.begin(), all.begin() + 3})})),
              testing::ContainsRegex("Left: +[1-9] slices that the raw data do not cover"));
  run({"export", folder});
  EXPECT_EQ(summary()["incomplete_time_ns"], 0);
  EXPECT_EQ(summary()["slices_dropped"], 1);
  EXPECT_THAT(output_of(repair()), HasSubstr("slices of which the raw data lack the same"));

  run(repair({scratch / "all.tsa"}));
  expect_export_equals_reco({"hits.csv"});
  EXPECT_THAT(contents(folder / "ledger.csv"), HasSubstr("repaired; it was lost (timeslices_missing)"));
  EXPECT_THAT(output_of(repair({scratch / "all.tsa"})), HasSubstr("To redo:    0 slices"));
}

TEST_F(Storage, ARepairAlsoRedoesTheSlicesWhoseHaloLackedData) {
  const Timeslices all = simulate("set", "1");
  Timeslices seen = all;
  seen.erase(seen.begin() + 3);
  run_on("farm", archive("seen.tsa", seen), all[3].duration_ns);
  run_on("reco", archive("all.tsa", all));
  // The halo of the lost time is not in this archive.
  EXPECT_THAT(output_of(repair({archive("one.tsa", {all[3]})})), HasSubstr("do not cover"));
  run(repair({scratch / "all.tsa"}));
  expect_export_equals_reco({"hits.csv"});
  EXPECT_THAT(contents(folder / "ledger.csv"), HasSubstr("repaired; it was done beside a loss"));
}

}  // namespace
}  // namespace fles::farm::test
