#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <zlib.h>

#include <csignal>
#include <random>

#include "proto/result.hpp"
#include "services/store/earlier_runs.hpp"
#include "services/store/export.hpp"
#include "services/store/manifest.hpp"
#include "services/store/series_writer.hpp"
#include "services/store/verification.hpp"
#include "tests/io/fixtures.hpp"
#include "tests/services/store/records.hpp"

namespace fles::farm {
namespace {

namespace fs = std::filesystem;
using io::test::contents;
using io::test::names_in;
using testing::ElementsAre;
using testing::HasSubstr;

class SeriesTest : public testing::Test {
 protected:
  static constexpr int kSlices = 12;
  /// About three slices.
  static constexpr std::uint64_t kFileBytes = 2000;

  static SeriesWriter writer_of(const Series& series, std::uint32_t stores = 1, std::uint64_t file_bytes = kFileBytes) {
    proto::Opening opening = test::opening_of(series.number, stores);
    opening.set_run(0xABC);
    return {series, read_earlier_files(series), opening, file_bytes};
  }

  static void append(SeriesWriter& files, int number) {
    SliceOutput output;
    output.tracks.tracks.emplace_back(Track{}).window = std::int64_t{2} * number;
    output.events.event_of_track = {kNoEvent};
    proto::Record record;
    *record.mutable_result()->mutable_slice() = test::slice_numbered(number);
    record.mutable_result()->set_attempt(1);
    files.append(record, proto::write_result(output, *record.mutable_result()));
  }

  static void end_run(SeriesWriter& files, int slices = kSlices) {
    proto::Record record;
    record.mutable_closing()->set_slices(slices);
    files.append(record);
    files.close();
  }

  /// As a store would, with pairs of slices out of order.
  void finish_run(std::uint64_t file_bytes = kFileBytes) const {
    SeriesWriter files = writer_of(series, 1, file_bytes);
    for (int number = 0; number < kSlices; ++number) {
      if (!files.contents().holdings.has(number ^ 1)) append(files, number ^ 1);
    }
    end_run(files);
  }

  [[nodiscard]] std::string exported(const fs::path& stored, ExportOptions options = {}) const {
    options.overwrite = true;
    const std::string error = scratch.error_of([&] { export_results(stored, scratch / "out", options); });
    return error != "no error" ? error : contents(scratch / "out/ledger.csv") + contents(scratch / "out/tracks.csv");
  }

  [[nodiscard]] std::string faults_of(const fs::path& path) const {
    std::string faults;
    verify_files(path, [&](const Verified& one) {
      if (one.state == Verified::State::kBad) faults += one.file.filename().string() + ": " + one.text + "\n";
    });
    return faults;
  }

  void move_listed_files(const fs::path& from, const fs::path& to) const {
    fs::create_directories(to);
    if (!fs::exists(series.manifest())) return;
    for (const Manifest::File& file : read_manifest(series.manifest()).files) {
      if (fs::exists(from / file.name)) fs::rename(from / file.name, to / file.name);
    }
  }

  /// Kills a process that calls finish_run() at the start or the end of one of its system calls. Returns how many of
  /// those it has reached, which is 0 where processes may not be traced.
  [[nodiscard]] int kill_at_step(int last) const {
    const pid_t child = ::fork();
    if (child == 0) {
      if (::ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) == 0 && ::raise(SIGSTOP) == 0) finish_run();
      ::_exit(0);
    }
    int status = 0;
    int steps = 0;
    while (::waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
      if (steps++ == last) {
        ::kill(child, SIGKILL);
      } else {
        ::ptrace(PTRACE_SYSCALL, child, nullptr, nullptr);
      }
    }
    return steps;
  }

  /// What the run exports to if it has one file.
  [[nodiscard]] std::string expected_export() const {
    finish_run(1'000'000);
    EXPECT_THAT(names_in(folder), ElementsAre("store-0.checkpoint", "store-0.fles", "store-0.manifest.json"));
    std::string tables = exported(folder);
    fs::remove_all(folder);
    return tables;
  }

