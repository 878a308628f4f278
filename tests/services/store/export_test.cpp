#include "services/store/export.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <deque>
#include <fstream>
#include <numeric>
#include <random>

#include "io/results/hdf5/column_file.hpp"
#include "io/setup/setup_file.hpp"
#include "io/slices/slice_file.hpp"
#include "proto/checksums.hpp"
#include "proto/result.hpp"
#include "proto/time.hpp"
#include "services/store/provenance.hpp"
#include "services/store/result_file.hpp"
#include "services/store/series.hpp"
#include "tests/io/fixtures.hpp"
#include "tests/services/store/full_disk.hpp"
#include "tests/services/store/records.hpp"

namespace fles::farm {
namespace {

namespace fs = std::filesystem;
using io::test::contents;
using io::test::names_in;
using io::test::random_hits;
using test::kWindows;
using test::slice_numbered;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing::StartsWith;

const ExportOptions kPartial{.partial = true};
const ExportOptions kHdf5{{.csv = false, .hdf5 = true}};

class Store {
 public:
  explicit Store(const fs::path& folder, std::uint32_t id = 0, std::uint32_t stores = 1)
      : file_(Series{folder, id}.file(0)) {
    proto::Record record;
    *record.mutable_opening() = test::opening_of(id, stores);
    file_.append(record);
  }

  /// With one track, and one raw hit if it flags its window.
  Store& result(const proto::Slice& slice, std::uint32_t attempt = 1) {
    const std::int64_t window = kWindows.window_at(slice.core().begin_ns());
    SliceOutput output;
    output.tracks.tracks.emplace_back(Track{}).window = window;
    if (flags_windows) {
      output.tracks.flagged = {{window}};
      output.flagged_hits = random_hits(1, 1, slice.core().begin_ns() + 500);
    }
    output.events.event_of_track = {kNoEvent};
    proto::Record record;
    *record.mutable_result()->mutable_slice() = slice;
    record.mutable_result()->set_attempt(attempt);
    record.mutable_result()->set_worker(5);
    file_.append(record, proto::write_result(output, *record.mutable_result()));
    return *this;
  }

  Store& done(const std::vector<int>& numbers) {
    for (const int number : numbers) result(slice_numbered(number));
    return *this;
  }

  Store& dropped(int number) {
    proto::Record record;
    *record.mutable_lost()->mutable_slice() = slice_numbered(number);
    record.mutable_lost()->set_outcome(proto::OUTCOME_DROPPED);
    record.mutable_lost()->set_reason(proto::REASON_OVERLOAD);
    file_.append(record);
    return *this;
  }

  Store& failed(int number, const Hits& raw, const std::string& detail) {
    proto::Record record;
    proto::LostSlice& lost = *record.mutable_lost();
    *lost.mutable_slice() = slice_numbered(number);
    lost.set_outcome(proto::OUTCOME_FAILED);
    lost.set_reason(proto::REASON_WORKER_ERROR);
    lost.set_detail(detail);
    lost.set_attempt(3);
    lost.set_worker(0);
    file_.append(record, proto::write_raw_data(raw, {}, lost));
    return *this;
  }

  Store& close(int slices) {
    proto::Record record;
    record.mutable_closing()->set_slices(slices);
    file_.append(record);
    return *this;
  }

  bool flags_windows = false;

 private:
  ResultFileWriter file_;
};

class ExportTest : public testing::Test {
 protected:
  [[nodiscard]] std::string export_error(const ExportOptions& options = {}) const {
    return scratch.error_of([&] { export_results(folder, out, options); });
  }

  void expect_in_summary(const std::vector<std::string>& entries) const {
    for (const std::string& entry : entries)
      EXPECT_THAT(contents(out / "summary.json"), HasSubstr('"' + entry + ",\n"));
  }

