#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "io/slices/slice_file.hpp"
#include "tests/cli/process.hpp"
#include "tests/io/flesnet/archives.hpp"

namespace fles::io::flesnet::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::StartsWith;

const std::filesystem::path kSource = FLES_SOURCE_DIR;

class Commands : public testing::Test {
 protected:
  Outcome unpack(const std::filesystem::path& input, const Words& more = {}) {
    Words words{FLES_PROGRAM, "unpack", input, "--mapping", kMcbm, "--out", scratch / "digis.csv"};
    words.insert(words.end(), more.begin(), more.end());
    return run_process(words, scratch);
  }
  std::string table() { return contents(scratch / "digis.csv"); }

  Outcome inspect(const std::filesystem::path& path) { return run_process({FLES_PROGRAM, "inspect", path}, scratch); }
  /// Under a name that tells nothing.
  Outcome inspect_bytes(const std::string& bytes) { return inspect(scratch.write("file", bytes)); }

  Scratch scratch;
  const Record one{7, {{one_hit(0x1003, 7 * kDurationNs - kSpacingNs), one_hit(0x1003, 7 * kDurationNs)}}};
};

TEST_F(Commands, UnpackWritesTheDigis) {
  const auto archive = scratch.write("a.tsa", Speller().tsa({one, one}));
  const std::string rows = "7,0x10008002,645,-12700,9\n7,0x10008002,645,100,9\n";
  EXPECT_EQ(unpack(archive).out, "digis: 4\n");
  EXPECT_EQ(table(), "timeslice,address,channel,time_ns,charge\n" + rows + rows);
  EXPECT_THAT(inspect(scratch / "digis.csv").out, AllOf(HasSubstr("table of digis"), HasSubstr("-12700 to 100")));
  EXPECT_EQ(unpack(archive, {"--timeslices", "1"}).out, "digis: 2\n");
  EXPECT_EQ(unpack(archive, {"--stream"}).status, 0);
  EXPECT_EQ(table(), "address,channel,time_ns,charge\n0x10008002,645,345700,9\n0x10008002,645,358500,9\n");
  EXPECT_EQ(unpack(scratch.write("a.msa", Speller().msa(one.blocks[0]))).status, 0);
  EXPECT_THAT(table(), HasSubstr("\n0,0x10008002,645,345700,9\n1,0x10008002,645,358500,9\n"));
}

TEST_F(Commands, UnpackKeepsTheWholeRecordsOfACutFile) {
  Record faulty = one;
  faulty.blocks.push_back({{{.hdr_id = 0}, ""}});
  const std::string bytes = Speller().tsa({faulty, record(8)});
  for (const Words& mode : {Words{}, Words{"--stream"}}) {
    const Outcome outcome = unpack(scratch.write("a.tsa", bytes.substr(0, bytes.size() - 1)), mode);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.out, StartsWith("digis: 2\ncomponents_dropped: 1\n"));
    EXPECT_THAT(outcome.err, AllOf(StartsWith("fles: a.tsa: after 1 whole record "), HasSubstr("cut off")));
    EXPECT_EQ(std::ranges::count(table(), '\n'), 3);
  }
  const std::string before = table();
  EXPECT_THAT(unpack(scratch / "digis.csv").err, HasSubstr("would replace this input"));
  EXPECT_THAT(unpack(kMcbm).err, HasSubstr("not a flesnet archive"));
  EXPECT_EQ(table(), before);
}

TEST_F(Commands, UnpackAgreesWithCbmRoot) {
  if (!std::filesystem::exists(kPublic)) GTEST_SKIP() << "there is no " << kPublic;
  for (const char* name : {"current.tsa", "current_zstd.tsa", "boost20.tsa"}) {
    EXPECT_THAT(unpack(kPublic / name).out, AllOf(HasSubstr("digis: 248\n"), HasSubstr("digis_unconnected: 59\n")));
    EXPECT_EQ(table(), contents(kPublic / "current_digis.csv"));
  }
  EXPECT_THAT(unpack(kPublic / "classic.tsa").out, HasSubstr("digis: 194\n"));
  std::istringstream rows(replaced(table().substr(table().find('\n')), ",", " "));
  std::array<std::int64_t, 3> sums{};
  for (std::string index, address; rows >> index >> address;) {
    for (std::int64_t value = 0; std::int64_t & sum : sums) sum += (rows >> value, value);
  }
  EXPECT_THAT(sums, testing::ElementsAre(200061, 50162000, 3192));
}

