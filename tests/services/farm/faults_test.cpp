// Farms of real processes that meet faults. An injected fault freezes the worker in mid-run, with slices open at every
// stage, so that each fault strikes at the same place however slow the machine is.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <csignal>
#include <set>
#include <zmq.hpp>

#include "io/files/output_file.hpp"
#include "io/text/table_reader.hpp"
#include "proto/header.hpp"
#include "services/runtime/run_failed.hpp"
#include "services/transport/caller.hpp"
#include "services/transport/socket.hpp"
#include "tests/io/flesnet/archives.hpp"
#include "tests/services/farm/fixture.hpp"

namespace fles::farm::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::MatchesRegex;
using Command = proto::Control;

constexpr std::uint64_t kSlices = 16;
const std::string kFreeze = "freeze=5";

struct Row {
  std::string outcome;
  std::string reason;
  std::string missing_sources;
  std::string worker;
};

/// A stranger's link to a daemon.
zmq::socket_t link_to(const Process& daemon, zmq::context_t& context) {
  const std::string log = daemon.output();
  const std::size_t address = log.find("tcp://", log.find("Listening on"));
  zmq::socket_t socket(context, zmq::socket_type::dealer);
  socket.set(zmq::sockopt::linger, 0);
  socket.connect(log.substr(address, log.find_first_of(" \n", address) - address));
  return socket;
}

class Faults : public FarmTest {
 protected:
  Faults() {
    write_collisions(kSlices);
    config.input = {setup_file, {hits_file}};
    config.farm = {.sources = 2, .stores = 2, .slice_ns = 1, .timeout_s = 100};
  }

  /// One in each window.
  void write_collisions(std::size_t count) const {
    std::vector<std::int64_t> times(count);
    for (std::size_t window = 0; window < count; ++window) times[window] = window_ns / 2 + window * window_ns;
    io::write_hits(hits_file, collisions_at(times));
  }

  Process& start_one(const std::string& role, int id = 0, const std::string& faults = {}) {
    return start(role, config, {"--id", std::to_string(id)}, faults);
  }

  /// All but the worker.
  void start_farm() {
    scheduler = &start("scheduler", config);
    for (const int id : {0, 1}) {
      source = &start_one("source", id);
      store = &start_one("store", id);
    }
    builder = &start_one("builder");
  }

  Process& start_and_freeze() {
    start_farm();
    Process& worker = start_one("worker", 0, kFreeze);
    wait_until([&] { return is_frozen(worker.pid()); });
    return worker;
  }

  [[nodiscard]] Arguments local_farm(const std::string& sources = "2") const {
    return job("farm", "farm") + Arguments{"--sources", sources, "--stores", "2", "--slice-ns", "1", "--threads", "1"};
  }

  static pid_t frozen_worker(const Process& farm) {
    const pid_t worker = farm.child("worker");
    wait_until([&] { return is_frozen(worker); });
    return worker;
  }

  void command(Command::Command what) const {
    Caller caller(config);
    proto::Message message;
    message.mutable_control()->set_command(what);
    std::optional<proto::Message> reply;
    wait_until([&] { return (reply = caller.ask(message)).has_value(); });
    EXPECT_TRUE(reply.value().answer().obeyed()) << reply.value().answer().text();
  }

  void finish_and_export() const {
    ASSERT_EQ(scheduler->wait(), 0) << scheduler->errors();
    run({"export", scratch / "farm"});
  }

  /// Checks that it has no hole.
  [[nodiscard]] std::vector<Row> ledger(std::optional<std::int64_t> first_ns = 0) const {
    std::vector<Row> rows;
    std::optional<std::int64_t> end_ns = first_ns;
    for (io::TableReader table(scratch / "farm/ledger.csv",
                               {"outcome", "reason", "missing_sources", "begin_ns", "end_ns", "worker"});
         table.next_row();) {
      rows.push_back({std::string(table.text(0)), std::string(table.text(1)), std::string(table.text(2)),
                      std::string(table.text(5))});
      EXPECT_EQ(table.get<std::int64_t>(3), end_ns.value_or(table.get<std::int64_t>(3)));
      end_ns = table.get<std::int64_t>(4);
    }
    return rows;
  }

  [[nodiscard]] std::uint64_t figure(const std::string& key) const {
    const std::string summary = contents(scratch / "farm/summary.json");
    return std::stoull(summary.substr(summary.find('"' + key + "\":") + key.size() + 3));
  }

