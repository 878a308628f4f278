#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "io/hits/hit_reader.hpp"
#include "io/setup/setup_file.hpp"
#include "io/setup/setup_writer.hpp"
#include "proto/checksums.hpp"
#include "tests/io/fixtures.hpp"

namespace fles::io {
namespace {

class SensorFile : public testing::Test {
 protected:
  [[nodiscard]] fles::Setup read(const std::string& table) const {
    std::string text = "[target]\nposition = [0, 0, 0]\nbeam_sigma = 0.1\n[sensors]\ntable = 's.csv'\n";
    for (const char* z : {"10", "20", "30"})
      text +=
          std::string("[[station]]\ndetector = 'sts'\nhalf_size = [9, 9]\nradiation_lengths = 0.01\nz = ") + z + "\n";
    scratch.write("s.csv", table);
    return read_setup(scratch.write("setup.toml", text));
  }
  [[nodiscard]] std::string error(const std::string& table) const {
    return scratch.error_of([&] { return read(table); });
  }

  test::Scratch scratch;
  std::string turned =
      "sensor,station,x,y,z,half_x,half_y,address,ux,uy,uz,vx,vy,vz,lorentz_back\n"
      "4,0,1,2,10.1,2.9696,2.1,0x10000002,-1,0,0,0,-1,0,0.001\n"
      "5,1,0,0,20,2.9696,3.1,268435474,1,0,0,0,1,0,\n"
      "6,2,0,0,30,2.9696,3.1,0x10000022,1,0,0,0,1,0,0\n";
};

TEST_F(SensorFile, GivesEachSensorItsTransformAndSurvivesBeingWritten) {
  const fles::Setup setup = read(turned);
  ASSERT_EQ(setup.sensors.size(), 3U);
  using testing::ElementsAre;
  EXPECT_THAT(setup.sensors[0], testing::FieldsAre(4, 0, ElementsAre(1, 2, 10.1), ElementsAre(2.9696, 2.1),
                                                   ElementsAre(-1, 0, 0), ElementsAre(0, -1, 0), 0x10000002,
                                                   ElementsAre(0, 0.001), StripNumbering::kReadoutEdge));
  EXPECT_EQ(setup.sensors[1].address, 0x10000012);
  EXPECT_EQ(proto::checksum_of(read_setup(scratch.write("copy.toml", setup_text(setup, "")))),
            proto::checksum_of(setup));
  EXPECT_NE(proto::checksum_of(read(test::replaced(turned, "0.001", "0.002"))), proto::checksum_of(setup));
}

TEST_F(SensorFile, NamesItsFaults) {
  using testing::HasSubstr;
  EXPECT_THAT(error(test::replaced(turned, ",vz,", ",other,")), HasSubstr("go together"));
  EXPECT_THAT(error(test::replaced(turned, "address", "adress")), HasSubstr("\"adress\""));
  EXPECT_THAT(error(test::replaced(turned, "0x10000002", "0x1g")), HasSubstr("s.csv:2: address"));
  for (const auto& [right, wrong] : {std::pair{"\n5,1,", "\n4,1,"},
                                     {"\n5,1,", "\n5,3,"},
                                     {"-1,0,0,0,-1,0", "1,0,0,1,0,0"},
                                     {"20,2.9696", "20,-1"}}) {
    EXPECT_THAT(error(test::replaced(turned, right, wrong)), HasSubstr("sensor")) << wrong;
  }
}

TEST_F(SensorFile, HitsMayNameTheirSensor) {
  const fles::Setup setup = read(turned);
  const std::string header = "station,x,y,z,dx,dy,t,dt,sensor\n";
  EXPECT_THAT(read_hits(scratch.write("h.csv", header + "1,0,0,20,1,1,0,1,5\n2,0,0,30,1,1,0,1,\n"), setup).sensor,
              testing::ElementsAre(5, kNoSensor));
  EXPECT_THAT(
      scratch.error_of([&] { return read_hits(scratch.write("h.csv", header + "1,0,0,20,1,1,0,1,6\n"), setup); }),
      testing::StartsWith("h.csv:2: sensor"));
}

}  // namespace
}  // namespace fles::io