TEST_F(Commands, InspectTellsFilesByTheirContent) {
  const auto text = [](const char* name) { return contents(kSource / name); };
  SliceWriter<Hits> slices(scratch / "slices");
  slices.append(random_hits(100, 1));
  slices.sync();
  slices.publish();
  std::filesystem::copy(kSource / "config/field.csv.zst", scratch / "field.csv.zst");
  const std::vector<std::array<std::string, 3>> cases{
      {Speller({.zstd = true}).tsa({record(7), record(9)}), "flesnet timeslice archive", "index: +7 to 9"},
      {Speller().msa(one.blocks[0]), "flesnet microslice archive", "2 microslices, 24 bytes, eq_id 0x1003"},
      {Speller().message(one), "message of a flesnet publisher", "timeslices: +1"},
      {contents(scratch / "slices"), "slice file of hits", "hits: +100"},
      {text("tests/services/farm/store-v1/store-0.fles"), "file of a farm's store", ", finished"},
      {text("config/setup.toml"), "setup", "stations: +8"},
      {text("config/menu.toml"), "menu", "channels: .*k0s"},
      {text("config/mcbm-2021.toml"), "mapping", "connected e-links: +192"},
      {text("tests/services/farm/conditions-v1.toml"), "conditions", "2048000 .ns.: +plane 3 has moved"},
      {text("config/farm.toml"), "farm configuration", "scheduler: +tcp"},
      {text("config/field.csv.zst"), "field map", "strongest"},
      {"My hits\r\nX;Y;Z;\"Station\";T\r\n1,5;2;3;0;1717986918400003544,42\r\n", "table of hits",
       "t: +1717986918400003544.42\n"},
      {"# A list\nevent 0 2 1.5\n211 0 0 1\n2212 0 0 2\n", "particle list", "particles: +2"},
      {"event station x y\n5 0 1 2\n", "table of hits", "event: +5"},
      {"<!DOCTYPE html>\n<title>A report</title>\n", "HTML page", "title: +A report\n"},
      {"hit_id,particle_id\n0,-1\n1,4\n", "truth of hits", "-1 to 4"},
      {"event_id,t,x,y,z\n", "truth of events", "rows: +0"},
      {"particle_id,event_id,pdg\n0,3,211\n", "truth of particles", "event_id: +3"}};
  for (const auto& [bytes, kind, fact] : cases) {
    const Outcome outcome = inspect_bytes(bytes);
    EXPECT_EQ(outcome.err, "") << kind;
    EXPECT_THAT(outcome.out, AllOf(HasSubstr("file: " + kind + "\n"), ContainsRegex(fact)));
  }
  const Outcome folder = inspect(kSource / "tests/io/result-v1");
  EXPECT_EQ(folder.err, "");
  EXPECT_THAT(folder.out, AllOf(HasSubstr(": result folder\n"), HasSubstr("table of tracks (rows: 9)"),
                                HasSubstr("table of events (rows: 3)"), HasSubstr("decay candidates (rows: 3)"),
                                HasSubstr("flagged windows (rows: 1)"), HasSubstr("summary of a result")));
}

TEST_F(Commands, InspectKnowsAllThatASimulationWrites) {
  const Outcome simulation =
      run_process({FLES_PROGRAM, "simulate", "--setup", kSource / "config/setup.toml", "--events", "1", "--seed", "1",
                   "--format", "csv,slices,tsa", "--out", scratch / "set"},
                  scratch);
  ASSERT_EQ(simulation.status, 0) << simulation.err;
  const Outcome folder = inspect(scratch / "set");
  EXPECT_EQ(folder.err, "");
  EXPECT_THAT(folder.out, AllOf(HasSubstr(": simulation folder\n"), HasSubstr("flesnet timeslice archive"),
                                HasSubstr("slice file of digis"), testing::Not(HasSubstr("unknown"))));
}

TEST_F(Commands, InspectDescribesTheWholePartAndThenTheFault) {
  const std::string archive = Speller().tsa({record(7), record(8)});
  const std::vector<std::array<std::string, 3>> cases{
      {archive.substr(0, archive.size() - 1), "timeslices: +1\n", "cut off"},
      {Speller({.timeslice = 3}).tsa({one}), "timeslices: +0\n", "version 3 is unknown"},
      {"station,x,y\n0,1,2\n0,nan,2\n", "rows: +1\n", "file:3: "},
      {"track_id,hit_ids,chi2\n0,1 2,3\nTotal,2,3\n", "rows: +1\n", "file:3: this is a row of totals"},
      {"[[board]]\neq_id = 1\n", "mapping", "address: it is missing"},
      {"{\"a\": " + std::string(1000, '['), "JSON", "nested too deeply"},
      {"Dear diary\n", "^$", "none of the files"},
      {"Each station measures (x) and (y).\n", "^$", "the header lacks"},
      {raw(1, 2, 3), "^$", "none of the files"},
      {"", "^$", "the file is empty"}};
  for (const auto& [bytes, fact, fault] : cases) {
    const Outcome outcome = inspect_bytes(bytes);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.out, ContainsRegex(fact));
    EXPECT_THAT(outcome.err, HasSubstr(fault));
  }
  EXPECT_THAT(inspect(scratch / "absent").err, HasSubstr("absent: cannot open"));
  EXPECT_THAT(inspect_bytes(replaced(archive, "host", "\33[2J")).out, HasSubstr("by user on ?[2J"));
}

}  // namespace
}  // namespace fles::io::flesnet::test
