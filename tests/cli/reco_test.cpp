#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "io/hits/hit_reader.hpp"
#include "io/hits/hit_writer.hpp"
#include "io/setup/setup_file.hpp"
#include "io/text/table_reader.hpp"
#include "reco/reconstructor.hpp"
#include "tests/cli/process.hpp"
#include "tests/io/fixtures.hpp"

namespace fles::io::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

/// Runs the real program on the sample, or on files made from it.
class RecoCommand : public testing::Test {
 protected:
  Outcome run(const Words& words) const { return run_process(words, scratch); }

  /// `launcher` is a command that runs the program, such as `env`.
  Outcome reco(const std::filesystem::path& hits, const Words& options = {}, Words launcher = {}) const {
    launcher.insert(launcher.end(),
                    {FLES_PROGRAM, "reco", "--setup", setup_file, hits, "--out", out, "--format", "csv"});
    launcher.insert(launcher.end(), options.begin(), options.end());
    return run(launcher);
  }

  /// The invariant_part() of a run that must succeed.
  std::string result(const std::filesystem::path& hits, Words options = {}) const {
    std::filesystem::remove_all(out);
    options.insert(options.end(), {"--menu", kSampleMenu});
    const Outcome outcome = reco(hits, options);
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.err, "");
    return invariant_part(out);
  }

  std::vector<std::string> track_column(const std::string& name) const {
    std::vector<std::string> cells;
    for (TableReader table(out / "tracks.csv", {"track_id", name}); table.next_row();)
      cells.emplace_back(table.text(1));
    return cells;
  }

  double figure(const std::string& key) const {
    const std::string summary = contents(out / "summary.json");
    return std::stod(summary.substr(summary.find('"' + key + "\":") + key.size() + 3));
  }

  std::filesystem::path file_of(const Hits& hits) const {
    write_hits(scratch / "hits.csv", hits);
    return scratch / "hits.csv";
  }

  Hits sample() const { return read_hits(sample_file, read_setup(kSample / "setup.toml")); }

  Scratch scratch;
  std::filesystem::path out = scratch / "out";
  std::filesystem::path setup_file = kSample / "setup.toml";
  std::filesystem::path sample_file = kSample / "hits.csv.zst";
};

/// The sample has about 1500 findable particles.
constexpr std::size_t kFewestTracks = 1000;

// The tests compare whole files with EXPECT_TRUE, since EXPECT_EQ would print and diff a megabyte.

TEST_F(RecoCommand, ReportsWhatItChoseAndFound) {
  const Outcome outcome = reco(sample_file, {"--threads", "1"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const Words ids = track_column("hit_ids");
  EXPECT_GT(ids.size(), kFewestTracks);
  EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), ids.size());
  EXPECT_THAT(outcome.out, testing::ContainsRegex("^Back end: (simd|cuda)"));
  EXPECT_THAT(outcome.out, HasSubstr("\n" + std::to_string(ids.size()) + " tracks from 29337 hits"));
  EXPECT_EQ(figure("tracks"), ids.size());
  EXPECT_EQ(figure("hits"), 29337);
  EXPECT_EQ(figure("windows_flagged"), 0);
  EXPECT_GT(figure("tracking_seconds"), 0);
}

TEST_F(RecoCommand, ThreadsSlicesAndBackEndsChangeNoByte) {
  const std::string expected = result(sample_file, {"--backend", "simd", "--threads", "1"});
  for (const Words& options : std::vector<Words>{{"--threads", "3"},
                                                 {"--slice-ns", "1"},
                                                 {"--slice-ns", "2500"},
                                                 {"--slice-ns", "1e12"},
                                                 {"--backend", "scalar"},
                                                 {"--backend", "simd", "--instruction-set", FLES_NARROWEST_SET}}) {
    EXPECT_TRUE(result(sample_file, options) == expected) << testing::PrintToString(options);
  }
}

TEST_F(RecoCommand, TheFinderAndItsLimitsChangeTheTracksAndAreReported) {
  const std::string ca = result(sample_file);
  EXPECT_THAT(contents(out / "summary.json"), HasSubstr(R"("finder": "ca")"));
  const std::string ckf = result(sample_file, {"--finder", "ckf"});
  EXPECT_GT(figure("tracks"), kFewestTracks);
  EXPECT_TRUE(ckf != ca);
  EXPECT_TRUE(result(sample_file, {"--ckf-chi2-max", "7.5", "--finder", "ckf"}) != ckf);
  EXPECT_THAT(contents(out / "summary.json"), HasSubstr(R"("finder": "ckf")"));
  EXPECT_THAT(contents(out / "summary.json"), HasSubstr("chi2_max = 7.5,"));
}

