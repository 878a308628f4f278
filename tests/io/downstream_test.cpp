#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "io/hits/hit_reader.hpp"
#include "io/hits/hit_writer.hpp"
#include "io/setup/setup_file.hpp"
#include "io/setup/setup_writer.hpp"
#include "io/slices/slice_file.hpp"
#include "proto/checksums.hpp"
#include "reco/reconstructor.hpp"
#include "tests/io/fixtures.hpp"

namespace fles::io {
namespace {

using test::replaced;
using testing::ElementsAre;
using testing::HasSubstr;

const std::string kBehind = R"(
[[station]]
detector = "MuCh"
z = 100
half_size = [60, 60]
radiation_lengths = 0.01
response = { pad_degrees = 2, efficiency = 0.9 }
[[station]]
detector = "rich"
z = 180
half_size = [100, 100]
radiation_lengths = 0.05
optics = { mirror_centre = [110, 50], camera_centre = [143, 208], camera_half_size = [101, 32], camera_tilt_deg = 16 }
[[station]]
detector = "trd"
z = 400
half_size = [200, 200]
radiation_lengths = 0.03
signal.mip_kev = 5
[[absorber]]
z = 40
thickness = 20
substance = "Iron"
[[absorber]]
z = 60
thickness = 5
hole_slope = 0.1
substance = { density = 2.7, z_over_a = 0.48, excitation_ev = 166, radiation_length = 8.9, interaction_length = 39.7 }
)";

class BehindTheTracker : public testing::Test {
 protected:
  [[nodiscard]] fles::Setup read(const std::string& behind = kBehind) const {
    return read_setup(scratch.write("s.toml", setup_text(test::three_stations(), "") + behind));
  }
  [[nodiscard]] std::string error_with(std::string_view from, std::string_view to) const {
    return scratch.error_of([&] { return read(replaced(kBehind, from, to)); });
  }
  [[nodiscard]] std::string error_in_hits(const std::string& text) const {
    return scratch.error_of([&] { return read_hits(scratch.write("h.csv", text), read()); });
  }
  static Hits some_hits() {
    Hits hits;
    hits.push_back({9, 2, 1.5F, -2.5F, 30, {12, 0.25F}, 0.002F, 0.02F, -2e-5F, 3.5F, 4, 5});
    hits.push_back({3, 5, 10, -20, 400, {13, 0}, 0.03F, 1.2F, 0, 30, kNoCluster, kNoCluster, 17.25F});
    return hits;
  }

