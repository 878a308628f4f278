#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "tests/cli/process.hpp"
#include "tests/reco/rich/scene.hpp"

namespace fles::io::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

/// Three events: two rings, nothing, and one ring.
std::string events(double scale = 1) {
  std::ostringstream text;
  for (const int rings : {2, 0, 1}) {
    fles::test::Scene scene(1, scale);
    for (int ring = 0; ring < rings; ++ring) {
      scene.add({.x = 6.0 * ring, .y = -130, .a = 4.75, .b = 4.75, .hits = 24, .width = 0});
    }
    text << "7 " << scene.hits.size() << '\n';
    for (std::size_t row = 0; row < scene.hits.size(); ++row)
      text << scene.hits.x[row] << ' ' << scene.hits.y[row] << '\n';
  }
  return text.str();
}

class RingsCommand : public testing::Test {
 protected:
  Outcome run(Words words) {
    words.insert(words.begin(), FLES_PROGRAM);
    return run_process(words, scratch);
  }
  Outcome rings(const std::string& text, Words options = {}) {
    options.insert(options.begin(), {"rings", scratch.write("events.txt", text)});
    return run(options);
  }
  json summary(const std::string& text, Words options = {}) {
    options.emplace_back("--json");
    const Outcome outcome = rings(text, options);
    EXPECT_EQ(outcome.err, "");
    json parsed = json::parse(outcome.out);
    parsed.erase("seconds");
    return parsed;
  }

  Scratch scratch;
};

TEST_F(RingsCommand, SummarisesWritesAndDraws) {
  const json found = summary(events(), {"--out", scratch / "out", "--draw", "5"});
  EXPECT_EQ(found.at("events"), 3);
  EXPECT_EQ(found.at("hits"), 72);
  EXPECT_EQ(found.at("rings"), 3);
  EXPECT_NEAR(found.at("peak_radius"), 4.75, 1e-6);
  EXPECT_NEAR(found.at("mean_radius"), 4.75, 0.02);
  EXPECT_THAT(names_in(scratch / "out"), ElementsAre("event-1.svg", "event-3.svg", "rings.csv"));
  const std::string table = contents(scratch / "out/rings.csv");
  EXPECT_THAT(table, StartsWith("ring_id,hit_ids,x,y,t,radius,a,b,phi,spread\n10000000,"));
  EXPECT_THAT(table, HasSubstr("\n30000000,"));
  EXPECT_THAT(contents(scratch / "out/event-1.svg"), HasSubstr("48 hits, 2 rings"));
  EXPECT_THAT(rings(events()).out, HasSubstr("The radius peaks at 4.75 cm"));
}

TEST_F(RingsCommand, TakesTheFileAsPeopleSaveIt) {
  const json expected = summary(events());
  for (const std::string& text :
       {replaced(events(), "\n", "\r\n"), replaced(events(), " ", "\t"), replaced(events(), " ", ", "),
        "\xEF\xBB\xBF# title\n" + replaced(events(), "\n", " \n\n")}) {
    EXPECT_EQ(summary(text), expected);
  }
}

TEST_F(RingsCommand, TakesOtherOpticsAndCuts) {
  EXPECT_EQ(summary(events(3)).at("rings"), 0);
  EXPECT_EQ(summary(events(3), {"--radius", "14", "--pixel", "1.8"}).at("rings"), 3);
  EXPECT_EQ(summary(events(), {"--menu", scratch.write("menu.toml", "[rings]\nmin_hits = 30\n")}).at("rings"), 0);
  EXPECT_THAT(rings(events(), {"--menu", scratch.write("menu.toml", "[rings]\npasses = 0\n")}).err,
              HasSubstr("menu.toml:2: rings.passes: 0 is not between 1 and 8"));
}

TEST_F(RingsCommand, NamesWhatIsWrongAndWritesNothing) {
  for (const auto& [text, error] : std::vector<std::pair<std::string, std::string>>{
           {"", "events.txt: it holds no event"},
           {"1 3\n0 0\n", "events.txt:2: the file ends after 1 of the 3 hits of event 1"},
           {"1 1\n0 0\n1.5 2\n", "events.txt:3: expected the next event's number"},
           {"1 1\n0,5 1,5\n", "events.txt:2: expected a hit's x and y with decimal points, not '0,5 1,5'"},
           {"1 1\n1e9 0\n", "events.txt:2: x and y must lie within"},
           {"hit_id,station,x\n", "a table of hits needs its setup"}}) {
    const Outcome outcome = rings(text, {"--out", scratch / "out"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr(error));
    EXPECT_THAT(names_in(scratch / "out"), ElementsAre());
  }
  EXPECT_THAT(run({"rings", kSample}).err, HasSubstr("the setup has no RICH"));
}

TEST_F(RingsCommand, FindsInASetTheRingsOfTheWholeChain) {
  const std::string setup = FLES_SOURCE_DIR "/config/cbm-electron.toml";
  ASSERT_EQ(run({"simulate", "--setup", setup, "--events", "6", "--rate", "2e6", "--out", scratch / "set"}).status, 0);
  ASSERT_EQ(run({"reco", scratch / "set", "--out", scratch / "chain"}).status, 0);
  ASSERT_EQ(run({"rings", scratch / "set", "--out", scratch / "alone"}).status, 0);
  const auto without_ids = [&](const std::string& folder) {
    std::istringstream table(contents(scratch / folder / "rings.csv"));
    std::vector<std::string> rows;
    for (std::string row; std::getline(table, row);) rows.push_back(row.substr(row.find(',')));
    return rows;
  };
  EXPECT_GT(without_ids("alone").size(), 20U);
  EXPECT_EQ(without_ids("alone"), without_ids("chain"));
}

TEST_F(RingsCommand, PeaksAtAnElectronsRadiusInCbmsFile) {
  const std::filesystem::path file = FLES_SOURCE_DIR "/../shared/public/rich/events.txt";
  if (!exists(file)) GTEST_SKIP() << file << " is absent";
  const json found = json::parse(run({"rings", file, "--json"}).out);
  EXPECT_EQ(found.at("events"), 100);
  EXPECT_NEAR(found.at("peak_radius"), 4.75, 0.25);
  EXPECT_GT(found.at("rings"), 3000);
}

}  // namespace
}  // namespace fles::io::test
