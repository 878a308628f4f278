#include "io/slices/slice_file.hpp"

#include <gmock/gmock.h>

#include "tests/io/fixtures.hpp"

namespace fles::io {
namespace {

using testing::HasSubstr;

Digis random_digis(std::size_t count, unsigned seed) {
  std::mt19937 random(seed);
  Digis digis;
  std::int64_t ns = -500;
  for (std::size_t row = 0; row < count; ++row) {
    ns += random() % 8 == 0 ? static_cast<std::int64_t>(random() % 300) : 0;
    digis.push_back({ns, static_cast<std::uint32_t>(random()), static_cast<std::uint32_t>(random() % 2048),
                     static_cast<std::uint16_t>(random())});
  }
  return sorted_by_time(digis);
}

class SliceFile : public testing::Test {
 protected:
  template <class Table>
  std::filesystem::path write(const Table& rows, std::size_t piece = 1'000'000) const {
    SliceWriter<Table> writer(scratch / "file");
    for (std::size_t begin = 0; begin < rows.size(); begin += piece) {
      Table part;
      part.append(rows, begin, std::min(rows.size(), begin + piece));
      writer.append(part);
    }
    writer.sync();
    writer.publish();
    return scratch / "file";
  }

  /// Sets `error`.
  template <class Table>
  Table read(const std::filesystem::path& path, StationMask stations = kAllStations, int threads = 1) {
    Table rows;
    error = scratch.error_of([&] {
      SliceReader<Table> reader(path, stations, threads);
      while (reader.read(rows) == SourceState::kMore) {
        EXPECT_TRUE(rows.empty() || rows.time_ns.back() <= reader.complete_until_ns());
      }
    });
    return rows;
  }

  test::Scratch scratch;
  std::string error;
};

TEST_F(SliceFile, GivesBackEveryBit) {
  for (const std::size_t count : {std::size_t{0}, std::size_t{1}, kSliceRecordRows, kSliceRecordRows + 300}) {
    const Digis digis = random_digis(count, 1);
    EXPECT_TRUE(read<Digis>(write(digis)) == digis);
    EXPECT_EQ(error, "no error");
    Hits hits = test::random_hits(count, 2, 1'717'986'918'400'000'000);
    std::mt19937_64 random(3);
    for (std::uint64_t& id : hits.id) id = random();
    EXPECT_TRUE(read<Hits>(write(hits)) == hits);
    EXPECT_EQ(error, "no error");
  }
}

TEST_F(SliceFile, DoesNotDependOnThePieces) {
  const Digis digis = random_digis(20'000, 4);
  const std::string whole = test::contents(write(digis));
  EXPECT_TRUE(test::contents(write(digis, 777)) == whole);
}

TEST_F(SliceFile, GivesAShareOfTheStations) {
  const Hits hits = test::random_hits(20'000, 5);
  EXPECT_TRUE(read<Hits>(write(hits), 0b101) == test::filtered(hits, [](const Hit& hit) { return hit.station != 1; }));
  EXPECT_TRUE(read<Hits>(write(hits), 0b1000).empty());
}

TEST_F(SliceFile, GivesTheWholeRecordsBeforeACutOrDamage) {
  const Digis digis = random_digis(kSliceRecordRows + 100, 6);
  const std::string bytes = test::contents(write(digis));
  EXPECT_EQ(read<Digis>(scratch.write("cut", bytes.substr(0, bytes.size() - 40))).size(), kSliceRecordRows);
  EXPECT_EQ(error, "cut: the file is cut off after 1 whole records");
  EXPECT_TRUE(read<Digis>(scratch.write("cut", bytes.substr(0, bytes.size() - 16))) == digis);
  EXPECT_EQ(error, "cut: the file is cut off after 2 whole records");
  read<Digis>(scratch.write("twice", bytes + bytes));
  EXPECT_EQ(error, "twice: more bytes follow the last record");
}

TEST_F(SliceFile, GivesTheSameRowsAndErrorsOnAnyNumberOfThreads) {
  const std::string whole = test::contents(write(random_digis(7 * kSliceRecordRows + 9, 9)));
  std::mt19937 random(10);
  for (int trial = 0; trial < 9; ++trial) {
    std::string bytes = whole;
    const std::size_t place = random() % bytes.size();
    if (trial % 3 == 1) bytes.resize(place);
    if (trial % 3 == 2) bytes[place] ^= 1;
    const std::filesystem::path path = scratch.write("trial", bytes);
    const StationMask stations = trial < 3 ? kAllStations : random();
    const auto alone = read<Digis>(path, stations);
    const std::string error_alone = error;
    EXPECT_EQ(error == "no error", trial % 3 == 0);
    EXPECT_TRUE(read<Digis>(path, stations, 2 + trial) == alone) << trial;
    EXPECT_EQ(error, error_alone);
  }
}

TEST_F(SliceFile, NoticesAnyChangedByteWhateverTheShare) {
  const std::string bytes = test::contents(write(random_digis(5, 7)));
  for (std::size_t place = 0; place < bytes.size(); ++place) {
    std::string changed = bytes;
    changed[place] = static_cast<char>(changed[place] ^ (1U << (place % 8)));
    read<Digis>(scratch.write("changed", changed), 1);
    EXPECT_THAT(error, HasSubstr("changed: ")) << place;
  }
}

TEST_F(SliceFile, RefusesDisorderAndTheOtherContent) {
  EXPECT_THROW(write(test::with_first_row_last(test::random_hits(100, 8)), 1), std::invalid_argument);
  EXPECT_EQ(slice_content(write(Digis{})), Content::kDigis);
  read<Hits>(write(Digis{}));
  EXPECT_EQ(error, "file: this is not a slice file of hits");
  EXPECT_EQ(slice_content(scratch.write("hits.csv", "x,y\n")), std::nullopt);
}

TEST_F(SliceFile, OfVersion1IsStillRead) {
  const std::filesystem::path folder = FLES_SOURCE_DIR "/tests/io/slices-v1";
  Digis digis;
  digis.push_back({-7, 0x10008012, 2047, 31});
  digis.push_back({1'717'986'918'400'003'544, 0x10000402, 5, 1});
  Hits hits;
  hits.push_back({9, 2, 1.5F, -2.5F, 30, {12, 0.25F}, 0.002F, 0.02F, -2e-5F, 3.5F, 4, 5});
  hits.push_back({3, 0, 0.5F, 0.75F, 10, {13, 0}, 0.001F, 0.001F, 0, 1400});
  EXPECT_EQ(read<Digis>(folder / "digis.slices"), digis);
  EXPECT_EQ(read<Hits>(folder / "hits.slices"), hits);
  EXPECT_EQ(error, "no error");
}

}  // namespace
}  // namespace fles::io
