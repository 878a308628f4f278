#include "io/hits/hit_reader.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <zlib.h>

#include <map>

#include "io/hits/hit_writer.hpp"
#include "io/hits/unique_ids.hpp"
#include "io/setup/setup_file.hpp"
#include "tests/io/fixtures.hpp"

namespace fles::io {
namespace {

using test::replaced;
using testing::HasSubstr;
using testing::StartsWith;

const std::string kHeader = "hit_id,station,x,y,z,t,dx,dy,dxy,dt,front,back\n";
const std::string kRow1 = "7,0,1.5,-2.25,10.2,1096.75,0.002,0.02,-2e-05,3.5,11,12\n";
const std::string kRow2 = "18446744073709551615,2,0,4,30,1717986918400003544.42,0.0005,0.0005,0,8,-1,-1\n";
const std::string kPlain = kHeader + kRow1 + kRow2;

Hits plain_hits() {
  Hits hits;
  hits.push_back({7, 0, 1.5F, -2.25F, 10.2F, {1096, 0.75F}, 0.002F, 0.02F, -2e-5F, 3.5F, 11, 12});
  hits.push_back({UINT64_MAX, 2, 0, 4, 30, {1717986918400003544, 0.42F}, 0.0005F, 0.0005F, 0, 8, -1, -1});
  return hits;
}

class HitFile : public testing::Test {
 protected:
  Hits read(const std::string& text) const { return read_hits(scratch.write("h.csv", text), test::three_stations()); }
  std::string error(const std::string& text) const {
    return scratch.error_of([&] { return read(text); });
  }
  std::string gzipped(const std::string& text) const {
    gzFile file = gzopen((scratch / "packed").c_str(), "wb");
    gzputs(file, text.c_str());
    gzclose(file);
    return test::contents(scratch / "packed");
  }