  void expect_undisturbed() const {
    run(job("reco", "reco") + Arguments{"--threads", "1"});
    expect_same_tables("farm", "reco");
    EXPECT_GT(rows_in(scratch / "farm/tracks.csv"), kSlices);
    EXPECT_EQ(figure("slices_done"), ledger().size());
  }

  Config config = example_config();
  Process* scheduler = nullptr;
  Process* source = nullptr;
  Process* builder = nullptr;
  Process* store = nullptr;
};

TEST_F(Faults, AKilledWorkersSlicesGoToOneThatJoinsWithoutAnId) {
  start_and_freeze().signal(SIGKILL);
  scheduler->wait_for_output("worker 0 has gone");
  start("worker", config).wait_for_output("as worker 1");
  finish_and_export();
  expect_undisturbed();
  EXPECT_GE(figure("slices_retried"), 1U);
}

TEST_F(Faults, AWorkerThatWasGivenUpJoinsAgain) {
  config.farm.timeout_s = 3;
  config.source.timeout_s = 100;
  Process& worker = start_and_freeze();
  scheduler->wait_for_output("worker 0 has been silent for 3 s");
  worker.signal(SIGCONT);
  finish_and_export();
  expect_undisturbed();
  EXPECT_THAT(worker.output(), HasSubstr("joining again"));
}

TEST_F(Faults, TheRunEndsWithoutWaitingForAFrozenWorker) {
  config.farm.timeout_s = 100'000;
  Process& frozen = start_and_freeze();
  start_one("worker", 1);
  finish_and_export();
  expect_undisturbed();
  frozen.signal(SIGCONT);
  EXPECT_EQ(frozen.wait(), 0) << frozen.errors();
}

TEST_F(Faults, AFastAndASlowWorkerBothTakeTheirShare) {
  write_collisions(80);
  config.farm.workers = 2;
  start_farm();
  start_one("worker", 0, "delay_ms=300");
  start_one("worker", 1, "delay_ms=30");
  finish_and_export();
  expect_undisturbed();
  const std::vector<Row> rows = ledger();
  EXPECT_GT(std::ranges::count(rows, "0", &Row::worker), 1);
  EXPECT_GT(std::ranges::count(rows, "1", &Row::worker), std::ranges::count(rows, "0", &Row::worker));
}

TEST_F(Faults, AWorkerDrainsAndAnotherEndsWithAGpuError) {
  Process& draining = start_and_freeze();
  command(Command::COMMAND_PAUSE);
  draining.signal(SIGTERM);
  draining.signal(SIGCONT);
  EXPECT_EQ(draining.wait(), 0) << draining.errors();
  command(Command::COMMAND_RESUME);
  Process& broken = start_one("worker", 1, "gpu_error=15");
  EXPECT_EQ(broken.wait(), 1);
  EXPECT_THAT(broken.errors(), HasSubstr("an injected failure of the GPU"));
  start_one("worker", 2);
  finish_and_export();
  expect_undisturbed();
}

TEST_F(Faults, AWorkerThatHangsInASliceEndsItself) {
  config.worker.slice_timeout_s = 1;
  start_farm();
  EXPECT_EQ(error_of(start_one("worker", 0, "hang=0")), "fles: slice 0 has taken more than 1 s\n");
}

/// The parameter is the number of sources.
class PoisonSlices : public Faults, public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(Faults, PoisonSlices, testing::Values("1", "2"));

TEST_P(PoisonSlices, AreSetAsideForReplay) {
  Process farm(local_farm(GetParam()), "crash=5,error=12");
  ASSERT_EQ(farm.wait(), 0) << farm.errors();
  const std::vector<Row> rows = ledger();
  ASSERT_EQ(rows.size(), kSlices);
  EXPECT_EQ(rows[5].reason, "worker_died");
  EXPECT_EQ(rows[12].reason, "worker_error");
  EXPECT_EQ(figure("slices_failed"), 2U);
  EXPECT_THAT(farm.errors(), MatchesRegex("([^\n]*\n)*(fles: restarting worker 0[^\n]*\n([^\n]*\n)*){3}"));

  std::size_t tracks = rows_in(scratch / "farm/tracks.csv");
  for (const std::string& name : io::test::names_in(scratch / "farm/set_aside")) {
    run({"reco", "--setup", setup_file, scratch / "farm/set_aside" / name, "--out", scratch / "replay", "--threads",
         "1"});
    tracks += rows_in(scratch / "replay/tracks.csv");
  }
  run(job("reco", "reco"));
  EXPECT_EQ(tracks, rows_in(scratch / "reco/tracks.csv"));
}

