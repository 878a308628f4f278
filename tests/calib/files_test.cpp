// The files of a real detector: its setup, its cabling and the finder's settings.

#include "io/flesnet/mapping.hpp"
#include "io/setup/settings_file.hpp"
#include "io/setup/setup_file.hpp"
#include "io/setup/setup_writer.hpp"
#include "tests/calib/commands.hpp"

namespace fles::io::test {
namespace {

constexpr const char* kGroupedSensors = R"(
[units]
length = "mm"
[particles]
momentum = 4
[material]
map = "material.csv"
[sensors]
table = "sensors.csv"
[[station]]
detector = "mvd"
radiation_lengths = 0.01
[[station]]
detector = "mvd"
radiation_lengths = 0.01
[[station]]
detector = "mvd"
z = 300
half_size = [50, 50]
radiation_lengths = 0.01
[[alignment]]
station = 1
sensor = 7
shift = [1, 0, 0]
rotation = [0, 0.01, 0]
time_offset = 3
)";

TEST_F(Commands, ASetupOfSensorsMaterialAndAlignmentReadsBackAsItIsWritten) {
  scratch.write("sensors.csv",
                "sensor,station,x,y,z,half_x,half_y\n3,0,100,0,99,10,20\n4,0,120,0,101,10,20\n7,1,0,0,200,10,10\n");
  const std::string cells = "station,x,y,radiation_lengths\n2,10,-5,0.3\n2,-10,-5,0.1\n2,-10,5,0.2\n";
  const auto file = scratch.write("setup.toml", kGroupedSensors);
  scratch.write("material.csv", cells);
  EXPECT_THAT(scratch.error_of([&] { return read_setup(file); }), HasSubstr("the grid lacks the node (10, 5)"));
  scratch.write("material.csv", cells + "3,10,5,0.4\n");
  EXPECT_THAT(scratch.error_of([&] { return read_setup(file); }), HasSubstr("a station of the tracker, from 0 to 2"));
  scratch.write("material.csv", cells + "2,10,5,0.4\n");

  const fles::Setup given = read_setup(file);
  const std::string text = setup_text(given, "");
  const fles::Setup setup = read_setup(scratch.write("again.toml", text));
  EXPECT_EQ(setup_text(setup, ""), text);
  EXPECT_FALSE(setup.has_target);
  EXPECT_EQ(setup.momentum, 4);
  EXPECT_EQ(setup.hit_file_unit, given.hit_file_unit);
  EXPECT_DOUBLE_EQ(setup.stations[0].z, 10);
  EXPECT_THAT(setup.stations[0].half_size, testing::ElementsAre(13, 2));
  EXPECT_FLOAT_EQ(setup.stations[2].radiation_lengths_at(1.9, -0.1), 0.3F);
  EXPECT_FLOAT_EQ(setup.stations[2].radiation_lengths_at(2.1, -0.1), 0.01F);
  EXPECT_DOUBLE_EQ(setup.alignment.at(0).shift[0], 0.1);

  scratch.write("setup.toml", replaced(kGroupedSensors, "sensor = 7", "sensor = 3"));
  EXPECT_EQ(scratch.error_of([&] { return read_setup(file); }),
            "setup.toml:23: alignment[0].sensor: station 1 has no sensor 3 (lengths in cm)");
}

TEST(MappingText, ReadsBackWithAllThatAnAsicMayHave) {
  Mapping mapping = flesnet::read_mapping(FLES_SOURCE_DIR "/config/mcbm-2021.toml");
  int count = 0;
  for (auto& [eq_id, links] : mapping.equipment) {
    for (std::optional<Asic>& asic : links) {
      if (++count % 11 == 0) asic.reset();
      if (!asic) continue;
      asic->time_offset_ns = count % 7 - 3;
      asic->adc_gain = 1 + count % 2 * 0.25;
      asic->walk_ns[count % 5] = count % 3 - 0.5;
      asic->min_adc = count % 4;
      asic->channel_map = count % 5 == 0 ? ChannelMap::k2025 : ChannelMap::kOlder;
      asic->masked[count % kAsicChannels] = true;
    }
  }
  const Mapping again = flesnet::parse_mapping(flesnet::mapping_text(mapping), "mapping.toml");
  const auto all_of = [](const Asic& a) {
    return std::tie(a.address, a.number, a.time_offset_ns, a.adc_offset, a.adc_gain, a.channel_map, a.walk_ns,
                    a.min_adc, a.masked);
  };
  for (const auto& [eq_id, links] : mapping.equipment) {
    for (std::size_t link = 0; link < kLinks; ++link)
      EXPECT_TRUE(all_of(links[link].value_or(Asic{})) == all_of(again.equipment.at(eq_id)[link].value_or(Asic{})))
          << link;
  }
}

TEST_F(Commands, SettingsArePrintedReadAndPartOfARunsIdentity) {
  Settings settings;
  read_settings(scratch.write("settings.toml", fles({"settings"})), settings);
  EXPECT_EQ(describe_finder(settings), "ca");
  const auto file =
      scratch.write("settings.toml", "format_version = 1\n[Finder]\nTriplet_chi2 = 12,5\n[[pass]]\nmin_stations = 3\n");
  read_settings(file, settings);
  EXPECT_EQ(settings.finder.triplet_chi2, 12.5F);
  EXPECT_EQ(settings.passes, std::vector{Pass{.min_stations = 3}});
  for (const auto& [text, message] :
       {std::pair{"[finder]\ntriplet_chi = 1",
                  "bad.toml:2: finder.triplet_chi: unknown key; the nearest known one is triplet_chi2"},
        {"[[pass]]\nmin_momentum = 0", "bad.toml:2: pass[0].min_momentum: expected a number from"},
        {"format_version = 2\nnew = 1", "version 2 is unknown"}}) {
    const auto bad = scratch.write("bad.toml", text);
    EXPECT_THAT(scratch.error_of([&] {
      read_settings(bad, settings);
      return 0;
    }),
                HasSubstr(message));
  }

  const Words input{"--setup", kSample / "setup.toml", kSample / "hits.csv.zst", "--out"};
  const auto run = [&](const char* verb, const std::filesystem::path& folder, const Words& more) {
    Words words{verb};
    for (const Words& part : {input, Words{folder}, more}) words.insert(words.end(), part.begin(), part.end());
    return attempt(words);
  };
  EXPECT_EQ(run("reco", out, {"--settings", file}).status, 0);
  EXPECT_EQ(run("farm", scratch / "farm", {"--settings", file}).status, 0);
  EXPECT_EQ(contents(out / "tracks.csv"), contents(scratch / "farm/tracks.csv"));
  EXPECT_THAT(column_of(out / "tracks.csv", "pass"), testing::Each(0));
  EXPECT_THAT(contents(scratch / "farm/summary.json"), HasSubstr("ca (finder.triplet_chi2 = 12.5, pass[0]."));
  EXPECT_THAT(run("farm", scratch / "farm", {"--resume"}).err, HasSubstr("another finder"));
}

}  // namespace
}  // namespace fles::io::test
