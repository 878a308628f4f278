// The selection's options and tables, through the real program.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "io/hits/hit_reader.hpp"
#include "io/setup/menu_file.hpp"
#include "io/setup/setup_file.hpp"
#include "io/text/table_reader.hpp"
#include "tests/cli/process.hpp"

namespace fles::io::test {
namespace {

using testing::HasSubstr;
using Json = nlohmann::json;
using Rows = std::vector<Words>;

Words split(const std::string& text, char separator) {
  Words words;
  std::istringstream stream(text);
  for (std::string word; std::getline(stream, word, separator);) words.push_back(word);
  return words;
}

class Selection : public testing::Test {
 protected:
  Outcome reco(const std::string& out, const Words& options) const {
    Words words{FLES_PROGRAM, "reco", "--setup", kSample / "setup.toml", hits_file, "--out", scratch / out};
    words.insert(words.end(), options.begin(), options.end());
    return run_process(words, scratch);
  }

  /// The summary of a run that must succeed.
  Json run(const std::string& out, Words options = {}) const {
    options.insert(options.end(), {"--menu", menu_file});
    EXPECT_EQ(reco(out, options).err, "");
    return Json::parse(contents(scratch / out / "summary.json"));
  }

  Rows rows(const std::string& table, const Words& columns) const {
    Rows result;
    for (TableReader reader(scratch / table, columns); reader.next_row();) {
      Words& row = result.emplace_back();
      while (row.size() < columns.size()) row.emplace_back(reader.text(row.size()));
    }
    return result;
  }

  /// The masses of a result's candidates by their channel and hits, which do not depend on the other tracks.
  std::map<std::string, double> masses(const std::string& out) const {
    std::map<std::string, std::string> hits_of;
    for (const Words& row : rows(out + "/tracks.csv", {"track_id", "hit_ids"})) hits_of[row[0]] = row[1];
    std::map<std::string, double> result;
    for (const Words& row : rows(out + "/candidates.csv", {"channel", "track_ids", "mass"})) {
      std::string key = row[0];
      for (const std::string& track : split(row[1], ' ')) key += ", " + hits_of.at(track);
      result[key] = std::stod(row[2]);
    }
    return result;
  }