/// The blocks of shared memory that a process has mapped.
std::set<std::string> shared_blocks_of(pid_t pid) {
  std::set<std::string> blocks;
  std::istringstream maps(contents("/proc/" + std::to_string(pid) + "/maps"));
  for (std::string word; maps >> word;) {
    if (word.starts_with("/memfd:fles-")) blocks.insert(word);
  }
  return blocks;
}

// So all faults here strike while slices are in shared memory. Such a block has no name, and ends with its last user.
TEST_F(Faults, AWorkerReadsItsSlicesInTheSourcesMemoryAndNothingOutlastsAKill) {
  const std::vector<std::string> named_before = io::test::names_in("/dev/shm");
  Process& worker = start_and_freeze();
  const std::set<std::string> of_source = shared_blocks_of(source->pid());
  EXPECT_THAT(shared_blocks_of(worker.pid()), testing::Contains(testing::AnyOfArray(of_source)));
  for (Process& daemon : daemons) daemon.signal(SIGKILL);
  for (Process& daemon : daemons) EXPECT_EQ(daemon.wait(), -SIGKILL);
  EXPECT_THAT(io::test::names_in("/dev/shm"),
              testing::Each(testing::AnyOf(testing::Not(HasSubstr("fles")), testing::AnyOfArray(named_before))));
}

TEST_F(Faults, TcpGivesTheSameResult) {
  config.farm.shared_memory = false;
  Process& worker = start_and_freeze();
  EXPECT_THAT(shared_blocks_of(worker.pid()), testing::IsEmpty());
  worker.signal(SIGCONT);
  finish_and_export();
  expect_undisturbed();
}

class Restarts : public Faults, public testing::WithParamInterface<Arguments> {};

TEST_P(Restarts, LeaveTheResultUnchanged) {
  Process farm(local_farm(), kFreeze);
  const pid_t worker = frozen_worker(farm);
  wait_until([&] { return fs::exists(scratch / "farm/tracks.csv.partial"); });
  for (const auto& [pid, name] : farm.children()) {
    if (std::ranges::count(GetParam(), name) > 0) ::kill(pid, SIGKILL);
  }
  ::kill(worker, SIGCONT);
  ASSERT_EQ(farm.wait(), 0) << farm.errors();
  EXPECT_THAT(farm.errors(), HasSubstr("fles: restarting "));
  expect_undisturbed();
  EXPECT_THAT(io::test::names_in(scratch / "farm"), testing::Each(testing::Not(testing::EndsWith(".partial"))));
}

INSTANTIATE_TEST_SUITE_P(Faults, Restarts,
                         testing::Values(Arguments{"scheduler"}, Arguments{"builder", "monitor"}, Arguments{"store"},
                                         Arguments{"source"}, Arguments{"worker"}, Arguments{"export"},
                                         Arguments{"scheduler", "source", "builder", "store"}));

TEST_F(Faults, TheExportStartsAfreshIfAStoreHasDied) {
  Process farm(local_farm(), kFreeze);
  const pid_t worker = frozen_worker(farm);
  wait_until([&] { return fs::exists(scratch / "farm/tracks.csv.partial"); });
  const pid_t follower = farm.child("export");
  ::kill(farm.child("store"), SIGKILL);
  wait_until([&] { return !is_running(follower); });
  EXPECT_THAT(io::test::names_in(scratch / "farm"), testing::ElementsAre("store-0.fles", "store-1.fles"));
  ::kill(worker, SIGCONT);
  ASSERT_EQ(farm.wait(), 0) << farm.errors();
  expect_undisturbed();
}

TEST_F(Faults, AnExportThatIsKilledAfterTheRunIsRestarted) {
  Process farm(local_farm(), kFreeze);
  const pid_t worker = frozen_worker(farm);
  const pid_t follower = farm.child("export");
  ::kill(follower, SIGSTOP);
  ::kill(worker, SIGCONT);
  // Only the monitor may be left beside it.
  wait_until([&] { return farm.children().size() <= 2; });
  ::kill(follower, SIGKILL);
  ASSERT_EQ(farm.wait(), 0) << farm.errors();
  EXPECT_THAT(farm.errors(), HasSubstr("fles: restarting the export"));
  expect_undisturbed();
}