  io::test::Scratch scratch;
  fs::path folder = scratch / "";
  fs::path out = scratch / "out";
};

TEST_F(ExportTest, PutsSlicesAndTheirRawHitsInOrderOfTime) {
  Store store(folder);
  store.flags_windows = true;
  store.done({2, 0, 4, 3, 1}).close(5);
  ASSERT_EQ(export_error(), "no error");
  EXPECT_THAT(contents(out / "tracks.csv"),
              testing::ContainsRegex("\n0,.*\n20000000,.*\n40000000,.*\n60000000,.*\n80000000,"));
  EXPECT_THAT(contents(out / "flagged_hits.csv"),
              testing::ContainsRegex(",500.3,.*,2500.3,.*,4500.3,.*,6500.3,.*,8500.3,"));
  expect_in_summary(
      {"windows_flagged\": 5", "ending\": \"input_used_up\"", "live_time_ns\": 4000", "dead_time_ns\": 5000"});
}

TEST_F(ExportTest, TheLedgerAccountsForEveryNanosecond) {
  const Hits raw = random_hits(50, 2, 6000);
  proto::Slice incomplete = slice_numbered(2);
  for (const std::uint32_t source : {1, 3}) incomplete.add_missing_sources(source);
  Store(folder, 0, 2).result(incomplete, 2).done({4, 0}).close(5);
  // It has died ahead of its closing.
  Store(folder, 1, 2).failed(3, raw, " =1+1,\"a\"\nb").dropped(1);
  ASSERT_EQ(export_error({{.hdf5 = true}}), "no error");
  EXPECT_EQ(
      contents(out / "ledger.csv"),
      "slice,outcome,begin_ns,end_ns,core_begin_ns,rows,reason,worker,attempts,missing_sources,detail,links,events\n"
      "0,done,0,1000,0,7,,5,1,,,,0\n"
      "1,dropped,1000,3000,2000,7,overload,-1,0,,,,0\n"
      "2,incomplete,3000,5000,4000,7,source_missing,5,2,1 3,,,0\n"
      "3,failed,5000,7000,6000,7,worker_error,0,3,,\"' =1+1,\"\"a\"\" b\",,0\n"
      "4,done,7000,9000,8000,7,,5,1,,,,0\n");
  expect_in_summary({"slices_done\": 3", "slices_dropped\": 1", "slices_failed\": 1", "slices_retried\": 2",
                     "slices_incomplete\": 1", "live_time_ns\": 3000", "dead_time_ns\": 4000",
                     "incomplete_time_ns\": 2000"});
  EXPECT_THAT(io::hdf5::read_outline(out / "result.h5").tables,
              testing::IsSupersetOf({Pair("ledger", 5), Pair("ledger_details", 1), Pair("tracks", 3)}));

  ASSERT_THAT(names_in(out / "set_aside"), ElementsAre("slice-3.slices"));
  Hits kept;
  for (io::SliceReader<Hits> file(out / "set_aside/slice-3.slices"); file.read(kept) != io::SourceState::kEnded;) {
  }
  EXPECT_TRUE(kept == raw);

  Store(folder).done({0}).close(1);
  EXPECT_THAT(export_error(), HasSubstr("the folder has more of this run"));
  ASSERT_EQ(export_error({.overwrite = true}), "no error");
  EXPECT_FALSE(fs::exists(out / "set_aside"));
}

TEST_F(ExportTest, FindsEachSliceInWhicheverStoreHasIt) {
  constexpr int kSlices = 40;
  std::vector<int> order(kSlices);
  std::iota(order.begin(), order.end(), 0);
  Store(folder).done(order).close(kSlices);
  ASSERT_EQ(export_error(), "no error");
  expect_in_summary({"run_number\": 1234"});
  const std::string expected = contents(out / "tracks.csv") + contents(out / "ledger.csv");

  for (unsigned seed = 0; seed < 12; ++seed) {
    std::mt19937 random(seed);
    for (int at = 0; at + 1 < kSlices; ++at) {
      if (random() % 4 == 0) std::swap(order[at], order[at + 1]);
    }
    std::deque<Store> stores;
    for (std::uint32_t id = 0; id < 3; ++id) stores.emplace_back(folder, id, 3);
    int written = 0;
    // Store 0 dies early, and stays away.
    const auto write_one = [&] {
      stores[written < 5 ? random() % 3 : 1 + random() % 2].done({order[written]});
      if (++written == kSlices) stores[2].close(kSlices);
      return written < kSlices;
    };
    const bool follows = seed % 2 == 0;
    while (!follows && write_one()) {
    }
    ASSERT_EQ(export_error(follows ? ExportOptions{.may_grow = write_one} : ExportOptions{}), "no error") << seed;
    EXPECT_EQ(contents(out / "tracks.csv") + contents(out / "ledger.csv"), expected) << seed;

    stores[0].done({static_cast<int>(random() % kSlices)});
    EXPECT_THAT(export_error(kPartial), HasSubstr("a slice twice")) << seed;
  }
}

TEST_F(ExportTest, RefusesARunThatIsNotWhole) {
  Store(folder).done({0, 1});
  EXPECT_EQ(export_error(), "store-0.fles: the run was not finished; fles export --partial writes its first 2 slices");
  Store(folder).done({0}).close(1).done({2});
  EXPECT_THAT(export_error(), StartsWith("store-0.fles: the run was not finished"));
  Store(folder).done({0, 2}).close(3);
  EXPECT_THAT(export_error(), StartsWith("store-0.fles: slice 1 of the run is missing"));
  Store(folder).done({0, 1}).dropped(1).close(2);
  EXPECT_THAT(export_error(kPartial), HasSubstr("a slice twice"));
  proto::Slice late = slice_numbered(1);
  late.set_since_ns(late.since_ns() + 1);
  Store(folder).done({0}).result(late).close(2);
  EXPECT_THAT(export_error(kPartial), HasSubstr("does not begin where the one before it ends"));
  EXPECT_THAT(names_in(out), testing::IsEmpty());

  Store(folder).done({0}).close(1).done({1}).close(2);
  EXPECT_EQ(export_error(), "no error");
}

TEST_F(ExportTest, FollowsAFileHoweverItGrows) {
  Store(folder).done({1, 0, 3}).failed(4, random_hits(20, 1, 8000), "").done({2}).dropped(5).close(6);
  const std::string whole = contents(folder / "store-0.fles");
  ASSERT_EQ(export_error(), "no error");
  const std::string expected = io::test::invariant_part(out) + contents(out / "ledger.csv");

  for (const std::size_t step : {std::size_t{1}, std::size_t{37}, whole.size()}) {
    fs::remove_all(out);
    static_cast<void>(Store(folder));
    std::size_t size = fs::file_size(folder / "store-0.fles");
    // The last bytes come with the news that no more will.
    const auto may_grow = [&] {
      EXPECT_FALSE(fs::exists(out / "summary.json"));
      std::ofstream(folder / "store-0.fles", std::ios::app) << whole.substr(size, step);
      size = std::min(size + step, whole.size());
      return size < whole.size();
    };
    ASSERT_EQ(export_error({.may_grow = may_grow}), "no error") << step;
    EXPECT_TRUE(io::test::invariant_part(out) + contents(out / "ledger.csv") == expected) << step;
  }
}

TEST_F(ExportTest, RefusesAFollowedRunThatStopsGrowingBeforeItsEnd) {
  Store store(folder);
  int slices = 0;
  const auto may_grow = [&] {
    if (slices < 3) store.done({slices++});
    return slices < 3;
  };
  EXPECT_THAT(export_error({.may_grow = may_grow}),
              HasSubstr("not finished; fles export --partial writes its first 3"));
  EXPECT_THAT(names_in(out), testing::IsEmpty());
}

TEST_F(ExportTest, APartialExportSaysWhatItLeavesOut) {
  Store(folder).done({1, 0, 4, 3});
  ASSERT_EQ(export_error(kPartial), "no error");
  expect_in_summary({"ending\": \"unfinished\"", "slices_done\": 2", "slices_left_out\": 2"});

  Store(folder).done({0, 1, 2});
  std::string damaged = contents(folder / "store-0.fles");
  damaged[damaged.size() - 5] ^= 1;
  scratch.write("store-0.fles", damaged);
  EXPECT_THAT([&] { export_results(folder, out, kPartial); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("is damaged")));
  expect_in_summary({"slices_done\": 2", "slices_left_out\": 0"});
}

TEST_F(ExportTest, RefusesAFileOfEitherVersionThatIsCutOrDamagedAnywhere) {
  Store(folder).done({0}).close(1);
  for (const std::string& whole :
       {contents(folder / "store-0.fles"), contents(FLES_SOURCE_DIR "/tests/services/farm/store-v1/store-0.fles")}) {
    for (std::size_t place = 0; place < whole.size(); place += 7 + place / 64) {
      scratch.write("store-0.fles", whole.substr(0, place));
      EXPECT_THAT(export_error(), StartsWith("store-0.fles: ")) << place;
      std::string damaged = whole;
      damaged[place] ^= 0x40;
      scratch.write("store-0.fles", damaged);
      EXPECT_THAT(export_error(), StartsWith("store-0.fles: ")) << place;
    }
  }
}

// Never regenerate these files: they stand for results that users have kept.
TEST_F(ExportTest, ReadsEveryVersion) {
  for (std::uint64_t version = 1; version <= kResultFileVersion; ++version) {
    const fs::path stored = FLES_SOURCE_DIR "/tests/services/farm/store-v" + std::to_string(version);
    EXPECT_EQ(ResultFileReader(stored / "store-0.fles").version(), version);
    export_results(stored, out);
    EXPECT_EQ(io::test::first_line_lost(FLES_SOURCE_DIR "/tests/io/result-v1", out), "");
  }
  expect_in_summary({"slices_failed\": 1", "setup_checksum\": \"0000000000000abc\""});
  EXPECT_THAT(names_in(out / "set_aside"), ElementsAre("slice-1.slices"));
}

TEST_F(ExportTest, AFormatThatTheFolderHasIsNeitherLostNorLeftStale) {
  Store(folder).done({0}).close(1);
  ASSERT_EQ(export_error(kHdf5), "no error");
  EXPECT_FALSE(fs::exists(out / "tracks.csv"));
  Store(folder).done({0, 1}).close(2);
  ASSERT_EQ(export_error(), "no error");
  EXPECT_THAT(io::hdf5::read_outline(out / "result.h5").tables, Contains(Pair("tracks", 2)));
  Store(folder).done({0, 1, 2}).close(3);
  ASSERT_EQ(export_error(kHdf5), "no error");
  EXPECT_EQ(std::ranges::count(contents(out / "tracks.csv"), '\n'), 4);
}

TEST_F(ExportTest, AnHdf5FileIsWholeOrAbsentAndShowsItsDamage) {
  Store(folder).done({0}).close(1);
  ASSERT_EQ(export_error(kHdf5), "no error");
  const std::vector<std::string> names = names_in(out);
  std::string whole = contents(out / "result.h5");
  for (const std::size_t room : {std::size_t{10}, whole.size() / 2, whole.size() - 1}) {
    const std::string error = scratch.error_of([&] {
      const test::FullDisk full(room);
      export_results(folder, out, kHdf5);
    });
    EXPECT_THAT(error, testing::EndsWith("cannot write: File too large"));
    EXPECT_EQ(names_in(out), names);
    EXPECT_TRUE(contents(out / "result.h5") == whole);
  }
  for (const std::size_t place : {std::size_t{30}, whole.size() - 10}) {
    whole[place] ^= 1;
    EXPECT_THAT(scratch.error_of([&] { return io::hdf5::read_outline(scratch.write("damaged.h5", whole)); }),
                StartsWith("damaged.h5: cannot read: "));
    whole[place] ^= 1;
  }
}

TEST(Provenance, KnowsAnInputByItsBytesAndASetupByItsValues) {
  const io::test::Scratch scratch;
  const fs::path odd = scratch / "a \"b\"\\";
  fs::create_directory(odd);
  for (const char* name : {"setup.toml", "field.csv.zst"}) fs::copy(io::test::kSample / name, odd);
  fles::Setup setup = io::read_setup(odd / "setup.toml");
  const auto of = [&](const std::string& name, const std::string& text) {
    Config config;
    config.input = {odd / "setup.toml", {scratch.write(name, text)}};
    config.output.folder = "out";
    return provenance_of(config, setup);
  };
  for (const std::size_t size : {10, 200'000, 20'000'000}) {
    std::string text(size, 'a');
    const proto::Provenance first = of("hits.csv", text);
    EXPECT_EQ(first.inputs(0).bytes(), size);
    EXPECT_EQ(difference(first, of("moved.csv", text)), "");
    text.back() = 'b';
    EXPECT_THAT(difference(first, of("hits.csv", text)), StartsWith("another input"));
  }
  const proto::Provenance first = of("hits.csv", "a");
  EXPECT_EQ(first.setup_checksum(), proto::checksum_of(setup));
  EXPECT_EQ(read_config(scratch.write("farm.toml", first.configuration())).input.setup, odd / "setup.toml");
  setup.stations[0].z += 1;
  EXPECT_EQ(difference(first, of("hits.csv", "a")), "another setup");
  setup.field.values[0][0] += 1;
  EXPECT_EQ(difference(first, of("hits.csv", "a")), "another field");
}

}  // namespace
}  // namespace fles::farm