TEST_F(RecoCommand, ABadFinderOrLimitIsNamed) {
  for (const auto& [options, cause] : std::vector<std::pair<Words, std::string>>{
           {{"--finder", "kf"}, "--finder: kf not in"},
           {{"--ckf-max-holes", "2"}, "--ckf-max-holes: it needs --finder ckf"},
           {{"--finder", "ckf", "--ckf-chi2-max", "0"}, "--ckf-chi2-max: expected a number from 0.1 to 1000000, not 0"},
           {{"--finder", "ckf", "--ckf-score-margin", "wide"}, "--ckf-score-margin: wide is not a number"},
           {{"--finder", "ckf", "--ckf-branches-per-seed", "2.5"}, "expected a whole number from 1 to 4096"}}) {
    const Outcome outcome = reco(sample_file, options);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
}

TEST_F(RecoCommand, TheOrderOfRowsChangesNoByte) {
  const std::string expected = result(sample_file);
  EXPECT_TRUE(result(file_of(shuffled(sample(), 1))) == expected);
  EXPECT_TRUE(result(file_of(with_first_row_last(sample())), {"--slice-ns", "1"}) == expected);
  EXPECT_EQ(figure("hits"), 29337);
}

TEST_F(RecoCommand, HitsFromAPipeMustBeInOrder) {
  const auto piped = [&](const Hits& hits) {
    return reco("/dev/stdin", {}, {"sh", "-c", R"(cat "$0" | "$@")", file_of(hits)});
  };
  const Hits hits = within(sample(), {0, 1200});
  ASSERT_EQ(piped(hits).status, 0);
  EXPECT_EQ(figure("hits"), hits.size());
  EXPECT_THAT(piped(shuffled(hits, 2)).err, StartsWith("fles: /dev/stdin: hits from a pipe must be in time order"));
}

TEST_F(RecoCommand, NoHitsAndOneHitAreNormalInput) {
  Hits hits = sample();
  for (const std::size_t count : {1, 0}) {
    hits.resize(count);
    EXPECT_THAT(result(file_of(hits)), HasSubstr("\"accepted\": 0"));
    EXPECT_EQ(figure("hits"), count);
    EXPECT_EQ(figure("tracks"), 0);
  }
}

TEST_F(RecoCommand, AnEmptyStationIsNormalInput) {
  result(file_of(filtered(sample(), [](const Hit& hit) { return hit.station != 3; })));
  EXPECT_GT(figure("tracks"), kFewestTracks);
}

TEST_F(RecoCommand, WithoutAFieldMomentumIsUnmeasured) {
  setup_file = scratch.write("setup.toml", replaced(contents(setup_file), "scale = 1.0", "scale = 0"));
  result(file_of(within(sample(), {0, 1200})));
  const Words measured = track_column("momentum_measured");
  EXPECT_THAT(std::set(measured.begin(), measured.end()), testing::ElementsAre("0"));
}

TEST_F(RecoCommand, AGapOfWeeksIsCrossed) {
  constexpr std::int64_t kGapNs = 1'700'000'000'000'000;
  Hits hits = sample();
  result(file_of(hits));
  const double without_gap = figure("tracks");
  // The sample has no collision between 1200 and 1600 ns.
  for (std::int64_t& ns : hits.time_ns) ns += ns > 1400 ? kGapNs : 0;
  const std::string expected = result(file_of(hits));
  EXPECT_NEAR(figure("tracks"), without_gap, 0.01 * without_gap);
  EXPECT_THAT(track_column("t").back(), testing::MatchesRegex("170000000000[0-9]{4}\\.[0-9]+"));
  EXPECT_TRUE(result(scratch / "hits.csv", {"--slice-ns", "1"}) == expected);
}

TEST_F(RecoCommand, AFlaggedWindowCanBeReplayed) {
  constexpr int kHotHits = 100'000;
  Hits hits = within(sample(), {0, 1200});
  std::mt19937 random(3);
  std::uniform_real_distribution<float> position(3, 6);
  for (int i = 0; i < kHotHits; ++i) {
    const auto station = static_cast<std::uint8_t>(i % 3);
    hits.push_back({hits.size(), station, position(random), position(random), static_cast<float>(30 + 10 * station),
                    Time{50'000, 0}, 0.002F, 0.02F, 0, 3.5F});
  }
  result(file_of(hits));
  EXPECT_EQ(figure("windows_flagged"), 1);
  const std::string flagged = contents(out / "flagged_windows.csv");

  std::filesystem::rename(out / "flagged_hits.csv", scratch / "replay.csv");
  result(scratch / "replay.csv");
  EXPECT_EQ(figure("hits"), kHotHits);
  EXPECT_EQ(contents(out / "flagged_windows.csv"), flagged);
}

TEST_F(RecoCommand, TenTimesTheSlicesTakeNoMoreMemory) {
  // Whole windows, so that every lap is as crowded as the first.
  const std::int64_t lap_ns = window_grid(read_setup(setup_file)).round_up(10'000);
  const auto peak_kib = [&](int laps) {
    HitWriter writer(scratch / "hits.csv");
    const Hits hits = sample();
    for (int lap = 0; lap < laps; ++lap) {
      for (std::size_t row = 0; row < hits.size(); ++row) {
        Hit hit = hits[row];
        hit.id += lap * hits.size();
        hit.time.ns += lap * lap_ns;
        writer.append(hit);
      }
    }
    writer.sync();
    writer.publish();
    const Outcome outcome = reco(scratch / "hits.csv", {"--backend", "simd", "--threads", "1", "--slice-ns", "10000"});
    EXPECT_EQ(outcome.status, 0);
    return static_cast<double>(outcome.peak_kib);
  };
  const double short_run = peak_kib(12);
  EXPECT_LT(peak_kib(120), 1.2 * short_run);
}

TEST_F(RecoCommand, ABadRowIsOneLineAndLeavesTheEarlierResult) {
  const std::filesystem::path hits = file_of(sample());
  const std::string earlier = result(hits);
  std::ofstream(hits, std::ios::app) << "29337,0,oops\n";
  const Outcome outcome = reco(hits, {"--slice-ns", "1"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.err, "fles: hits.csv:29339: the row has 3 cells, but the header has 14\n");
  EXPECT_EQ(names_in(out), result_files({"field_used.csv"}));
  EXPECT_TRUE(invariant_part(out) == earlier);
}

TEST_F(RecoCommand, AMissingFileOrAnImpossibleSetupIsOneLine) {
  const Outcome missing = reco(scratch / "none.csv");
  EXPECT_EQ(missing.status, 1);
  EXPECT_EQ(missing.err, "fles: none.csv: cannot open: No such file or directory\n");

  const std::string setup = replaced(contents(setup_file), "scale = 1.0", "scale = 0");
  setup_file = scratch.write("setup.toml", replaced(setup, "z = 40.0", "z = 20.0"));
  const Outcome impossible = reco(sample_file);
  EXPECT_EQ(impossible.status, 1);
  EXPECT_EQ(impossible.err, "fles: setup.toml:23: station[1].z: 20 is not behind the previous station at z = 30\n");
  EXPECT_FALSE(std::filesystem::exists(out));
}

TEST_F(RecoCommand, AnAbsentBackEndIsAnErrorAndNotAFallback) {
  const Outcome outcome = reco(sample_file, {"--backend", "cuda"}, {"env", "CUDA_VISIBLE_DEVICES="});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, testing::MatchesRegex("fles: [^\n]*(CUDA|cuda)[^\n]*\n"));
  EXPECT_FALSE(std::filesystem::exists(out));
}

TEST_F(RecoCommand, ABadOptionIsNamedInOneLine) {
  for (const Words& options : std::vector<Words>{
           {"--backend", "abacus"}, {"--threads", "-1"}, {"--slice-ns", "0"}, {"--gpus", "all"}, {"--thread", "2"}}) {
    const Outcome outcome = reco(sample_file, options);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, testing::MatchesRegex("fles: [^\n]*" + options[0] + "[^\n]*\n"));
  }
}

TEST_F(RecoCommand, HasHelpWithAnExampleAndAVersion) {
  const Outcome help = run({FLES_PROGRAM, "reco", "--help"});
  EXPECT_EQ(help.status, 0);
  EXPECT_THAT(help.out, HasSubstr("Example:\n  fles reco --setup"));
  EXPECT_THAT(run({FLES_PROGRAM, "--version"}).out, testing::MatchesRegex("fles [0-9.]+\n"));
}

}  // namespace
}  // namespace fles::io::test