TEST_F(Faults, AnExportThatHasFailedDuringTheRunIsRestarted) {
  // Its first try meets the lock of another writer.
  fs::create_directories(scratch / "farm");
  std::optional<io::OutputFile> other(scratch / "farm/summary.json");
  Process farm(local_farm(), kFreeze);
  const pid_t worker = frozen_worker(farm);
  wait_until(
      [&] { return std::ranges::any_of(farm.children(), [](const auto& child) { return !is_running(child.first); }); });
  other.reset();
  ::kill(worker, SIGCONT);
  ASSERT_EQ(farm.wait(), 0) << farm.errors();
  EXPECT_THAT(farm.errors(), MatchesRegex("fles: restarting the export: [^\n]*another run is writing this file\n"));
  expect_undisturbed();
}

TEST_F(Faults, ASchedulerStartedByHandTakesTheRunOver) {
  Process& worker = start_and_freeze();
  scheduler->signal(SIGKILL);
  EXPECT_EQ(scheduler->wait(), -SIGKILL);
  scheduler = &start("scheduler", config);
  scheduler->wait_for_output("Starting run");
  worker.signal(SIGCONT);
  finish_and_export();
  expect_undisturbed();
  EXPECT_EQ(worker.wait(), 0) << worker.errors();
}

TEST_F(Faults, ARestartedSchedulerKnowsOfADrain) {
  config.source.read_ahead_hits = 1;
  Process& worker = start_and_freeze();
  command(Command::COMMAND_DRAIN);
  scheduler->signal(SIGKILL);
  scheduler = &start("scheduler", config);
  scheduler->wait_for_output("Starting run");
  worker.signal(SIGCONT);
  finish_and_export();
  EXPECT_THAT(contents(scratch / "farm/summary.json"), HasSubstr(R"("ending": "drained")"));
}

TEST_F(Faults, ASourceWithAnotherInputIsTurnedAway) {
  start_and_freeze();
  source->signal(SIGKILL);
  scheduler->wait_for_output("source 1 has gone");
  config.source.live = true;
  EXPECT_THAT(error_of(start_one("source", 1)), HasSubstr("source 1 has sources = 2, live = true"));
  config.source.live = false;
  write_collisions(kSlices + 1);
  EXPECT_THAT(error_of(start_one("source", 1)), HasSubstr("the run has another input: hits.csv as it was then"));
}

TEST_F(Faults, ANewFarmMovesAnUnfinishedRunAside) {
  Process farm(local_farm(), kFreeze);
  const pid_t worker = frozen_worker(farm);
  const auto children = farm.children();
  farm.signal(SIGKILL);
  ::kill(worker, SIGKILL);
  wait_until([&] { return std::ranges::none_of(children, [](const auto& child) { return is_running(child.first); }); });
  const std::string unfinished = contents(scratch / "farm/store-0.fles");

  Process again(local_farm());
  ASSERT_EQ(again.wait(), 0) << again.errors();
  expect_undisturbed();
  const fs::path earlier = scratch / "farm/earlier" / io::test::names_in(scratch / "farm/earlier").at(0);
  EXPECT_THAT(again.output(), HasSubstr(earlier.string()));
  EXPECT_TRUE(contents(earlier / "store-0.fles") == unfinished);
  EXPECT_THAT(error_of({"export", earlier, "--partial", "--out", scratch / "farm"}), HasSubstr("--overwrite"));
  expect_undisturbed();

  run(local_farm() + Arguments{"--overwrite"});
  EXPECT_LE(io::test::names_in(scratch / "farm/earlier").size(), 1U);
}

TEST_F(Faults, AStoreThatHasLostItsFileIsTurnedAwayAndTheRunGivesUp) {
  config.farm.give_up_s = 8;
  start_farm();
  Process& worker = start_one("worker", 0, "freeze=9");
  wait_until([&] { return is_frozen(worker.pid()); });
  store->signal(SIGKILL);
  config.output.folder = scratch / "elsewhere";
  EXPECT_THAT(error_of(start_one("store", 1)), HasSubstr("store 1 has 0 of the"));
  EXPECT_EQ(builder->wait(), RunFailed::kExitStatus);
  EXPECT_THAT(builder->errors(), HasSubstr("the run has been without store 1 for 8 s"));
}

