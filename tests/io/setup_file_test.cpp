#include "io/setup/setup_file.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>

#include "io/setup/field_file.hpp"
#include "tests/io/fixtures.hpp"

namespace fles::io {
namespace {

using test::replaced;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::StartsWith;

const std::string kSetup = R"(target.position = [0, 0.5, -1]
target.beam_sigma = 0.05
[field]
ends_in_field = true
map = "f.csv"
scale = -2
[[station]]
detector = "mvd"
z = 5
half_size = [2.5, 2]
radiation_lengths = 0.003
[[station]]
detector = "sts"
z = 30.0
half_size = [17, 14]
hole_half_size = [1, 1.5]
radiation_lengths = 0.01
strip_angles_deg = [0, 7.5]
max_dt = 20
masked_areas = [{x = [1, 2], y = [3, 4]}]
[[station]]
detector = "sts"
z = 40
half_size = [23, 18]
radiation_lengths = 0.01
masked = true
[[station]]
detector = "sts"
z = 50
half_size = [29, 23]
radiation_lengths = 0.01
)";

/// With strips that cross on every station, as modules need.
const std::string kStereoSetup = replaced(replaced(kSetup, "masked = true", "strip_angles_deg = [0, 5]"), "z = 50",
                                          "z = 50\nstrip_angles_deg = [0, 5]");
/// Follows it, from line 33 on.
const std::string kReadoutAndModules = R"([station.readout]
pitch = 0.005
frame_ns = 4000
thickness = 0.03
ladder_overlap = 0.2
ladder_stagger = 0.3
strip_lengths = [2, 6.5]
length_slopes = [0.2]
time_sigma = 4
threshold = 3000
electrons_per_count = 2000
[[module]]
address = 0x10008012
shift = [0.01, -0.02, 0.03]
rotation = 0.001
time_offset = -12.5
masked_channels = [0, 2047]
[[module]]
address = 7
station = 3
centre = [1, 2, 50.5]
strip_length = 6.2
)";

/// The field (x, y, z) on the grid x = -10 to 10 by 10, y = 0 to 0.3 by 0.1, z = 0 to 5 by 5.
std::vector<std::string> field_rows() {
  std::vector<std::string> rows;
  for (const char* x : {"-10", "0", "10"}) {
    for (const char* y : {"0", "0.1", "0.2", "0.3"}) {
      for (const char* z : {"0", "5"}) {
        std::ostringstream row;
        row << x << ',' << y << ',' << z << ',' << x << ',' << y << ',' << z << '\n';
        rows.push_back(row.str());
      }
    }
  }
  return rows;
}

class SetupFile : public testing::Test {
 protected:
  SetupFile() { write_field(field_rows()); }

  std::filesystem::path write_field(const std::vector<std::string>& rows) const {
    return scratch.write("f.csv", std::accumulate(rows.begin(), rows.end(), std::string("x,y,z,bx,by,bz\n")));
  }
  std::string field_error(const std::vector<std::string>& rows) const {
    return scratch.error_of([&] { return read_field_map(write_field(rows)); });
  }
  fles::Setup read(const std::string& text) const { return read_setup(scratch.write("s.toml", text)); }

  test::Scratch scratch;
};

TEST_F(SetupFile, EveryKeyIsRead) {
  const fles::Setup setup = read("\xEF\xBB\xBF" + replaced(kSetup, "\n", "\r\n"));
  EXPECT_THAT(setup.target.position, ElementsAre(0, 0.5, -1));
  EXPECT_EQ(setup.target.beam_sigma, 0.05);
  EXPECT_EQ(setup.field.at(5, 0, 0)[0], -10);
  ASSERT_EQ(setup.stations.size(), 4);
  EXPECT_EQ(setup.stations[0].sensor, Sensor::kPixels);
  EXPECT_EQ(setup.stations[0].max_dt, std::nullopt);
  const Station& strips = setup.stations[1];
  EXPECT_EQ(strips.sensor, Sensor::kStrips);
  EXPECT_EQ(strips.z, 30);
  EXPECT_THAT(strips.half_size, ElementsAre(17, 14));
  EXPECT_THAT(strips.hole_half_size, ElementsAre(1, 1.5));
  EXPECT_EQ(strips.radiation_lengths, 0.01);
  EXPECT_THAT(strips.strip_angles_deg, ElementsAre(0, 7.5));
  EXPECT_EQ(strips.max_dt, 20);
  EXPECT_FALSE(strips.masked);
  ASSERT_EQ(strips.masked_areas.size(), 1);
  EXPECT_THAT(strips.masked_areas[0].y, ElementsAre(3, 4));
  EXPECT_TRUE(setup.stations[2].masked);
}

