// A detector that is not as its setup says gives the right physics or a refusal, through the real program.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "io/hits/hit_reader.hpp"
#include "io/hits/hit_writer.hpp"
#include "io/setup/setup_file.hpp"
#include "io/text/table_reader.hpp"
#include "reco/data/time_after.hpp"
#include "tests/cli/process.hpp"

namespace fles::io::test {
namespace {

class Physics : public testing::Test {
 protected:
  [[nodiscard]] Outcome attempt(Words words) const {
    words.insert(words.begin(), FLES_PROGRAM);
    return run_process(words, scratch);
  }
  void fles(const Words& words) const {
    const Outcome outcome = attempt(words);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
  }
  [[nodiscard]] nlohmann::json summary() const { return nlohmann::json::parse(contents(out / "summary.json")); }
  [[nodiscard]] static std::string shipped(const std::string& name) { return FLES_SOURCE_DIR "/config/" + name; }

  Scratch scratch;
  std::filesystem::path set = scratch / "set";
  std::filesystem::path out = scratch / "out";
};

TEST_F(Physics, SensorsOrClocksThatAreOffSplitNoCollision) {
  for (const Words& flaw : {Words{"--misalignment", "0.01", "--rotation", "0.001"}, Words{"--clock-offsets-ns", "5"}}) {
    Words words{"reco", "--simulate", "--events", "40", "--uncalibrated", "--out", out};
    words.insert(words.end(), flaw.begin(), flaw.end());
    fles(words);
    EXPECT_NEAR(summary().at("events").get<double>(), 39, 3) << flaw.front();
  }
}

TEST_F(Physics, ATableInOtherUnitsIsRefusedWithTheCause) {
  const Hits sample = read_hits(kSample / "hits.csv.zst", read_setup(kSample / "setup.toml"));
  const auto refusal = [&](double t, float dt, float errors, float places = 1) {
    Hits hits;
    for (std::size_t row = 0; row < sample.size(); ++row) {
      Hit hit = sample[row];
      const double ns = t * (static_cast<double>(hit.time.ns) + hit.time.fraction);
      hit.time = time_after(static_cast<std::int64_t>(ns), static_cast<float>(ns - std::trunc(ns)));
      hit.dt *= dt;
      hit.x *= places;
      hit.y *= places;
      hit.dx *= errors;
      hit.dy *= errors;
      hit.dxy *= errors * errors;
      hits.push_back(hit);
    }
    write_hits(scratch / "hits.csv", hits);
    const Outcome outcome = attempt({"reco", "--setup", kSample / "setup.toml", scratch / "hits.csv", "--out", out});
    EXPECT_EQ(outcome.status, outcome.err.empty() ? 0 : 1);
    return outcome.err;
  };
  EXPECT_EQ(refusal(1, 1, 1), "");
  EXPECT_EQ(refusal(1, 1, 2), "");
  EXPECT_THAT(refusal(1e3, 1, 1), testing::HasSubstr("in ps"));
  EXPECT_THAT(refusal(1e3, 1e3, 1), testing::HasSubstr("in ns"));
  EXPECT_THAT(refusal(1e-3, 1, 1), testing::HasSubstr("faster than light"));
  EXPECT_THAT(refusal(1e-3, 1e-3, 1), testing::HasSubstr("must be in ns"));
  EXPECT_THAT(refusal(1, 1e-3, 1), testing::HasSubstr("dt seems to be in microseconds"));
  EXPECT_THAT(refusal(1, 1, 10), testing::HasSubstr("in mm"));
  EXPECT_THAT(refusal(1, 1, 1e4), testing::HasSubstr("micrometres"));
  EXPECT_THAT(refusal(1, 1, 0.01F), testing::HasSubstr("too small"));
  EXPECT_THAT(refusal(1, 1, 1, 10), testing::HasSubstr("far outside station"));
}

TEST_F(Physics, AFieldMapThatMissesTheTrackerIsRefusedUnlessItIsMeant) {
  const auto refusal = [&](const std::string& keys) {
    const std::string text = replaced(contents(shipped("setup.toml")), "map = \"field.csv.zst\"",
                                      "map = \"" + shipped("field.csv.zst") + "\"\n" + keys);
    return scratch.error_of([&] { return read_setup(scratch.write("setup.toml", text)); });
  };
  EXPECT_EQ(refusal(""), "no error");
  EXPECT_THAT(refusal("origin = [0, 0, -44]"), testing::HasSubstr("ends in strong field"));
  EXPECT_THAT(refusal("origin = [60, 50, 0]"), testing::HasSubstr("the map covers"));
  EXPECT_THAT(refusal("origin = [0, 0, 500]"), testing::HasSubstr("the map covers"));
  EXPECT_EQ(refusal("origin = [0, 0, -44]\nends_in_field = true"), "no error");

  // A map need not cover what is masked.
  const std::string upper_half = replaced(contents(shipped("setup.toml")), "map = \"field.csv.zst\"",
                                          "map = \"" + shipped("field.csv.zst") + "\"\norigin = [0, 48, 0]");
  const std::string masked =
      replaced(upper_half, "[[station]]", "[[station]]\nmasked_areas = [{x = [-99, 99], y = [-99, 0]}]");
  EXPECT_NE(scratch.error_of([&] { return read_setup(scratch.write("setup.toml", upper_half)); }), "no error");
  EXPECT_EQ(scratch.error_of([&] { return read_setup(scratch.write("setup.toml", masked)); }), "no error");
}

TEST_F(Physics, ALineWithoutItsDetectorIsUnavailable) {
  const auto available = [&](const char* line) { return summary().at("lines").at(line).value("available", true); };
  fles({"simulate", "--setup", shipped("setup.toml"), "--events", "3", "--format", "slices", "--out", set});
  for (const char* const verb : {"reco", "farm"}) {
    fles({verb, set / "digis.slices", "--setup", shipped("cbm-muon.toml"), "--out", out});
    for (const char* const line : {"jpsi-mumu", "phi-ee", "d0"}) EXPECT_FALSE(available(line)) << verb << ' ' << line;
    for (const char* const line : {"minimum-bias", "xi"}) EXPECT_TRUE(available(line)) << verb << ' ' << line;
  }
  fles({"reco", "--simulate", "--setup", shipped("cbm-muon.toml"), "--events", "2", "--out", out});
  EXPECT_TRUE(available("jpsi-mumu"));
  EXPECT_FALSE(available("jpsi-ee"));
}

TEST_F(Physics, TheSis100SetupsFireTheirLinesAndWeighProtons) {
  for (const std::string energy : {"2", "4", "10"}) {
    SCOPED_TRACE(energy + " GeV");
    fles({"reco", "--simulate", "--setup", shipped("sis100-" + energy + "gev.toml"), "--menu",
          shipped("sis100-" + energy + "gev-menu.toml"), "--beam-energy", energy, "--collisions", "central", "--events",
          "12", "--rate", "1e6", "--embed", "hypertriton:3", "--out", out});
    EXPECT_EQ(summary().at("events"), 12);
    for (const char* const line : {"high-multiplicity", "hypertriton"})
      EXPECT_GE(summary().at("lines").at(line).at("seen"), 2) << line;

    std::vector<double> masses2;
    for (TableReader table(out / "identities.csv", {"species", "mass2"}); table.next_row();) {
      const double mass2 = table.text(1).empty() ? 0 : std::stod(std::string(table.text(1)));
      if (table.text(0) == "p" && mass2 > 0) masses2.push_back(mass2);
    }
    std::ranges::sort(masses2);
    ASSERT_GT(masses2.size(), 200U);
    EXPECT_NEAR(masses2[masses2.size() / 2], 0.880, 0.015);
  }
}

TEST_F(Physics, AnyChannelOfAMenuIsEmbeddedAndAllItsDecaysAreInTheTruth) {
  const std::filesystem::path menu = scratch.write("menu.toml", R"(
[[channel]]
name = "dibaryon"
pdg = 9000100
mass = 2.4
ctau = 3
daughters = [{ particle = "d+", cuts.chi2_primary.min = 9 }, { particle = "pi+", cuts.chi2_primary.min = 9 }]
cuts = { mass = { min = 2.35, max = 2.45 }, chi2_primary.max = 20 }
)");
  fles({"simulate", "--setup", shipped("setup.toml"), "--menu", menu, "--embed", "dibaryon:10,k0s", "--events", "10",
        "--without", "interactions", "--out", set});
  fles({"reco", set, "--menu", menu, "--out", out});
  const nlohmann::json figures =
      nlohmann::json::parse(attempt({"qa", set, out, "--json", "--no-html"}).out).at("decays").at("dibaryon");
  EXPECT_GT(figures.at("efficiency"), 0.5);
  EXPECT_EQ(figures.at("in_truth"), 100);
}

}  // namespace
}  // namespace fles::io::test