TEST_F(Faults, SlicesGoOnWithoutADeadSourceAndNameIt) {
  config.source.timeout_s = 0.1;
  Process& worker = start_and_freeze();
  source->signal(SIGKILL);
  scheduler->wait_for_output("without source 1");
  worker.signal(SIGCONT);
  finish_and_export();
  const std::vector<Row> rows = ledger();
  ASSERT_EQ(rows.size(), kSlices);
  EXPECT_EQ(rows.front().missing_sources, "");
  EXPECT_EQ(rows.back().missing_sources, "1");
  EXPECT_EQ(figure("slices_done"), kSlices);
}

TEST_F(Faults, ALiveRunGoesOnWithoutALateSourceAndNamesIt) {
  config.farm.timeout_s = 20;
  config.source = {.pace = static_cast<double>(window_ns) * 10e-9, .timeout_s = 0.1};
  start_farm();
  scheduler->wait_for_output("source 1 has joined");
  source->signal(SIGSTOP);
  start_one("worker");
  finish_and_export();
  const std::vector<Row> rows = ledger();
  ASSERT_EQ(rows.size(), kSlices);
  for (const Row& row : rows) EXPECT_EQ(row.outcome + " without " + row.missing_sources, "incomplete without 1");
}

TEST_F(Faults, WhatAPublisherSentToADeadSourceIsInTheLedgerAsLost) {
  zmq::context_t context;
  zmq::socket_t publisher(context, zmq::socket_type::xpub);
  publisher.set(zmq::sockopt::linger, 0);
  publisher.set(zmq::sockopt::xpub_verbose, true);
  publisher.bind("tcp://127.0.0.1:*");
  const auto publish = [&](std::uint64_t first, std::uint64_t last) {
    zmq::message_t news;
    wait_until([&] { return publisher.recv(news, zmq::recv_flags::dontwait) && *news.data<char>() == 1; });
    for (std::uint64_t index = first; index <= last; ++index) {
      publisher.send(zmq::buffer(io::flesnet::test::Speller().message(io::flesnet::test::record(index))));
    }
  };
  std::string mapping = contents(io::flesnet::test::kMcbm);
  for (const std::string unused : {"eq_id = 0x1004", "eq_id = 0x1005", "eq_id = 0x1006"}) {
    const std::string masked = "masked = true, " + unused;
    mapping = io::test::replaced(mapping, unused, masked);
  }
  config.input = {.setup = FLES_SOURCE_DIR "/config/setup.toml",
                  .from = {publisher.get(zmq::sockopt::last_endpoint)},
                  .mapping = scratch.write("mapping.toml", mapping)};
  config.farm = {.slice_ns = 1, .timeout_s = 100, .log_level = "debug"};
  config.source.timeout_s = 100;
  scheduler = &start("scheduler", config);
  source = &start_one("source");
  start_one("builder");
  start_one("store");
  const Process& worker = start_one("worker");
  publish(1, 5);
  worker.wait_for_output("Slice 0:");

  source->signal(SIGKILL);
  config.input.timeslices = 5;
  start_one("source");
  publish(20, 24);
  finish_and_export();
  const std::vector<Row> rows = ledger(std::nullopt);
  EXPECT_GT(std::ranges::count(rows, "source_loss", &Row::reason), 0);
  EXPECT_EQ(rows.back().outcome, "done");
  // Timeslices 6 to 19 were never received, so they must not count as live time.
  EXPECT_GE(figure("dead_time_ns"), 14 * io::flesnet::test::kDurationNs);
  EXPECT_GT(figure("live_time_ns"), 4 * io::flesnet::test::kDurationNs);
}

TEST_F(Faults, AFullDiskFailsTheRunAndResumeFinishesIt) {
  Process farm(local_farm(), kFreeze);
  const pid_t worker = frozen_worker(farm);
  const fs::path file = scratch / "farm/store-0.fles";
  const rlimit limit{fs::file_size(file) + 100, fs::file_size(file) + 100};
  for (const auto& [pid, name] : farm.children()) {
    ASSERT_TRUE(name != "store" || ::prlimit(pid, RLIMIT_FSIZE, &limit, nullptr) == 0);
  }
  ::kill(worker, SIGCONT);
  EXPECT_THAT(error_of(farm), HasSubstr(".fles: cannot write"));

  EXPECT_THAT(error_of(local_farm() + Arguments{"--resume", "--keep", "selected"}), HasSubstr("is of another keep"));
  run(local_farm() + Arguments{"--resume"});
  expect_undisturbed();
  EXPECT_THAT(error_of(job("farm", "empty") + Arguments{"--resume"}), HasSubstr("there is no run to resume"));
}