TEST_F(SetupFile, ReadoutAndModulesAreRead) {
  const fles::Setup setup = read(kStereoSetup + kReadoutAndModules);
  EXPECT_EQ(setup.stations[2].readout.pitch, std::nullopt);
  EXPECT_THAT(setup.stations[3].readout, FieldsAre(0.005, 4000, 0.03, 0.2, 0.3, ElementsAre(2, 6.5), ElementsAre(0.2),
                                                   4, 3000, 2000, fles::StripNumbering::kCentre));
  ASSERT_EQ(setup.modules.size(), 2);
  EXPECT_THAT(setup.modules[0], FieldsAre(0x10008012, testing::Eq(std::nullopt), ElementsAre(0.01, -0.02, 0.03), 0.001,
                                          -12.5, ElementsAre(0, 2047)));
  EXPECT_THAT(setup.modules[1].placement, testing::Optional(FieldsAre(3, ElementsAre(1, 2, 50.5), 6.2)));
  EXPECT_TRUE(read(kSetup + "readout.strip_lengths = [6]\n").stations[3].readout.length_slopes.empty());
}

TEST_F(SetupFile, AFaultInReadoutOrModuleIsNamedWithItsLine) {
  const std::vector<std::array<std::string, 3>> faults{
      {"pitch = 0.005", "pitch = 0", "34: station[3].readout.pitch: 0 is not between"},
      {"length_slopes = [0.2]", "length_slopes = []", "40: station[3].readout.length_slopes: they must rise"},
      {"rotation = 0.001", "rotation = 2", "47: module[0].rotation: 2 is not between"},
      {"[0, 2047]", "[-1]", "49: module[0].masked_channels: expected a whole number"},
      {"address = 7", "address = 0x10008012", "51: module[1].address: an earlier module has it too"},
      {"station = 3", "station = 0", "52: module[1].station: there is no strip station 0"},
      {"strip_length = 6.2", "", "50: module[1].strip_length: it is missing; station, centre and strip_length"},
      {"0x10008012", "0x10008072", "45: module[0].address: no module has 0x10008072"},
      {"2047", "2048", "49: module[0].masked_channels: the module has no channel 2048"},
      {"centre", "center", "53: module[1].center: unknown key; the nearest known one is centre"},
  };
  for (const auto& fault : faults) {
    EXPECT_THAT(scratch.error_of([&] { return read(kStereoSetup + replaced(kReadoutAndModules, fault[0], fault[1])); }),
                StartsWith("s.toml:" + fault[2]));
  }
}

TEST_F(SetupFile, LetterCaseAndDecimalCommasChangeNothingOutsideQuotes) {
  std::string text = kSetup;
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::toupper(c); });
  std::filesystem::rename(scratch / "f.csv", scratch / "F#1,5'.CSV");
  text = replaced(replaced(text, "F.CSV\"", "F#1,5'.CSV\" # it's \"here"), "0.05", "0,05 # cm");
  const fles::Setup setup =
      read(replaced(text, "[[STATION]]\nDETECTOR = \"MVD\"", "[[Station]]\n\"detector\" = '''Mvd'''"));
  EXPECT_EQ(setup.target.beam_sigma, 0.05);
  EXPECT_EQ(setup.field.at(5, 0, 0)[0], -10);
  ASSERT_EQ(setup.stations.size(), 4);
  EXPECT_EQ(setup.stations[0].sensor, Sensor::kPixels);
  EXPECT_TRUE(setup.stations[2].masked);
}

TEST_F(SetupFile, UnitsApplyToEveryLengthAndToNothingElse) {
  const fles::Setup setup =
      read(kStereoSetup +
           "[station.readout]\npitch = 0.058\nthickness = 0.3\nladder_overlap = 2\n"
           "ladder_stagger = 3\nstrip_lengths = [62]\n[[module]]\naddress = 7\nstation = 3\ncentre = [1, 2, 50]\n"
           "strip_length = 13.2\nshift = [0, 0, 1]\nrotation = 0.1\n[units]\nlength = \"MM\"\nfield = \"kg\"\n");
  EXPECT_THAT(setup.target, FieldsAre(ElementsAre(0, 0.05, -0.1), 0.005, 0, 0));
  const Station& strips = setup.stations[1];
  EXPECT_THAT(
      strips,
      FieldsAre(Sensor::kStrips, 3, ElementsAre(1.7, 1.4), ElementsAre(0.1, 0.15), 0.01, ElementsAre(0, 7.5), 20, false,
                ElementsAre(FieldsAre(ElementsAre(0.1, 0.2), ElementsAre(0.3, 0.4))), testing::_, testing::_));
  EXPECT_EQ(strips.readout.thickness, Readout{}.thickness);
  EXPECT_THAT(setup.stations[3].readout, FieldsAre(0.0058, 5000, 0.03, 0.2, 0.3, ElementsAre(6.2), ElementsAre(), 5,
                                                   4000, 2400, StripNumbering::kCentre));
  EXPECT_THAT(setup.modules.at(0), FieldsAre(7, testing::Optional(FieldsAre(3, ElementsAre(0.1, 0.2, 5), 1.32)),
                                             ElementsAre(0, 0, 0.1), 0.1, 0, ElementsAre()));
  EXPECT_EQ(setup.field.at(0.5, 0, 0)[0], -1);
  EXPECT_EQ(setup.hit_file_unit, 0.1);

  const fles::Setup mixed = read(kSetup + "[units]\nhit_length = \"um\"\nmap_length = \"m\"\nfield = \"Gauss\"\n");
  EXPECT_EQ(mixed.stations[1].z, 30);
  EXPECT_EQ(mixed.hit_file_unit, 1e-4);
  EXPECT_NEAR(mixed.field.at(500, 0, 0)[0], -1e-3, 1e-9);
}