  test::Scratch scratch;
};

TEST_F(BehindTheTracker, LayersAndAbsorbersAreRead) {
  const fles::Setup setup = read();
  ASSERT_EQ(setup.station_count(), 6);
  EXPECT_EQ(setup.layer_at(2), nullptr);
  EXPECT_EQ(setup.layer_at(3)->response.pad_degrees, 2);
  EXPECT_EQ(setup.layer_at(3)->response.time_sigma, LayerResponse::of(Detector::kMuch).time_sigma);
  EXPECT_THAT(setup.layer_at(4)->optics.camera_centre, ElementsAre(143, 208));
  EXPECT_EQ(setup.layer_at(5)->signal.mip_kev, 5);
  EXPECT_EQ(setup.downstream.absorbers.at(0).substance, Substance::named("iron"));
  EXPECT_EQ(setup.downstream.absorbers.at(1).substance.radiation_length, 8.9);
}

TEST_F(BehindTheTracker, ASetupIsWrittenWholeAndEveryValueCountsInItsChecksum) {
  const std::uint64_t checksum = proto::checksum_of(read());
  EXPECT_EQ(proto::checksum_of(read_setup(scratch.write("again.toml", setup_text(read(), "")))), checksum);
  for (const auto& [from, to] : {std::pair{"0.9", "0.8"}, {"= 16", "= 15"}, {"kev = 5", "kev = 6"}, {"39.7", "40"}}) {
    EXPECT_NE(proto::checksum_of(read(replaced(kBehind, from, to))), checksum) << from;
  }
}

TEST_F(BehindTheTracker, AFaultInTheSetupIsNamed) {
  EXPECT_THAT(error_with("\"MuCh\"", "\"muon\""), HasSubstr("\"muon\" is none of"));
  EXPECT_THAT(error_with("\"trd\"", "\"tof\""), HasSubstr("station[5].signal: only a TRD layer has it"));
  EXPECT_THAT(error_with("z = 400", "z = 150"), HasSubstr("station[5].z: 150 is not behind the previous station"));
  EXPECT_THAT(error_with("0.9", "90"), HasSubstr("station[3].response.efficiency: 90 is not between 0 and 1"));
  EXPECT_THAT(error_with("Iron", "steel"), HasSubstr("\"steel\" is none of carbon, iron"));
  EXPECT_THAT(error_with("thickness = 5", "thickness = 50"), HasSubstr("station 3 lies inside this absorber"));
  EXPECT_THAT(error_with("z = 60", "z = 55"), HasSubstr("absorber[1].z: 55 is not behind the previous absorber"));
  EXPECT_THAT(error_with("[110, 50]", "[110, -150]"), HasSubstr("is not behind the entrance"));
  EXPECT_THAT(error_with("signal.mip_kev = 5",
                         "[[station]]\ndetector = \"sts\"\nz = 500\nhalf_size = [9, 9]\nradiation_lengths = 0"),
              HasSubstr("the tracker's stations must come before all others"));
}

TEST_F(BehindTheTracker, TheHaloGrowsButNotTheTrackersWindows) {
  const WindowGrid alone = window_grid(test::three_stations());
  const WindowGrid all = window_grid(read());
  EXPECT_EQ(all.length_ns, alone.length_ns);
  EXPECT_EQ(all.margin_ns(), alone.margin_ns());
  EXPECT_GT(all.tail_ns, 3 * read().layer_at(5)->largest_dt());
  EXPECT_EQ(all.halo_ns, alone.halo_ns + all.tail_ns);
}

TEST_F(BehindTheTracker, DepositsSurviveATableAndSliceFilesFromVersion2On) {
  write_hits(scratch / "h.csv", some_hits());
  EXPECT_EQ(read_hits(scratch / "h.csv", read()), some_hits());

  SliceWriter<Hits> writer(scratch / "h.slices");
  writer.append(some_hits());
  writer.sync();
  writer.publish();
  const std::filesystem::path stored = FLES_SOURCE_DIR "/tests/io/slices-v2/hits.slices";
  for (const std::filesystem::path& path :
       {scratch / "h.slices", stored, stored.parent_path() / "../slices-v3/hits.slices"}) {
    SliceReader<Hits> reader(path);
    Hits hits;
    while (reader.read(hits) == SourceState::kMore) {
    }
    EXPECT_EQ(hits, some_hits());
  }
}

TEST_F(BehindTheTracker, AHitThatLacksWhatItsDetectorNeedsIsRefused) {
  EXPECT_EQ(error_in_hits("station,x,y,z,dx,dy,t,dt,deposit\n0,0,0,10,1,1,0,1,\n5,0,0,400,1,1,0,1,3\n"), "no error");
  EXPECT_THAT(error_in_hits("station,x,y,z,dx,dy,t,dt\n5,0,0,400,1,1,0,1\n"), HasSubstr("needs the column deposit"));
  EXPECT_THAT(error_in_hits("station,x,y,z,dx,dy,t,dt,deposit\n5,0,0,400,1,1,0,1,-2\n"),
              HasSubstr("deposit = -2 is not an energy"));
  EXPECT_THAT(error_in_hits("station,x,y,z,dx,dy\n3,0,0,100,1,1\n"), HasSubstr("behind the tracker need times"));
  EXPECT_THAT(error_in_hits("station,x,y,z,dx,dy,t,dt\n6,0,0,400,1,1,0,1\n"), HasSubstr("has stations 0 to 5"));
}

}  // namespace
}  // namespace fles::io
