#include "io/result_writer.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <csignal>

#include "io/hit_reader.hpp"
#include "tests/io/fixtures.hpp"

namespace fles::io {
namespace {

using testing::HasSubstr;

constexpr WindowGrid kWindows{1000, 100};
const std::vector<std::string> kFiles{"flagged_hits.csv", "flagged_windows.csv", "summary.json", "tracks.csv"};

TrackState state_at(float z, Time time) {
  TrackState state{z, 1.5F, -0.1F, 0.05F, -1e-7F, 0.33333334F, {}, time.fraction, time.ns};
  for (int p = 0; p < kParameters; ++p) state.covariances[p * (p + 3) / 2] = static_cast<float>((p + 1) * (p + 1));
  return state;
}

/// One track in each of the windows -3, 0 and 1717986918400003, of which 0 is flagged.
Tracks three_tracks() {
  Tracks tracks{.tracks = {}, .hit_ids = {}, .flagged = {{0}}, .windows = 3, .hits = 12, .hits_masked = 1};
  for (const std::int64_t window : {std::int64_t{-3}, std::int64_t{0}, std::int64_t{1717986918400003}}) {
    const std::int64_t ns = kWindows.core(window).begin_ns + 544;
    const std::uint64_t first = tracks.hit_ids.size();
    tracks.tracks.push_back({window, first, 7, 3, 1, 2.5F, 3, state_at(10, {ns, 0.42F}), state_at(30, {ns + 1, 0})});
    tracks.hit_ids.insert(tracks.hit_ids.end(), {first, first + 1, UINT64_MAX - first});
  }
  return tracks;
}

Tracks flagging(const Column<FlaggedWindow>& windows) { return {.tracks = {}, .hit_ids = {}, .flagged = windows}; }

class ResultFolder : public testing::Test {
 protected:
  void write_whole_result() const {
    Hits hits;
    hits.push_back({5, 1, 1.5F, -2, 20, {-100, 0.25F}, 0.002F, 0.02F, -2e-5F, 3.5F, 11, kNoCluster});
    ResultWriter writer(out, kWindows);
    writer.append(three_tracks(), hits);
    writer.commit({0.25, "simd", "simd (\"AVX2\")", 2, "ca", "ca", {{"workers", std::uint64_t{3}}}});
  }

  void expect_stored_result() const {
    const std::filesystem::path stored = FLES_SOURCE_DIR "/tests/io/result-v" + std::to_string(kResultFormatVersion);
    ASSERT_EQ(test::names_in(out), kFiles);
    for (const std::string& name : kFiles) {
      EXPECT_EQ(test::replaced(test::contents(out / name), '"' + std::string(FLES_VERSION) + '"', "\"0.1.0\""),
                test::contents(stored / name));
    }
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
  ResultWriter(out, kWindows).append(flagging({{4}}), {});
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
  // A limit on file size stands in for a full disk.
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit tight{400, usual.rlim_max};
  const auto usual_handler = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &tight), 0);
  const std::string message = scratch.error_of([&] { write_whole_result(); });
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, usual_handler);

  EXPECT_EQ(message, "new/out/tracks.csv: cannot write: File too large");
  expect_stored_result();
}

TEST_F(ResultFolder, ASecondWriterIsRefused) {
  ResultWriter first(out, kWindows);
  EXPECT_THAT(scratch.error_of([&] { write_whole_result(); }), HasSubstr("another run is writing"));
  first.commit({});
  EXPECT_EQ(test::names_in(out), kFiles);
}

TEST_F(ResultFolder, AFileInItsPlaceIsNamed) {
  scratch.write("new", "");
  EXPECT_EQ(scratch.error_of([&] { write_whole_result(); }), "new/out: cannot create the folder: Not a directory");
}

TEST_F(ResultFolder, KeepsEachHitOfFlaggedWindowsOnceWhereverSlicesEnd) {
  const Hits hits = test::random_hits(2000, 1, -3000);
  const Hits expected = test::filtered(hits, [](const Hit& hit) {
    return TimeRange{-1100, 1100}.contains(hit.time.ns) || TimeRange{4900, 6100}.contains(hit.time.ns);
  });
  ASSERT_FALSE(expected.empty());

  using Slices = std::vector<Tracks>;
  for (const Slices& slices : {Slices{flagging({{-1}, {0}, {5}})}, {flagging({{-1}}), flagging({{0}, {5}}), {}}}) {
    ResultWriter writer(out, kWindows);
    for (const Tracks& tracks : slices) writer.append(tracks, test::shuffled(hits, 2));
    writer.commit({});
    EXPECT_EQ(writer.totals().windows_flagged, 3);
    EXPECT_EQ(read_hits(out / "flagged_hits.csv", test::three_stations()), expected);
  }
}

}  // namespace
}  // namespace fles::io