TEST_F(SetupFile, NoFieldNeedsNoMap) {
  std::filesystem::remove(scratch / "f.csv");
  EXPECT_TRUE(read(replaced(kSetup, "scale = -2", "scale = 0")).field.values.empty());
  EXPECT_TRUE(
      read(replaced(kSetup, "[field]\nends_in_field = true\nmap = \"f.csv\"\nscale = -2\n", "")).field.values.empty());
}

TEST_F(SetupFile, AFaultIsNamedWithItsLine) {
  const std::vector<std::array<std::string, 3>> faults{
      {"z = 40", "z = = 40", "23: not valid TOML"},
      {"beam_sigma", "beamsigma", "2: target.beamsigma: unknown key; the nearest known one is beam_sigma"},
      {"[field]", "[Feld]", "3: feld: unknown key; the nearest known one is field"},
      {"scale = -2", "scale = -2\nunits = 1", "7: field.units: unknown key"},
      {"[field]", "[units]\nlength = 'ft'\n[field]", "4: units.length: \"ft\" is not one of cm, mm, m, um"},
      {"z = 40", replaced(std::string(50'000, '.'), ".", "a.") + "z = 1", "23: a key may have at most 16 parts"},
      {"z = 40", "z = 4,000", "23: not valid TOML"},
      {"z = 40\n", "", "21: station[2].z: it is missing"},
      {"z = 40", "z = \"40\"", "23: station[2].z: expected a number"},
      {"z = 40", "z = 20", "23: station[2].z: 20 is not behind the previous station"},
      {"z = 40", "z = nan", "23: station[2].z: nan is not between"},
      {"[23, 18]", "[23]", "24: station[2].half_size: expected a list of 2 numbers"},
      {"masked = true", "masked = 1", "26: station[2].masked: expected true or false"},
      {"\"mvd\"", "\"ecal\"", "8: station[0].detector: \"ecal\" is none of"},
      {"x = [1, 2]", "x = [2, 1]", "20: station[1].masked_areas: each of x and y"},
      {", y = [3, 4]", "", "20: station[1].masked_areas[0].y: it is missing"},
      {"max_dt = 20", "masked = true", "7: station: only 2 stations are not masked"},
      {"f.csv", "g.csv", "5: field.map: there is no file g.csv"},
      {"scale = -2", "scale = 1000", "5: field.map: a field of -10000 T"},
  };
  for (const auto& fault : faults) {
    EXPECT_THAT(scratch.error_of([&] { return read(replaced(kSetup, fault[0], fault[1])); }),
                StartsWith("s.toml:" + fault[2]));
  }
  EXPECT_EQ(scratch.error_of([&] { return read("# nothing\n"); }), "s.toml:1: station: it is missing");
}

TEST_F(SetupFile, FieldRowsMayComeInAnyOrder) {
  std::vector<std::string> rows = field_rows();
  const FieldMap ordered = read_field_map(write_field(rows));
  std::shuffle(rows.begin(), rows.end(), std::mt19937(1));
  const FieldMap map = read_field_map(write_field(rows));
  EXPECT_EQ(map.values, ordered.values);
  const auto near = [](double value) { return testing::DoubleNear(value, 1e-6); };
  EXPECT_THAT(map.at(-3, 0.3, 4), ElementsAre(near(-3), near(0.3), near(4)));
}

TEST_F(SetupFile, AFaultInTheFieldGridIsNamedWithItsLine) {
  const auto with_row = [](std::size_t row, const std::string& text) {
    std::vector<std::string> rows = field_rows();
    rows[row] = text;
    return rows;
  };
  EXPECT_EQ(field_error(with_row(0, "-11,0,0,0,0,0\n")),
            "f.csv:2: x = -11 is off the regular grid, which runs from -10 in steps of 10");
  EXPECT_EQ(field_error(with_row(10, "0,0.13,0,0,0,0\n")),
            "f.csv:12: y = 0.13 is off the regular grid, which runs from 0 in steps of 0.1");
  EXPECT_EQ(field_error(with_row(10, "-10,0,5,0,0,0\n")), "f.csv:12: the node (-10, 0, 5) is already on line 3");
  EXPECT_THAT(field_error(with_row(10, "")), StartsWith("f.csv:12: the grid lacks the node (0, 0.1, 0)"));
  EXPECT_THAT(field_error(with_row(23, "")), StartsWith("f.csv:24: the grid lacks the node (10, 0.3, 5)"));
  EXPECT_EQ(field_error(with_row(3, "-10,0.1,5,0,nan,0\n")), "f.csv:5: by = \"nan\" is not a finite number");
  EXPECT_EQ(field_error({"0,0,0,0,1,0\n"}), "f.csv:2: every row has x = 0, but an axis needs two nodes");
  EXPECT_THAT(field_error({}), StartsWith("f.csv:1: the field map has no rows"));
}

}  // namespace
}  // namespace fles::io