  Scratch scratch;
  std::filesystem::path hits_file = kSample / "hits.csv.zst";
  std::filesystem::path menu_file = kSampleMenu;
};

TEST_F(Selection, TablesAndSummaryAgree) {
  const Json summary = run("out");
  EXPECT_EQ(contents(scratch / "out/menu.toml"), contents(menu_file));
  EXPECT_GT(summary["selection_seconds"], 0);

  std::map<std::string, std::string> event_of;
  std::map<std::string, int> tracks;
  for (const Words& row : rows("out/tracks.csv", {"track_id", "event_id"})) ++tracks[event_of[row[0]] = row[1]];
  std::map<std::string, int> candidates;
  for (const Words& row : rows("out/candidates.csv", {"event_id", "track_ids"})) {
    ++candidates[row[0]];
    for (const std::string& track : split(row[1], ' ')) EXPECT_EQ(event_of.at(track), row[0]);
  }
  std::map<std::string, int> accepted;
  int selected = 0;
  const Rows events = rows("out/events.csv", {"event_id", "tracks", "candidates", "selected", "triggers", "lines"});
  for (const Words& row : events) {
    EXPECT_EQ(std::stoi(row[1]), tracks[row[0]]);
    EXPECT_EQ(std::stoi(row[2]), candidates[row[0]]);
    selected += std::stoi(row[3]);
    int triggers = 0;
    for (const std::string& line : split(row[5], ' ')) {
      ++accepted[line];
      triggers |= 1 << summary["lines"][line]["bit"].get<int>();
    }
    EXPECT_EQ(std::stoi(row[4]), triggers);
  }
  EXPECT_EQ(summary["events"], events.size());
  EXPECT_EQ(summary["events_selected"], selected);
  EXPECT_EQ(summary["candidates"], masses("out").size());
  for (const char* line : {"busy", "strange"}) {
    EXPECT_GT(accepted[line], 0);
    EXPECT_EQ(summary["lines"][line]["accepted"], accepted[line]);
  }
  EXPECT_GT(summary["lines"]["strange"]["seen"], accepted["strange"]);
}

TEST_F(Selection, SelectedHitsAreThoseOfTheSelectedRangesForAnySlicing) {
  run("out", {"--slice-ns", "1"});
  std::vector<TimeRange> ranges;
  for (const Words& row : rows("out/events.csv", {"selected", "hits_begin_ns", "hits_end_ns"})) {
    if (row[0] == "1") ranges.push_back({std::stoll(row[1]), std::stoll(row[2])});
  }
  const fles::Setup setup = read_setup(kSample / "setup.toml");
  const Hits all = read_hits(hits_file, setup);
  const Hits expected = filtered(all, [&](const Hit& hit) {
    return std::ranges::any_of(ranges, [&](TimeRange range) { return range.contains(hit.time.ns); });
  });
  EXPECT_TRUE(!expected.empty() && expected.size() < all.size());
  EXPECT_TRUE(read_hits(scratch / "out/selected_hits.csv", setup) == sorted_by_time(expected));
}

TEST_F(Selection, KeepingTheSelectedDropsOtherRowsButNoCount) {
  Json all = run("all");
  Json some = run("some", {"--keep", "selected"});
  std::set<std::string> selected;
  for (const Words& row : rows("all/events.csv", {"event_id", "selected"})) {
    if (row[1] == "1") selected.insert(row[0]);
  }
  for (const std::string table : {"tracks", "events", "candidates"}) {
    const Words lines = split(contents(scratch / "all" / (table + ".csv")), '\n');
    std::string expected = lines[0] + '\n';
    std::size_t line = 0;
    for (const Words& row : rows("all/" + table + ".csv", {"event_id", "x"})) {
      if (++line; selected.contains(row[0])) expected += lines[line] + '\n';
    }
    EXPECT_TRUE(contents(scratch / "some" / (table + ".csv")) == expected) << table;
    EXPECT_EQ(some[table + "_stored"], std::ranges::count(expected, '\n') - 1);
    EXPECT_TRUE(some[table + "_stored"] > 0 && some[table + "_stored"] < some[table]) << table;
  }
  EXPECT_TRUE(contents(scratch / "some/selected_hits.csv") == contents(scratch / "all/selected_hits.csv"));
  for (const char* key : {"tracks", "events", "events_selected", "candidates", "lines", "cut_flows"}) {
    EXPECT_EQ(some[key], all[key]) << key;
  }
  EXPECT_EQ(some["keep"], "selected");
}

TEST_F(Selection, SelectedHitsGiveTheCandidatesAgain) {
  run("first", {"--keep", "selected"});
  hits_file = scratch / "first/selected_hits.csv";
  run("again");
  const auto first = masses("first");
  const auto again = masses("again");
  ASSERT_GT(first.size(), 3U);
  for (const auto& [key, mass] : first) {
    ASSERT_TRUE(again.contains(key)) << key;
    EXPECT_NEAR(again.at(key), mass, 1e-4);
  }
}

TEST_F(Selection, AUserAddsAChannelAndALineToThePrintedMenu) {
  const Outcome printed = run_process({FLES_PROGRAM, "menu"}, scratch);
  EXPECT_EQ(printed.out, default_menu_text());
  const Outcome usual = reco("usual", {});
  EXPECT_THAT(usual.out, testing::ContainsRegex("\n[1-9][0-9]* events with [1-9][0-9]* candidates, [0-9]+ selected"));
  EXPECT_EQ(contents(scratch / "usual/menu.toml"), printed.out);

  menu_file = scratch.write("mine.toml", printed.out + R"(
[[channel]]
name = "my-rho"
pdg = 113
mass = 0.775
daughters = [{ particle = "pi+", cuts.pt.min = 0.7 }, { particle = "pi-", cuts.pt.min = 0.7 }]
cuts.mass = { min = 0.6, max = 0.9 }

[[line]]
name = "my-line"
channels = ["my-rho"]
)");
  const Json summary = run("mine");
  EXPECT_GT(summary["lines"]["my-line"]["accepted"], 0);
  EXPECT_FALSE(summary["cut_flows"]["my-rho"].empty());
  const Words columns{"channel", "pdg", "mass", "track_ids"};
  Rows mine = rows("mine/candidates.csv", columns);
  EXPECT_GT(std::erase_if(mine, [](const Words& row) { return row[0] == "my-rho" && row[1] == "113"; }), 0U);
  EXPECT_TRUE(mine == rows("usual/candidates.csv", columns));
}

TEST_F(Selection, ABadMenuOrKeepIsOneLine) {
  const Outcome mistake = reco("out", {"--menu", scratch.write("bad.toml", "[[line]]\nname = 'a'\nprescal = 2\n")});
  EXPECT_EQ(mistake.status, 1);
  EXPECT_EQ(mistake.err, "fles: bad.toml:3: line[0].prescal: unknown key; the nearest known one is prescale\n");
  EXPECT_EQ(reco("out", {"--menu", scratch / "none"}).err, "fles: none: cannot open: No such file or directory\n");
  EXPECT_THAT(reco("out", {"--menu", ""}).err, HasSubstr("--menu: the name is empty"));
  EXPECT_THAT(reco("out", {"--keep", "some"}).err, HasSubstr("--keep: some not in {all,selected}"));
  EXPECT_FALSE(std::filesystem::exists(scratch / "out"));
}

}  // namespace
}  // namespace fles::io::test