TEST_F(Faults, ADrainedReplayIsWholeAndCanBeResumedEvenFromATornFile) {
  Process farm(local_farm(), kFreeze + ",delay_ms=20");
  const pid_t worker = frozen_worker(farm);
  ::kill(farm.child("scheduler"), SIGTERM);
  ::kill(worker, SIGCONT);
  ASSERT_EQ(farm.wait(), 0) << farm.errors();
  EXPECT_LT(figure("slices_done"), kSlices);
  EXPECT_EQ(figure("slices_done"), ledger().size());

  const fs::path file = scratch / "farm/store-0.fles";
  fs::resize_file(file, fs::file_size(file) - 7);
  run(local_farm() + Arguments{"--resume"});
  expect_undisturbed();
}

TEST_F(Faults, ALiveRunDropsWhatItCannotTakeAndAccountsForIt) {
  constexpr std::uint64_t kManySlices = 150;
  write_collisions(kManySlices);
  config.source = {.pace = static_cast<double>(window_ns) * 100e-9, .buffer_mb = 2, .timeout_s = 100};
  start_farm();
  Process& worker = start_one("worker", 0, "freeze=0");
  source->wait_for_output("The input has ended");
  worker.signal(SIGCONT);
  finish_and_export();
  const std::vector<Row> rows = ledger();
  EXPECT_EQ(figure("live_time_ns") + figure("dead_time_ns"), kManySlices * window_ns);
  EXPECT_GT(figure("slices_dropped"), 0U);
  EXPECT_EQ(figure("slices_done") + figure("slices_dropped"), rows.size());
  // All collisions are copies of one, and a slice that is done is whole.
  ASSERT_GT(figure("slices_done"), 0U);
  EXPECT_EQ(rows_in(scratch / "farm/tracks.csv") % figure("slices_done"), 0U);
}

TEST_F(Faults, StopWorksWithAFrozenWorkerAndDeadPeersAndASecondRunFollows) {
  Process& worker = start_and_freeze();
  builder->signal(SIGKILL);
  source->signal(SIGKILL);
  command(Command::COMMAND_STOP);
  finish_and_export();
  EXPECT_EQ(ledger().back().reason, "stopped");
  EXPECT_LT(ledger().size(), kSlices);
  worker.signal(SIGKILL);
  for (Process& daemon : daemons) daemon.wait();

  start_farm();
  start_one("worker");
  finish_and_export();
  expect_undisturbed();
}

TEST_F(Faults, DamagedAndForeignMessagesAreRefusedByEveryDaemon) {
  Process& worker = start_and_freeze();
  proto::Message foreign;
  foreign.set_run(1);
  foreign.mutable_stop()->set_failure("this must not end the run");
  const std::string sound = proto::write_header(proto::kWire, foreign, {});
  std::string damaged = sound;
  damaged.back() ^= 1;
  const std::vector<std::pair<std::string, std::string>> messages{
      {sound, "another run"},
      {damaged, "checksum"},
      {sound.substr(0, 9), "does not begin with"},
      {proto::write_header({proto::kWire.magic, 1, "message"}, foreign, {}), "version 1"}};

  zmq::context_t context;
  for (const Process* daemon : {scheduler, source, builder, store}) {
    zmq::socket_t socket = link_to(*daemon, context);
    for (const auto& [bytes, cause] : messages) {
      socket.send(zmq::buffer(bytes));
      daemon->wait_for_output(cause);
    }
  }
  worker.signal(SIGCONT);
  finish_and_export();
  expect_undisturbed();
}

TEST_F(Faults, OversizedMessagesAreRefusedByEveryDaemon) {
  constexpr std::size_t kControlLimit = 16 << 20;
  constexpr std::size_t kBulkLimit = 1'000'000;
  config.access.bulk.largest_message_bytes = kBulkLimit;
  Process& worker = start_and_freeze();
  zmq::context_t context;
  for (const Process* daemon : {scheduler, source, builder, store}) {
    const std::size_t limit = daemon == store ? kBulkLimit : kControlLimit;
    zmq::socket_t socket = link_to(*daemon, context);
    socket.send(zmq::buffer(std::string(limit + 1, 'x')));
    daemon->wait_for_output(fmt::format("a message of {} bytes exceeds the limit of {}", limit + 1, limit));
  }
  worker.signal(SIGCONT);
  finish_and_export();
  expect_undisturbed();
}

}  // namespace
}  // namespace fles::farm::test
