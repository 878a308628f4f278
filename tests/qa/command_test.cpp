// `fles qa` as a user runs it: against the reference sets' scorer, and with its page in a browser.

#include <gmock/gmock.h>

#include "qa/page.hpp"
#include "qa/true_scene.hpp"
#include "tests/qa/made_set.hpp"

namespace fles::qa::test {
namespace {

using io::test::Outcome;
using io::test::run_process;
using io::test::Words;
using testing::HasSubstr;
using testing::Not;

bool succeeds(const Words& words, const Scratch& scratch) {
  try {
    return run_process(words, scratch).status == 0;
  } catch (const io::FileError&) {
    return false;
  }
}

std::string output_of(const Words& words, const Scratch& scratch) {
  const Outcome outcome = run_process(words, scratch);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return outcome.out;
}

class QaReference : public testing::TestWithParam<std::pair<const char*, const char*>> {};

TEST_P(QaReference, AgreesWithItsScorer) {
  const Scratch scratch;
  const std::filesystem::path reference = FLES_SOURCE_DIR "/../shared/reference";
  if (!std::filesystem::exists(reference / "score.py")) GTEST_SKIP() << "there is no " << reference;
  if (!succeeds({"python3", "-c", "import numpy"}, scratch)) GTEST_SKIP() << "there is no python3 with numpy";

  const auto [name, events] = GetParam();
  const std::string set = scratch / "set";
  const std::string out = scratch / "out";
  output_of({"python3", "-B", reference / "make_set.py", name, set, "--events", events}, scratch);
  output_of({FLES_PROGRAM, "reco", "--setup", set + "/setup.toml", set + "/hits.csv", "--out", out}, scratch);
  const Json theirs = Json::parse(output_of({"python3", "-B", reference / "score.py", set, out}, scratch)).flatten();
  const Json ours = Json::parse(output_of({FLES_PROGRAM, "qa", set, out, "--json", "--no-html"}, scratch)).flatten();
  EXPECT_TRUE(theirs.contains("/lambda/efficiency"));
  for (const auto& [key, value] : theirs.items()) EXPECT_EQ(ours.at(key), value) << key;
}

INSTANTIATE_TEST_SUITE_P(Sets, QaReference,
                         testing::Values(std::pair("mbias", "16"), std::pair("mbias-10mhz", "16"),
                                         std::pair("central", "3"), std::pair("signal", "12")));

TEST(QaCommand, ReadsThePackedSample) {
  const Scratch scratch;
  const std::filesystem::path& sample = io::test::kSample;
  output_of({FLES_PROGRAM, "reco", "--setup", sample / "setup.toml", sample / "hits.csv.zst", "--out", scratch / "out"},
            scratch);
  const Json json = Json::parse(output_of({FLES_PROGRAM, "qa", sample, scratch / "out", "--json"}, scratch));
  EXPECT_GT(json["eff_all"], 0.95);
  EXPECT_EQ(json["lines"]["strange"]["before_prescale"], true);

  const std::string page = contents(scratch / "out/qa.html");
  EXPECT_LT(page.size(), 350'000 + 14 * Json::parse(contents(scratch / "out/summary.json"))["hits"].get<std::size_t>());
  for (const char* outside : {"href=", "https:", "src=", "url(", "<link", "@import"}) {
    EXPECT_EQ(page.find(outside), std::string::npos) << outside;
  }
}

TEST(QaCommand, ScoresDigisLikeTheirHitsAndKnowsASetFromAnother) {
  const Scratch scratch;
  const std::string set = scratch / "set";
  const std::string setup = FLES_SOURCE_DIR "/config/setup.toml";
  const auto simulate = [&](const char* seed) {
    output_of({FLES_PROGRAM, "simulate", "--setup", setup, "--events", "4", "--seed", seed, "--embed", "hypertriton:4",
               "--format", "csv,slices", "--out", set},
              scratch);
  };
  const Words qa{FLES_PROGRAM, "qa", set, scratch / "out", "--json", "--no-html"};
  const auto figures_from = [&](const char* input) {
    output_of({FLES_PROGRAM, "reco", "--setup", set + "/setup.toml", set + input, "--out", scratch / "out"}, scratch);
    return Json::parse(output_of(qa, scratch));
  };
  simulate("1");
  const Json from_hits = figures_from("/hits.csv");
  const Json from_digis = figures_from("/digis.slices");
  EXPECT_GT(from_digis["decays"]["hypertriton"]["efficiency"], 0);
  EXPECT_EQ(from_digis["findable"], from_hits["findable"]);
  // Ties in the finder go by hit ids, which differ.
  EXPECT_NEAR(from_digis["eff_all"], from_hits["eff_all"], 0.005);
  simulate("2");
  EXPECT_THAT(run_process(qa, scratch).err, HasSubstr("the result was not made from set"));
}

TEST(QaCommand, GivesNoFiguresOfTimeForHitsWithoutTimes) {
  const Scratch scratch;
  const std::string set = scratch / "set";
  const std::string setup = FLES_SOURCE_DIR "/config/setup.toml";
  output_of({FLES_PROGRAM, "simulate", "--setup", setup, "--events", "1", "--collisions", "central", "--out", set},
            scratch);
  scratch.write("set/hits.csv", replaced(replaced(contents(set + "/hits.csv"), ",t,", ",other,"), ",dt,", ",more,"));
  output_of({FLES_PROGRAM, "reco", set, "--out", scratch / "out"}, scratch);
  const Json json = Json::parse(output_of({FLES_PROGRAM, "qa", set, scratch / "out", "--json"}, scratch));
  EXPECT_NEAR(json["pull_x"], 1, 0.3);
  EXPECT_EQ(json["pull_t"], nullptr);
  EXPECT_GT(json["vertex_z_error"], 0);
  EXPECT_EQ(json["vertex_t_error"], nullptr);
}

/// The mixed tracks at 1000 ns, and collisions with two tracks at 2000 ns and with one at 3000 ns.
void write_three_collisions(MadeSet& made) {
  made.collisions = 3;
  add_mixed_tracks(made);
  for (const int collision : {1, 1, 2}) made.found({collision});
  made.write();
}

TEST(QaCommand, TellsWhatTheDisplayHolds) {
  MadeSet made;
  write_three_collisions(made);
  const auto run = [&](Words words) {
    words.insert(words.begin(), {FLES_PROGRAM, "qa", made.set(), made.out()});
    const Outcome outcome = run_process(words, made.scratch);
    return std::to_string(outcome.status) + " " + outcome.err;
  };
  EXPECT_EQ(run({"--no-html"}), "0 ");
  EXPECT_FALSE(std::filesystem::exists(made.out() / "qa.html"));
  EXPECT_THAT(run({"--display", "all"}), testing::EndsWith("are in out/qa.html\n"));
  EXPECT_THAT(run({"--display", "1500:"}), HasSubstr("holds 12 of the set's 54 hits, from 1500 to "));
  EXPECT_THAT(run({"--display", "5000:6000"}),
              HasSubstr("1 fles: no hit lies in the range of --display; the set lasts"));
  EXPECT_THAT(run({"--display", "9:3"}), HasSubstr("2 fles: --display: 9:3 does not end after it begins"));
  EXPECT_THAT(run({"--display", "1000"}), HasSubstr("2 fles: --display: 1000 is neither BEGIN:END"));
  EXPECT_THAT(run({"--html", made.scratch / "nowhere/page.html"}), HasSubstr("1 fles: nowhere/page.html"));
  EXPECT_THAT(run_process({FLES_PROGRAM, "qa", made.out(), made.set()}, made.scratch).err,
              HasSubstr("name the set first and the result second"));
}

TEST(QaCommand, LimitsTheDisplayOfALongSetAndSaysSo) {
  MadeSet made;
  made.collisions = 2;
  for (std::size_t hit = 0; hit <= kDefaultDisplayHits; ++hit) made.hit(0, hit < 1000 ? 0 : 1);
  made.write();
  const Truth truth(made.set());
  const Result result(made.out(), truth);
  EXPECT_THAT(Display(scene_of(truth, result), std::nullopt).limit, HasSubstr("holds 1000 of the set's 250001 hits"));
  EXPECT_EQ(Display(scene_of(truth, result), parse_display_range("all")).limit, "");
}

TEST(QaPage, WorksInABrowser) {
  MadeSet made;
  if (!succeeds({"chromium", "--version"}, made.scratch)) GTEST_SKIP() << "chromium is not installed";
  made.epoch_ns = 1'717'986'918'000'000'000;
  write_three_collisions(made);
  // The event display must not count these hits.
  made.layers = {"tof", "rich"};
  List ring(9);
  for (int& hit : ring) made.link(hit = made.hit(7), 0);
  made.identity(0) = {.hits = {made.hit(6)}, .ring = made.ring(ring), .mass2 = 0.02};
  made.write();
  const std::filesystem::path out = made.scratch / "<!--<b></script>{{data}}&amp;";
  std::filesystem::create_directory(out.parent_path());
  std::filesystem::rename(made.out(), out);
  output_of({FLES_PROGRAM, "qa", made.set(), out, "--display", ":1717986918000002500"}, made.scratch);
  const std::string user = "<script>" + contents(FLES_SOURCE_DIR "/tests/qa/use_page.js") + "</script>";
  const std::string page = made.scratch.write("page.html", contents(out / "qa.html") + user);

  // Its sandbox does not start as root or in a container. The page is ours, and no name resolves.
  const std::string seen =
      output_of({"chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
                 "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=" + (made.scratch / "profile").string(),
                 "--window-size=1400,1000", "--dump-dom", "file://" + page},
                made.scratch);
  ASSERT_THAT(seen, Not(HasSubstr("<canvas"))) << "the scripts did not run to their end";
  for (const char* line : {
           "failure: none",
           "result: &lt;!--&lt;b&gt;&lt;/script&gt;{{data}}&amp;amp;",
           "headline: 8 of 10 findable particles",
           "blank plots: 0",
           "cameras with a track's own ring: 1 of 2",
           "limit: The event display holds 50 of the set's 54 hits",
           "typed: 1 collision, true hits (39), fake hits (3), tracks (7), ghosts (1), lost particles (2)",
           "views with a ghost: 3",
           "pointed: Short track with 3 hits at 1000.3 ns, p = 2.000 GeV, particle code 211",
           "views with a hidden ghost: 0",
           "next: 1 collision, true hits (8), fake hits (0), tracks (2), ghosts (0), lost particles (0)",
           "dragged: 2 collisions, true hits (47), fake hits (3), tracks (9)",
       }) {
    EXPECT_THAT(seen, HasSubstr(std::string("\n") + line));
  }
}

}  // namespace
}  // namespace fles::qa::test
