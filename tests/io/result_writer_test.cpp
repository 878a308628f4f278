#include "io/results/result_writer.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "io/hits/hit_reader.hpp"
#include "reco/selector.hpp"
#include "tests/io/fixtures.hpp"
#include "tests/io/slice_fixture.hpp"
#include "tests/services/store/full_disk.hpp"

namespace fles::io {
namespace {

using test::kWindows;
using test::result_files;
using test::small_legend;
using test::small_slice;
using testing::ElementsAre;
using testing::HasSubstr;

class ResultFolder : public testing::Test {
 protected:
  void write_whole_result(const Legend& legend = small_legend()) const {
    ResultWriter writer(out, kWindows, legend);
    writer.append(small_slice());
    writer.commit({0.5, "simd", "simd (\"AVX2\")", 2, "ca", "ca", {{"workers", std::uint64_t{3}}}});
  }

  void expect_stored_result() const {
    const std::filesystem::path stored = FLES_SOURCE_DIR "/tests/io/result-v" + std::to_string(kResultFormatVersion);
    ASSERT_EQ(test::names_in(out), result_files());
    EXPECT_EQ(test::first_line_lost(stored, out), "");
    // Keys and files may be added within a version.
    std::istringstream lines(test::replaced(test::contents(stored / "summary.json"), "0.1.0", FLES_VERSION));
    for (std::string line; std::getline(lines, line);)
      EXPECT_THAT(test::contents(out / "summary.json"), HasSubstr(line));
  }

  test::Scratch scratch;
  std::filesystem::path out = scratch / "new/out";
};

TEST_F(ResultFolder, IsWrittenAsTheStoredOneOfItsVersion) {
  write_whole_result();
  expect_stored_result();
}

TEST_F(ResultFolder, AnAbandonedRunLeavesTheEarlierResult) {
  write_whole_result();
  ResultWriter(out, kWindows, small_legend()).append(small_slice());
  expect_stored_result();
}

TEST_F(ResultFolder, TheRemainsOfAKilledRunAreTakenOver) {
  std::filesystem::create_directories(out);
  scratch.write("new/out/tracks.csv.partial", std::string(10'000, 'x'));
  write_whole_result();
  expect_stored_result();
}

TEST_F(ResultFolder, AFailedWriteIsReportedAndLeavesTheEarlierResult) {
  write_whole_result();
  const std::string message = scratch.error_of([&] {
    const fles::test::FullDisk full(1200);
    write_whole_result();
  });

  EXPECT_THAT(message, testing::MatchesRegex("new/out/[a-z_.]+: cannot write: File too large"));
  expect_stored_result();
}

TEST_F(ResultFolder, ASecondWriterIsRefused) {
  ResultWriter first(out, kWindows, {});
  EXPECT_THAT(scratch.error_of([&] { write_whole_result(); }), HasSubstr("another run is writing"));
  first.commit({});
  EXPECT_EQ(test::names_in(out), result_files());
}

TEST_F(ResultFolder, AFileInItsPlaceIsNamed) {
  scratch.write("new", "");
  EXPECT_EQ(scratch.error_of([&] { write_whole_result(); }), "new/out: cannot create the folder: Not a directory");
}

TEST_F(ResultFolder, KeepsEachRawHitOnceAndInOrderWhereSlicesOverlap) {
  const Hits hits =
      fles::test::changed(test::random_hits(1500, 1), [](Hit& hit) { hit.time.ns = 700 + hit.id / 2 * 5; });
  const auto in = [&](const std::vector<TimeRange>& ranges) {
    return test::filtered(hits, [&](const Hit& hit) {
      return std::ranges::any_of(ranges, [&](TimeRange range) { return range.contains(hit.time.ns); });
    });
  };
  // The second slice reaches back ahead of the first one's last ranges, into them, and between them.
  const std::vector<std::vector<TimeRange>> slices{
      {{700, 800}, {950, 980}, {1040, 1100}}, {{900, 960}, {1000, 1020}, {1060, 1080}}, {}, {{2900, 4100}}};
  ResultWriter writer(out, kWindows, {});
  std::vector<TimeRange> all;
  for (std::int64_t window = 0; const std::vector<TimeRange>& ranges : slices) {
    for (const TimeRange range : ranges) ASSERT_FALSE(in({all.emplace_back(range)}).empty());
    writer.append({.core = kWindows.core(window++), .flagged_hits = in(ranges), .selected_hits = in(ranges)});
  }
  writer.commit({});
  for (const char* name : {"flagged_hits.csv", "selected_hits.csv"}) {
    EXPECT_TRUE(read_hits(out / name, test::three_stations()) == in(all)) << name;
  }
}

TEST_F(ResultFolder, AnyNameStaysInItsCellOrKey) {
  Legend legend = small_legend();
  legend.channels[0].name = "a,\"b\"";
  write_whole_result(legend);
  EXPECT_THAT(test::contents(out / "candidates.csv"), HasSubstr(R"(,"a,""b""",310,)"));
  EXPECT_THAT(test::contents(out / "summary.json"), HasSubstr(R"("a,\"b\"": {)"));
}

TEST(KeepSelected, LeavesTriggeredAndFlaggedEventsWithTheirTracksAndDecays) {
  const SliceOutput all = small_slice();
  SliceOutput kept = all;
  kept.tracks.seeds = {10, 11, 12, 13, 14, 15, 16, 17, 18};
  keep_selected(kept.tracks, kept.events);

  EXPECT_THAT(kept.events.events, ElementsAre(all.events.events[1], all.events.events[2]));
  EXPECT_THAT(kept.events.event_of_track, ElementsAre(2, 2, 2, 2));
  ASSERT_THAT(kept.tracks.seeds, ElementsAre(13, 14, 16, 17));
  for (std::size_t row = 0; row < kept.tracks.seeds.size(); ++row) {
    const Track& track = kept.tracks.tracks.at(row);
    const Track& original = all.tracks.tracks[kept.tracks.seeds[row] - 10];
    EXPECT_EQ(std::pair(track.window, track.index), std::pair(original.window, original.index));
    EXPECT_TRUE(std::ranges::equal(kept.tracks.hits_of(track), all.tracks.hits_of(original)));
  }
  EXPECT_EQ(kept.tracks.hit_ids.size(), 12U);
  ASSERT_EQ(kept.events.decays.size(), 2U);
  EXPECT_EQ(kept.events.decays[1].first_track, 2U);
  EXPECT_THAT(kept.events.decay_tracks, ElementsAre(8, 7, 8, 7));
  EXPECT_EQ(kept.events.counts, all.events.counts);

  Tracks others = all.tracks;
  EXPECT_THROW(keep_selected(others, kept.events), std::invalid_argument);
}

TEST(SelectionCounts, AddUpWithinOneMenu) {
  SelectionCounts one = small_slice().events.counts;
  SelectionCounts sum;
  ((sum += one) += {}) += one;
  EXPECT_EQ(sum, (SelectionCounts{20, 10, 4, 2, {{10, 2}, {6, 0}, {2, 2}}, {{80, 6}, {60, 40, 2}}}));
  one.cut_flows[1].pop_back();
  EXPECT_THROW(sum += one, std::invalid_argument);
}

}  // namespace
}  // namespace fles::io
