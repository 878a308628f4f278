// The whole chain on CBM's setups, through the real program.

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "tests/cli/process.hpp"

namespace fles::io::test {
namespace {

using Json = nlohmann::json;

struct Experiment {
  std::string setup, channel, detector;
};

class Identification : public testing::TestWithParam<Experiment> {
 protected:
  std::string fles(Words words) const {
    words.insert(words.begin(), FLES_PROGRAM);
    const Outcome outcome = run_process(words, scratch);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
  }
  [[nodiscard]] std::string result_in(const std::string& name) const {
    std::string all;
    for (const char* file : {"tracks.csv", "identities.csv", "rings.csv", "candidates.csv", "selected_hits.csv"}) {
      all += contents(scratch / name / file);
    }
    return all;
  }

  Scratch scratch;
};

TEST_P(Identification, FindsTheJpsiAndIsTheSameHoweverTheWorkIsDone) {
  const auto& [setup, channel, detector] = GetParam();
  const std::string set = scratch / "set";
  fles({"simulate", "--setup", FLES_SOURCE_DIR "/config/" + setup, "--events", "24", "--rate", "4e6", "--embed",
        channel + ":2", "--out", set});
  fles({"reco", set, "--out", scratch / "one", "--backend", "simd"});

  const Json figures = Json::parse(fles({"qa", set, scratch / "one", "--json", "--no-html"}));
  EXPECT_GT(figures.at(detector + "_efficiency"), 0.85);
  EXPECT_GT(figures.at("trd_efficiency"), 0.9);
  EXPECT_GT(figures.at("tof_efficiency"), 0.85);
  EXPECT_GT(figures.at("decays").at(channel).at("efficiency"), 0.5);
  EXPECT_GT(Json::parse(contents(scratch / "one" / "summary.json")).at("lines").at(channel).at("accepted"), 5);

  fles({"reco", set, "--out", scratch / "kept", "--backend", "scalar", "--keep", "selected"});
  fles({"farm", set, "--out", scratch / "farm", "--backend", "simd", "--keep", "selected", "--sources", "3",
        "--workers", "2", "--slice-ns", "1"});
  EXPECT_TRUE(result_in("farm") == result_in("kept"));
  EXPECT_LT(result_in("kept").size(), result_in("one").size());
}

INSTANTIATE_TEST_SUITE_P(Cbm, Identification,
                         testing::Values(Experiment{"cbm-muon.toml", "jpsi-mumu", "much"},
                                         Experiment{"cbm-electron.toml", "jpsi-ee", "ring"}),
                         [](const auto& test) { return test.param.detector; });

}  // namespace
}  // namespace fles::io::test
