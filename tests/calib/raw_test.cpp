// A small strip tracker in a field, from the simulator's raw data to its physics.

#include <fmt/core.h>

#include <set>

#include "calib/clocks.hpp"
#include "io/flesnet/mapping.hpp"
#include "io/hits/hit_reader.hpp"
#include "io/setup/setup_file.hpp"
#include "reco/detector/layout.hpp"
#include "sim/random.hpp"
#include "tests/calib/commands.hpp"

namespace fles::io::test {
namespace {

class Strips : public Commands {
 protected:
  void simulate(const Words& options) const {
    std::string text =
        "[target]\nposition = [0, 0, 0]\nbeam_sigma = 0.05\nthickness = 0.025\n[field]\nmap = \"" FLES_SOURCE_DIR
        "/config/field.csv.zst\"\n";
    for (int z = 30; z <= 80; z += 10) {
      text += fmt::format(
          "[[station]]\ndetector = \"sts\"\nz = {}\nhalf_size = [{}, 6.2]\nradiation_lengths = "
          "0.0095\nstrip_angles_deg = [0, 7.5]\n"
          "readout = {{strip_lengths = [6.2]}}\n",
          z, z / 5);
    }
    Words words{"simulate", "--setup", scratch.write("design.toml", text), "--out", set, "--rate", "3e6",
                "--events", "200"};
    words.insert(words.end(), options.begin(), options.end());
    fles(words);
  }
};

TEST_F(Strips, OneAlignmentOfRawDataGivesAPerfectDetectorsPhysics) {
  simulate({"--format", "csv,tsa", "--embed", "lambda:1"});
  fles({"reco", set / "digis.tsa", "--setup", set / "setup.toml", "--out", out});
  const nlohmann::json perfect = json_of({"qa", set, out, "--json", "--no-html"});
  simulate({"--format", "csv,tsa", "--embed", "lambda:1", "--misalignment", "0.01", "--rotation", "0.001",
            "--clock-offsets-ns", "10", "--walk-ns", "15", "--uncalibrated"});
  const std::string before = fles({"reco", set / "digis.tsa", "--setup", set / "setup.toml", "--out", out});
  EXPECT_THAT(before, testing::AllOf(HasSubstr("Alignment: "), HasSubstr("the sensors of station"),
                                     HasSubstr("clocks of the sensors")));

  fles({"align", set / "digis.tsa", "--setup", set / "setup.toml", "--out", aligned});
  EXPECT_THAT(fles({"reco", set / "digis.tsa", "--setup", aligned / "setup.toml", "--mapping", aligned / "mapping.toml",
                    "--out", out}),
              HasSubstr("are in place"));
  const nlohmann::json mended = json_of({"qa", set, out, "--json", "--no-html"});
  EXPECT_GT(mended.at("eff_all").get<double>(), perfect.at("eff_all").get<double>() - 0.01);
  EXPECT_LT(mended.at("momentum_resolution").get<double>(), 1.1 * perfect.at("momentum_resolution").get<double>());
  const Mapping mapping = flesnet::read_mapping(aligned / "mapping.toml");
  const auto& walk = mapping.equipment.begin()->second.front().value().walk_ns;
  EXPECT_NEAR(walk[14] - walk[0], 14, 1.1);
  for (const auto& [eq_id, asics] : mapping.equipment) {
    for (const std::optional<Asic>& asic : asics) EXPECT_LT(asic ? std::abs(asic->time_offset_ns) : 0, 60) << eq_id;
  }

  // The tracks' hits are aligned, and the raw ones are not. Both read back as the same hits.
  EXPECT_THAT(contents(out / "hits.csv"), HasSubstr(",aligned\n"));
  const fles::Setup used = read_setup(aligned / "setup.toml");
  fles({"convert", set / "digis.tsa", "--setup", aligned / "setup.toml", "--mapping", aligned / "mapping.toml", "--out",
        scratch / "all.csv"});
  const Hits all = read_hits(scratch / "all.csv", used);
  const Hits on_tracks = read_hits(out / "hits.csv", used);
  const std::vector<double> as_written = column_of(out / "hits.csv", "x");
  double moved = 0;
  for (std::size_t row = 0; row < 100; ++row) {
    const Hit original = all[std::ranges::find(all.id, on_tracks.id[row]) - all.id.begin()];
    EXPECT_NEAR(on_tracks.x[row], original.x, 1e-5);
    moved += std::abs(as_written[row] - original.x) / 100;
  }
  EXPECT_GT(moved, 0.003);
  EXPECT_THAT(attempt({"align", out / "hits.csv", "--setup", aligned / "setup.toml", "--out", scratch / "again"}).err,
              HasSubstr("aligned already"));
}

TEST_F(Strips, AFewDozenDecaysTakeABowOutOfTheSurvey) {
  simulate({"--format", "csv", "--embed", "lambda:1"});
  const auto resolution_with = [&](const std::filesystem::path& setup) {
    fles({"reco", set / "hits.csv", "--setup", setup, "--out", out});
    return json_of({"qa", set, out, "--json", "--no-html"}).at("momentum_resolution").get<double>();
  };
  std::string text = contents(scratch / "design.toml");
  for (int station = 0; station < 6; ++station)
    text += fmt::format("[[alignment]]\nstation = {}\nshift = [{}, 0, 0]\n", station, 0.008 * station * (station - 5));
  const auto bowed = scratch.write("bowed.toml", text);
  const double perfect = resolution_with(set / "setup.toml");
  EXPECT_GT(resolution_with(bowed), 5 * perfect);
  fles({"align", set / "hits.csv", "--setup", bowed, "--out", aligned});
  EXPECT_LT(resolution_with(aligned / "setup.toml"), 1.15 * perfect);
}

TEST(DigiClocks, AFewDigisThatMeetCollisionsByChanceGiveNoOffset) {
  const fles::Setup setup = read_setup(FLES_SOURCE_DIR "/config/setup.toml");
  const std::vector<Module> modules = lay_out_modules(setup);
  sim::Random random(1);
  calib::Chunk chunk{.core = {0, 300'000}};
  const auto add = [&](double ns, std::size_t module, int channel) {
    chunk.digis.push_back({.time_ns = std::llround(ns),
                           .address = modules[module].address,
                           .channel = static_cast<std::uint16_t>(channel),
                           .charge = 10});
  };
  // Twenty modules see every collision, and the others only a few clusters of noise.
  for (double ns = 0; ns < 300'000; ns += random.uniform(0, 2000)) {
    for (std::size_t digi = 0; digi < 400; ++digi) add(ns + random.gaussian(4), digi % 20, static_cast<int>(digi));
  }
  for (std::size_t module = 20; module < modules.size(); ++module) {
    for (int cluster = 0; cluster < 4 + static_cast<int>(module % 7); ++cluster) {
      const double ns = random.uniform(0, 300'000);
      for (int strip = 0; strip < 3; ++strip) add(ns, module, 100 * cluster + strip);
    }
  }
  chunk.digis = sorted_by_time(chunk.digis);
  calib::Recording recording;
  recording.append(chunk);
  const calib::DigiClocks clocks(recording, setup, {});
  const auto is_far = [](const auto& sides) { return std::abs(sides[0]) > 30; };
  EXPECT_LT(std::ranges::count_if(clocks.offsets, is_far), 20) << "of a thousand";
  EXPECT_GE(clocks.sides_found, 40U);
}

TEST_F(Strips, HotChannelsAreMaskedAndTheTargetIsFound) {
  const Words flaws{"--format", "slices", "--hot-channels", "1e-4", "--hot-hz", "2e6", "--clock-offsets-ns", "100"};
  simulate(flaws);
  std::size_t hot = 0;
  for (const ModuleConstants& module : read_setup(set / "setup.toml").modules) hot += module.masked_channels.size();
  ASSERT_GT(hot, 3U);
  const auto wrong =
      scratch.write("wrong.toml", replaced(contents(scratch / "design.toml"), "[0, 0, 0]", "[0.2, 0, -0.5]"));
  fles({"align", set / "digis.slices", "--setup", wrong, "--out", aligned});

  const fles::Setup truth = read_setup(set / "setup.toml"), found = read_setup(aligned / "setup.toml");
  std::vector<double> errors;
  for (const ModuleConstants& module : truth.modules) {
    const auto own = std::ranges::find(found.modules, module.address, &ModuleConstants::address);
    ASSERT_NE(own, found.modules.end());
    EXPECT_EQ(own->masked_channels, module.masked_channels);
    errors.push_back(own->time_offset - module.time_offset);
  }
  std::ranges::sort(errors);
  EXPECT_LT(errors.back() - errors.front(), 3);
  EXPECT_THAT(found.target.position, testing::Each(testing::DoubleNear(0, 0.025)));
  EXPECT_NEAR(found.target.position[2], 0, 0.01);
  EXPECT_NEAR(found.target.beam_sigma, 0.05, 0.015);
}

TEST_F(Strips, ADeadBoardsChannelsAreNamed) {
  simulate({"--format", "tsa", "--collisions", "central", "--embed", "k0s:5"});
  Mapping mapping = flesnet::read_mapping(set / "mapping.toml");
  Asic& asic = mapping.equipment.begin()->second.at(3).value();
  asic.masked.set();
  fles({"reco", set / "digis.tsa", "--setup", set / "setup.toml", "--mapping",
        scratch.write("mapping.toml", flesnet::mapping_text(mapping)), "--out", out});
  const nlohmann::json report = json_of({"qa", out, "--json"});
  EXPECT_NEAR(report.at("dead_channels").get<double>(), kAsicChannels + 2, 2);
  EXPECT_EQ(report.at("hot_channels"), 0);
  EXPECT_NEAR(report.at("decays").at("k0s").at("mass").get<double>(), 0.4976, 0.003);
}

TEST_F(Strips, ExplainNamesTheCutThatWasTightened) {
  simulate({"--format", "csv", "--embed", "k0s:1"});
  const auto settings = scratch.write("settings.toml", "[finder]\ntriplet_chi2 = 0.05\n");
  const auto menu = scratch.write("menu.toml", replaced(fles({"menu"}), "pi+\", cuts = { chi2_primary.min = 8",
                                                        "pi+\", cuts = { p.min = 5, chi2_primary.min = 8"));
  const auto commonest = [&](const char* name) {
    const nlohmann::ordered_json losses =
        nlohmann::ordered_json::parse(fles({"qa", set, out, "--json", "--no-html"})).at("losses");
    return losses.at(name).begin().key();
  };
  const auto explained = [&](const std::string& cause) {
    const std::string list = fles({"explain", set, out});
    const std::size_t end = list.find(cause);
    const std::size_t begin = list.rfind('\n', end) + 1;
    return fles({"explain", set, out, list.substr(begin, end - begin)});
  };
  fles({"reco", set, "--out", out, "--settings", settings});
  EXPECT_EQ(commonest("tracks"), "triplets: finder.triplet_chi2");
  EXPECT_THAT(explained(",track,triplets,finder.triplet_chi2"), HasSubstr("the cut is 0.05, and the particle needs"));
  fles({"reco", set, "--out", out, "--menu", menu});
  EXPECT_EQ(commonest("k0s"), "daughters: k0s.pi+.p.min");
  EXPECT_THAT(explained(",k0s,daughters,k0s.pi+.p.min"), HasSubstr("the cut is 5, and the decay needs"));
  EXPECT_THAT(attempt({"explain", set, out, "999999999"}).err, HasSubstr("no particle_id 999999999"));
}

TEST_F(Commands, McbmTracksWithItsTrdAndTof) {
  const std::string setup = FLES_SOURCE_DIR "/config/mcbm-2021-setup.toml";
  std::set<std::uint32_t> cabled;
  for (const auto& [eq_id, links] : flesnet::read_mapping(FLES_SOURCE_DIR "/config/mcbm-2021.toml").equipment) {
    for (const std::optional<Asic>& asic : links) cabled.insert(asic.value_or(Asic{}).address);
  }
  for (const SensorGeometry& sensor : read_setup(setup).sensors) EXPECT_TRUE(cabled.contains(sensor.address.value()));

  fles({"simulate", "--setup", setup, "--events", "200", "--beam-energy", "2", "--format", "csv,tsa", "--out", set});
  fles({"reco", set, "--out", out});
  const nlohmann::json figures = json_of({"qa", set, out, "--json", "--no-html"});
  EXPECT_GT(figures.at("eff_fast_primary").get<double>(), 0.94);
  EXPECT_LT(figures.at("ghost_rate").get<double>(), 0.05);
  EXPECT_GT(figures.at("event_efficiency").get<double>(), 0.9);
  const std::size_t from_hits = column_of(out / "tracks.csv", "chi2").size();
  fles({"reco", set / "digis.tsa", "--setup", setup, "--out", scratch / "raw"});
  EXPECT_NEAR(static_cast<double>(column_of(scratch / "raw/tracks.csv", "chi2").size()), static_cast<double>(from_hits),
              30);
  EXPECT_THAT(fles({"align", set / "digis.tsa", "--setup", setup, "--out", aligned}), HasSubstr("After: "));
}

}  // namespace
}  // namespace fles::io::test