  io::test::Scratch scratch;
  fs::path folder = scratch / "run";
  fs::path tape = scratch / "tape";
  Series series{folder};
};

TEST_F(SeriesTest, TheManifestHasZlibsChecksumsOfEachFile) {
  finish_run();
  const Manifest manifest = read_manifest(series.manifest());
  ASSERT_GT(manifest.files.size(), 2U);
  EXPECT_EQ(manifest.files[1].name, "store-0_0001.fles");
  for (const auto& [name, checksums] : manifest.files) {
    const std::string bytes = contents(folder / name);
    const auto* const data = reinterpret_cast<const Bytef*>(bytes.data());
    EXPECT_EQ(checksums.bytes, bytes.size());
    EXPECT_EQ(checksums.adler32, adler32_z(1, data, bytes.size()));
    EXPECT_EQ(checksums.crc32, crc32_z(0, data, bytes.size()));
    EXPECT_LT(bytes.size(), kFileBytes + 1000);
  }
  EXPECT_THAT(contents(series.manifest()), testing::ContainsRegex("\"last_slice\": 11,[^}]*\"end_ns\": 23000\n"));
}

TEST_F(SeriesTest, GoesOnAfterAKillAtAnyMomentWithoutTheListedFiles) {
  const std::string expected = expected_export();
  const int steps = kill_at_step(-1);
  if (steps == 0) GTEST_SKIP() << "this system does not let a process trace its child";
  for (unsigned seed = 20; seed < 44; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    fs::remove_all(folder);
    for (int kills = 0; kills < 2; ++kills) {
      ASSERT_GT(kill_at_step(static_cast<int>(random() % (steps >> kills))), 0);
      move_listed_files(tape, folder);
      if (fs::exists(series.manifest())) {
        ASSERT_EQ(faults_of(folder), "");
      }
      move_listed_files(folder, tape);
    }
    finish_run();
    move_listed_files(tape, folder);
    ASSERT_EQ(faults_of(folder), "");
    ASSERT_EQ(read_manifest(series.manifest()).files.size() + 2, names_in(folder).size());
    ASSERT_EQ(read_earlier_files(series).all.holdings.tally().slices(), kSlices);
    ASSERT_EQ(exported(folder), expected);
  }
}

// Never regenerate these files: they stand for an unfinished run with a repair, as users have kept it.
TEST_F(SeriesTest, GoesOnWithAStoredManifestCheckpointAndRepair) {
  fs::copy(FLES_SOURCE_DIR "/tests/services/farm/store-v3-series", folder);
  EXPECT_EQ(faults_of(folder), "");
  move_listed_files(folder, tape);
  ASSERT_FALSE(fs::exists(series.file(0)));
  finish_run();
  move_listed_files(tape, folder);
  EXPECT_THAT(exported(folder),
              testing::ContainsRegex("\n2,done,3000,4000,[^\n]*it was dropped[^\n]*\n2,done,4000,5000,"));
  EXPECT_THAT(contents(scratch / "out/summary.json"),
              testing::AllOf(HasSubstr(R"("slices_done": 12,)"), HasSubstr(R"("slices_repaired": 1,)")));
}

TEST_F(SeriesTest, AStoreWithoutItsCheckpointNeedsItsFiles) {
  const std::string expected = expected_export();
  finish_run();
  const std::string manifest = contents(series.manifest());
  fs::remove(series.checkpoint());
  fs::rename(series.file(1), scratch / "away");
  EXPECT_THAT(scratch.error_of([&] { finish_run(); }), HasSubstr("store-0_0001.fles: the file is missing"));
  EXPECT_EQ(exported(folder), "run/store-0_0001.fles: this file of the run is missing");
  EXPECT_EQ(faults_of(folder), "store-0_0001.fles: the file is missing\n");
  EXPECT_EQ(faults_of(series.file(2)), "");

  fs::copy(series.file(2), series.file(1));
  EXPECT_THAT(exported(folder), HasSubstr("store-0_0001.fles: the file is of another store or another run, or has"));
  fs::rename(scratch / "away", series.file(1));
  fs::remove(series.manifest());
  static_cast<void>(writer_of(series));
  EXPECT_EQ(contents(series.manifest()), manifest);
  EXPECT_EQ(exported(folder), expected);
}

TEST_F(SeriesTest, ShowsEveryDamageOfAFileOrTheManifest) {
  finish_run();
  const std::string whole = contents(series.file(1));
  std::mt19937 random(1);
  for (int round = 0; round < 20; ++round) {
    std::string damaged = whole;
    damaged[random() % damaged.size()] ^= 4;
    scratch.write("run/store-0_0001.fles", round % 2 == 0 ? damaged : whole.substr(0, random() % (whole.size() / 2)));
    EXPECT_THAT(faults_of(folder), testing::StartsWith("store-0_0001.fles: the file has "));
    EXPECT_THAT(exported(folder), testing::StartsWith("run/store-0_0001.fles: "));
    EXPECT_THAT(exported(series.file(1)), testing::StartsWith("run/store-0_0001.fles: "));
  }
  const std::string manifest = contents(series.manifest());
  for (const auto& [good, bad, cause] : {std::tuple{"\"format_version\": 1", "\"format_version\": 2", "has version 2"},
                                         {"store-0.fles", "../store-0.fles", "a name that no store's file has"},
                                         {"\"crc32\": \"", "\"crc32\": \"x", "its crc32 is not a number"},
                                         {"\"bytes\": ", "\"bytes\": -", "a size is not a whole number"},
                                         {"]", "", "this is not a store's manifest"}}) {
    scratch.write("run/store-0.manifest.json", std::string(manifest).replace(manifest.find(good), strlen(good), bad));
    EXPECT_THAT(scratch.error_of([&] { return faults_of(folder); }), HasSubstr(cause));
  }
}

TEST_F(SeriesTest, TheExportFollowsAStoreFromFileToFile) {
  const std::string expected = expected_export();
  SeriesWriter files = writer_of(series);
  int written = 0;
  const auto write_some = [&] {
    for (const int end = std::min(written * 2 + 1, kSlices); written < end;) append(files, written++ ^ 1);
    if (written == kSlices) end_run(files);
    return written < kSlices;
  };
  EXPECT_EQ(exported(folder, {.may_grow = write_some}), expected);
}

TEST_F(SeriesTest, OneFileExportsAloneAndClaimsOnlyItsOwnTime) {
  SeriesWriter files = writer_of({folder, 1}, 2, 1'000'000);
  for (const int number : {7, 3, 4}) append(files, number);
  EXPECT_THAT(exported(folder / "store-1.fles"), HasSubstr("the file was not closed; fles export --partial"));
  files.close();
  EXPECT_THAT(exported(folder / "store-1.fles"),
              testing::ContainsRegex("\n3,done,5000,7000,[^\n]*\n4,done,7000,9000,[^\n]*\n7,idle,9000,13000,[^\n]*\n"
                                     "7,done,13000,15000,[^\n]*\ntrack_id"));
  EXPECT_THAT(contents(scratch / "out/summary.json"),
              testing::AllOf(HasSubstr(R"("ending": "one_file")"), HasSubstr(R"("live_time_ns": 6000,)")));
  EXPECT_THAT(scratch.error_of([&] { export_results(folder / "store-1.fles", scratch / "out"); }),
              HasSubstr("the folder has a result"));
}

TEST_F(SeriesTest, ANewRunMovesAllFilesOfTheEarlierOneAside) {
  {
    SeriesWriter files = writer_of(series);
    for (int number = 0; number < kSlices; ++number) append(files, number);
    EXPECT_THAT(scratch.error_of([&] { return clear_earlier_run(folder, false); }), HasSubstr("another farm"));
    EXPECT_THAT(scratch.error_of([&] { finish_run(); }), HasSubstr("another farm"));
  }
  SeriesWriter repair = writer_of({folder, 0, Series::Kind::kRepair});
  repair.close();
  const std::vector<std::string> names = names_in(folder);
  const fs::path place = folder / "earlier/0000000000000abc";
  EXPECT_EQ(clear_earlier_run(folder, false), place);
  EXPECT_EQ(names_in(place), names);
  finish_run();
  EXPECT_EQ(clear_earlier_run(folder, true), std::nullopt);
  EXPECT_THAT(names_in(folder), ElementsAre("earlier"));
}

}  // namespace
}  // namespace fles::farm