  test::Scratch scratch;
};

TEST_F(HitFile, EveryDialectGivesTheSameHits) {
  const std::string quoted = '"' + replaced(replaced(kPlain, ",", "\",\""), "\n", "\"\n\"") + '"';
  const std::map<std::string, std::string> dialects{
      {"plain", kPlain},
      {"CRLF", replaced(kPlain, "\n", "\r\n")},
      {"CR", replaced(kPlain, "\n", "\r")},
      {"no last line end", kPlain.substr(0, kPlain.size() - 1)},
      {"byte-order mark", "\xEF\xBB\xBF" + kPlain},
      {"blank lines", "\n" + replaced(kPlain, "\n", "\n \n,,,\n")},
      {"title and comments", "Run 12, May\n# \"x\n" + kHeader + kRow1 + "  # noisy\n" + kRow2},
      {"header behind #", "# " + kPlain},
      {"header behind # and plain", "# " + kHeader + kPlain},
      {"semicolons", replaced(kPlain, ",", ";")},
      {"decimal commas", replaced(replaced(kPlain, ",", ";"), ".", ",")},
      {"tabs", replaced(kPlain, ",", "\t")},
      {"spaces", replaced(kPlain, ",", "   ")},
      {"spaces around cells", replaced(kPlain, ",", " , ")},
      {"quotes", quoted},
      {"trailing separators", replaced(kPlain, "\n", ",\n")},
      {"capitals", "Hit ID,STATION,X,Y,Z,T,dX,dY,dXY,dT,Front,Back\n" + kRow1 + kRow2},
      {"extra columns", ",note," + kHeader + "0,\"a, \"\"b\"\"\nc\"," + kRow1 + "1,5\" wafer," + kRow2},
      {"other order",
       "back,front,dt,dxy,dy,dx,t,z,y,x,station,hit_id\n12,11,3.5,-2e-05,0.02,0.002,1096.75,10.2,-2.25,1.5,0,7\n"
       "-1,-1,8,0,0.0005,0.0005,1717986918400003544.42,30,4,0,2,18446744073709551615\n"},
      {"gzip in two parts", gzipped(kHeader + kRow1) + gzipped(kRow2)},
  };
  for (const auto& [name, text] : dialects) {
    SCOPED_TRACE(name);
    EXPECT_EQ(read(text), plain_hits());
  }
}

TEST_F(HitFile, AHeaderAloneIsNoHits) { EXPECT_TRUE(read(kHeader).empty()); }

TEST_F(HitFile, ABadRowIsNamedWithItsLineAndCause) {
  const std::vector<std::array<std::string, 3>> faults{
      {"1.5", "abc", "x = \"abc\" is not a number"},
      {"1.5", "", "x is empty"},
      {"1.5", "nan", "x = nan is not a number within"},
      {"-2.25", "\u22122.25", "y = \"???2.25\" is not a number; it has a character that is not ASCII"},
      {"7,0", "-7,0", "hit_id = \"-7\" is not a whole number from 0"},
      {"7,0", "#N/A,0", "hit_id = \"#N/A\" is not"},
      {"7,0", "7,256", "station 256 is not in the setup, which has stations 0 to 2"},
      {"7,0", "7,-1", "station -1 is not in the setup"},
      {"10.2", "102", "z = 102 is far from station 0"},
      {"1096.75", "1e19", "t = \"1e19\" is not a time"},
      {"1096.75", "\"1,096\"", "t = \"1,096\" is not a time within 2^62 ns of zero; use one decimal mark"},
      {"0.002", "0", "dx = 0 is not a positive error"},
      {"-2e-05", "1", "dxy = 1 is not a covariance"},
      {"3.5", "35", "dt = 35 is above the 10 ns"},
      {",11", ",-2", "front and back must be"},
      {",12", "", "the row has 11 cells, but the header has 12"},
      {",12", ",12,13", "the row has 13 cells, but the header has 12"},
      {"1.5", "\"1.5", "a quote is not closed"},
      {"1.5", std::string(300'000, '1'), "the line is longer than"},
  };
  const std::string start = kHeader + kRow2 + "\n";
  for (const auto& [good, bad, cause] : faults) {
    EXPECT_THAT(error(start + replaced(kRow1, good, bad)), StartsWith("h.csv:4: " + cause));
  }
}

TEST_F(HitFile, ABadFileIsNamedWithItsCause) {
  EXPECT_THAT(error(""), StartsWith("h.csv: the file is empty"));
  EXPECT_EQ(error("# title\n" + replaced(kPlain, "dy", "other")), "h.csv:2: the header lacks the column dy");
  EXPECT_EQ(error("X," + kHeader), "h.csv:1: the header has the column x twice");
  EXPECT_THAT(error(kRow1 + kHeader + kRow2), StartsWith("h.csv:1: expected a header with the columns station, "));
  EXPECT_EQ(error("\xFF\xFEh"), "h.csv: the text is in UTF-16; save it as UTF-8");
  EXPECT_EQ(scratch.error_of([&] { return read_hits(scratch / "none.csv", test::three_stations()); }),
            "none.csv: cannot open: No such file or directory");
}

TEST_F(HitFile, OptionalColumnsHaveDefaults) {
  Hits expected = plain_hits();
  expected.id = {0, 1};
  expected.dxy = {0, 0};
  expected.front = expected.back = {kNoCluster, kNoCluster};
  EXPECT_EQ(read("station,x,y,z,t,dx,dy,dt,event,dz,track\n0,1.5,-2.25,10.2,1096.75,0.002,0.02,3.5,a,1,1\n\n"
                 "2,0,4,30,1717986918400003544.42,0.0005,0.0005,8,b,1,1\n"),
            expected);
  EXPECT_EQ(read(replaced(kPlain, "0,8,-1,-1", ",8,,")), plain_hits());
}

TEST_F(HitFile, AMisnamedColumnIsPointedOutAndGetsNoDefault) {
  const std::vector<std::array<std::string, 3>> faults{
      {"station", "Staiton", "lacks the column station; is \"Staiton\" meant as station?"},
      {",x,", ",x [mm],", "lacks the column x; is \"x [mm]\" meant as x?"},
      {",y,", ",pos_y,", "lacks the column y; is \"pos_y\" meant as y?"},
      {",t,", ",Time,", "has no column t, but \"Time\""},
      {",t,", ",t_ns,", "has no column t, but \"t_ns\""},
      {",t,", ",when,", "lacks the column t; for hits without times, leave out dt too"},
      {",t,", ",EventID,", "has no column event, but \"EventID\""},
      {",dt,", ",other,", "lacks the column dt, which goes with t"},
      {"hit_id", "HitID", "has no column hit_id, but \"HitID\""},
      {"dxy", "cov_xy", "has no column dxy, but \"cov_xy\""},
      {"front", "fron", "has no column front, but \"fron\""},
  };
  for (const auto& [good, bad, cause] : faults) {
    EXPECT_THAT(error(replaced(kPlain, good, bad)), StartsWith("h.csv:1: the header " + cause));
  }
}

TEST_F(HitFile, LengthsHaveTheSetupsUnitUnlessTheRowNamesOne) {
  fles::Setup setup = test::three_stations();
  setup.hit_file_unit = 0.1;
  const std::string in_mm =
      kHeader + "7,0,15,-22.5,102,1096.75,0.02,0.2,-2e-03,3.5,11,12\n" +
      replaced(kRow2, "4,30,1717986918400003544.42,0.0005,0.0005", "40,300,1717986918400003544.42,0.005,0.005");
  EXPECT_EQ(read_hits(scratch.write("h.csv", in_mm), setup), plain_hits());
  write_hits(scratch / "h.csv", plain_hits());
  EXPECT_EQ(read_hits(scratch / "h.csv", setup), plain_hits());
  EXPECT_EQ(error("unit," + kHeader + "inch," + kRow1), "h.csv:2: unit = \"inch\" is not one of cm, mm, m, um");
}

TEST_F(HitFile, HitsOffTheirStationsGetTheCauseThatFits) {
  const auto error_after = [&](const auto& change) {
    Hits hits = test::random_hits(100, 1);
    for (std::size_t row = 0; row < hits.size(); ++row) change(row, hits.station[row], hits.z[row]);
    write_hits(scratch / "h.csv", hits);
    return error(replaced(test::contents(scratch / "h.csv"), "unit", "note"));
  };
  EXPECT_THAT(error_after([](auto, auto&, float& z) { z *= 10; }), HasSubstr("the hits seem to be in mm"));
  EXPECT_THAT(error_after([](auto, auto&, float& z) { z /= 100; }), HasSubstr("the hits seem to be in m:"));
  EXPECT_THAT(error_after([](auto, auto&, float& z) { z /= 10; }), HasSubstr("the setup seems to be in mm"));
  EXPECT_THAT(error_after([](auto, auto& station, float&) { ++station; }), HasSubstr("count stations from 1"));
  EXPECT_THAT(error_after([](auto, auto&, float& z) { z -= 10; }), HasSubstr("about 10 cm before their stations"));
  EXPECT_THAT(error_after([](auto, auto&, float& z) { z = 40 - z; }), HasSubstr("no unit, numbering or origin"));
  EXPECT_THAT(error_after([](auto row, auto&, float& z) { z *= row == 8 ? 10 : 1; }),
              testing::AllOf(StartsWith("h.csv:10: z = "), HasSubstr("the fault is in this row")));
}

TEST_F(HitFile, EndlessTextIsRefusedEarly) {
  const std::string megabyte = gzipped(replaced(std::string(16, '\n'), "\n", "#" + std::string(1 << 16, ' ') + "\n"));
  std::string packed = gzipped(kPlain);
  for (int part = 0; part < 1000; ++part) packed += megabyte;
  EXPECT_THAT(error(packed), StartsWith("h.csv: it unpacks to over 200 times its size"));
  EXPECT_EQ(error(std::string(10'001, '\n') + kPlain), "h.csv: there is no header in the first 10000 lines");
}

TEST_F(HitFile, ACutOffArchiveIsAnErrorAndNotAShorterFile) {
  const std::string gzip = gzipped(kPlain);
  EXPECT_EQ(error(gzip.substr(0, gzip.size() - 1)), "h.csv: cannot unpack the compressed file: it ends too early");
  const std::string zstd = test::contents(test::kSample / "hits.csv.zst");
  EXPECT_THAT(error(zstd.substr(0, 1000)), StartsWith("h.csv: cannot unpack the compressed file: "));
}

TEST_F(HitFile, AWrongGzipChecksumIsAnError) {
  std::string gzip = gzipped(kPlain);
  gzip[gzip.size() - 8] ^= 1;
  EXPECT_EQ(error(gzip), "h.csv: cannot unpack the compressed file: data error");
}

TEST_F(HitFile, RowsOfUnitsAndOfTotalsAreNamed) {
  const std::string header = kPlain.substr(0, kPlain.find('\n') + 1);
  EXPECT_THAT(error(header + ",,cm,cm,cm,ns\n" + kRow1),
              StartsWith("h.csv:2: the row below the header has no number, like a row of units"));
  EXPECT_EQ(error(kPlain + "Total,1,2\n"), "h.csv:4: this is a row of totals; remove it");
}

TEST_F(HitFile, ARepeatedIdIsNamedWithBothLines) {
  EXPECT_EQ(error(kPlain + kRow1), "h.csv:4: hit_id 7 is already used on line 2");
}

TEST_F(HitFile, WrittenHitsReadBackTheSame) {
  for (const std::int64_t start_ns : {std::int64_t{-9000}, std::int64_t{1717986918400003544}}) {
    const Hits hits = test::shuffled(test::random_hits(10'000, 1, start_ns), 2);
    write_hits(scratch / "h.csv", hits);
    EXPECT_EQ(read_hits(scratch / "h.csv", test::three_stations()), hits);
  }
}

TEST_F(HitFile, DamageGivesHitsOrAFileError) {
  std::mt19937 random(3);
  int refused = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    std::string text = kPlain;
    constexpr std::string_view kDamage{"\n\r\",;#-.e9 \0\xFF", 13};
    for (int change = 0; change < 2; ++change) text[random() % text.size()] = kDamage[random() % kDamage.size()];
    const std::string message = error(text);
    if (message == "no error") continue;
    ++refused;
    ASSERT_THAT(message, StartsWith("h.csv:"));
    ASSERT_EQ(message.find('\n'), std::string::npos);
  }
  EXPECT_GT(refused, 500);
}

TEST_F(HitFile, TheSampleIsRead) {
  const Hits hits = read_hits(test::kSample / "hits.csv.zst", read_setup(test::kSample / "setup.toml"));
  ASSERT_EQ(hits.size(), 29337);
  EXPECT_EQ(hits[29336], (Hit{29336, 4, -23.52816F, -15.30119F, 69.8F, Time{2235, 0.09F}, 0.001674F, 0.01806F,
                              -2.1293e-05F, 3.536F, 14835, 65258}));
}

TEST(UniqueIds, FindsTheLowestRepeatAlsoWhenRunsGoToDisk) {
  std::mt19937_64 random(4);
  int repeats = 0;
  for (int trial = 0; trial < 300; ++trial) {
    UniqueIds ids(1 + random() % 20);
    std::multimap<std::uint64_t, std::uint64_t> lines;
    std::uint64_t id = 0;
    for (std::uint64_t line = 1; line < 120; line += random() % 10 == 0 ? 2 : 1) {
      id = random() % 3 == 0 ? random() % 6000 - 3000 : id + 1;  // On both sides of the wrap at 2^64.
      ids.add(id, line);
      lines.emplace(id, line);
    }
    const auto twin =
        std::adjacent_find(lines.begin(), lines.end(), [](auto& a, auto& b) { return a.first == b.first; });
    const auto repeat = ids.find_repeat();
    ASSERT_EQ(repeat.has_value(), twin != lines.end());
    if (!repeat) continue;
    ++repeats;
    ASSERT_EQ(repeat->id, twin->first);
    if (lines.count(twin->first) > 2) continue;
    EXPECT_EQ(repeat->first_line, twin->second);
    EXPECT_EQ(repeat->second_line, std::next(twin)->second);
  }
  EXPECT_THAT(repeats, testing::AllOf(testing::Gt(30), testing::Lt(270)));
}

}  // namespace
}  // namespace fles::io
