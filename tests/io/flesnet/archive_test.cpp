#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "io/flesnet/inputs.hpp"
#include "tests/io/flesnet/archives.hpp"

namespace fles::io::flesnet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr Versions kClassic{.timeslice = 1, .component = 0};

std::string payloads_of(const std::vector<Record>& records) {
  std::string all;
  for (const Record& each : records) {
    for (const Block& block : each.blocks) {
      for (const Slice& slice : block) all += slice.payload;
    }
  }
  return all;
}

std::string patched(std::string bytes, std::size_t at, const std::string& patch) {
  return bytes.replace(at, patch.size(), patch);
}

TEST(Archive, CrcIsCastagnolis) {
  EXPECT_EQ(crc32c("123456789"), 0xE3069283);
  EXPECT_EQ(crc32c("6789", crc32c("12345")), 0xE3069283);
  EXPECT_EQ(crc32c(""), 0);
}

TEST(Archive, ReadsEveryVersion) {
  const std::vector<Record> records{record(7), record(8), record(kBorderIndex)};
  for (const Versions versions : {Versions{0, 0, 0, 10}, Versions{0, 1, 0, 10}, Versions{1, 1, 0, 16}, kClassic,
                                  Versions{2, 1, 0, 18, true}, Versions{2, 2, 1, 21}, Versions{.zstd = true}}) {
    const Reading reading = read_archive(Speller(versions).tsa(records));
    EXPECT_EQ(reading.error, "");
    EXPECT_THAT(reading.indices, ElementsAre(7, 8, kBorderIndex));
    EXPECT_EQ(reading.payloads, payloads_of(records));
    const ArchiveInfo& info = reading.info;
    EXPECT_TRUE(info.archive_version == versions.archive && info.timeslice_version == versions.timeslice &&
                info.component_version == versions.component && info.zstd == versions.zstd);
    EXPECT_EQ(info.host + info.user + std::to_string(info.created), "hostuser1700000000");
  }
}

TEST(Archive, ReadsMicroslicesMessagesAndEmptyThings) {
  const Record one = record(7);
  for (const Versions versions : {Versions{.archive = 1}, Versions{}, Versions{.zstd = true}}) {
    const Reading reading = read_archive(Speller(versions).msa(one.blocks[0]));
    EXPECT_EQ(reading.info.kind, Kind::kMicroslices);
    EXPECT_EQ(reading.payloads, payloads_of({{7, {one.blocks[0]}}}));
    const Reading empty = read_archive(Speller(versions).tsa({}));
    EXPECT_TRUE(empty.error.empty() && empty.indices.empty());
  }
  for (const Versions versions : {kClassic, Versions{}}) {
    const Reading message = read_archive(Speller(versions).message(one));
    EXPECT_EQ(message.info.kind, Kind::kMessage);
    EXPECT_EQ(message.payloads, payloads_of({one}));
  }
  EXPECT_THAT(read_archive(Speller().message(one) + "x").error, HasSubstr("goes on behind its timeslice"));
  // The components' tag then comes in the second record.
  EXPECT_EQ(read_archive(Speller().tsa({{6}, one})).payloads, payloads_of({one}));
}

TEST(Archive, GivesWholeRecordsAndThenReportsACutAtAnyByte) {
  Speller speller;
  const std::string bytes = speller.tsa({record(7), record(8)});
  const std::vector<std::size_t>& ends = speller.ends();
  for (std::size_t size = 1; size <= bytes.size(); ++size) {
    const Reading reading = read_archive(bytes.substr(0, size));
    ASSERT_EQ(reading.indices.size(), (size >= ends[1]) + (size >= ends[2]));
    if (std::ranges::count(ends, size) == 1) {
      ASSERT_EQ(reading.error, "");
    } else {
      ASSERT_THAT(reading.error, HasSubstr("it is cut off at byte " + std::to_string(size)));
    }
  }
  const std::string packed = Speller({.zstd = true}).tsa({record(7), record(8)});
  for (std::size_t size = ends[0] + 1; size < packed.size(); ++size) {
    ASSERT_THAT(read_archive(packed.substr(0, size)).error, HasSubstr("cut off within its zstd frame"));
  }
}

TEST(Archive, OfManyLinksIsReadAheadButTellsOfEachFaultInItsTurn) {
  std::vector<Record> records;
  for (const std::uint64_t index : {7, 8, 9, 10}) {
    Record& made = records.emplace_back(Record{index});
    for (std::uint16_t link = 0; link < 40; ++link) {
      Block& block = made.blocks.emplace_back();
      for (int m = 0; m < 4; ++m) block.push_back(one_hit(link, index * kDurationNs + m * kSpacingNs));
    }
  }
  records[2].blocks[5][1].descriptor.hdr_id = 0;
  const std::string bytes = Speller().tsa(records);
  const Scratch scratch;
  const std::string cut = scratch.write("cut.tsa", bytes.substr(0, bytes.size() - 2000));
  const std::unique_ptr<TimesliceSource> source = open_timeslices({cut}, Order::kByTime);
  Losses losses;
  for (const std::uint64_t index : {7, 8, 9}) {
    const Timeslice* const timeslice = source->next(losses);
    ASSERT_NE(timeslice, nullptr);
    EXPECT_EQ(timeslice->index, index);
    EXPECT_EQ(losses.components_dropped, index == 9 ? 1U : 0U);
    EXPECT_FALSE(source->ended());
  }
  EXPECT_THAT(scratch.error_of([&] { return source->next(losses); }), HasSubstr("cut off"));
  EXPECT_TRUE(source->ended());
}

TEST(Archive, RefusesWhatItDoesNotKnowByName) {
  const auto error_of = [](Versions versions) { return read_archive(Speller(versions).tsa({record(7)})).error; };
  EXPECT_THAT(error_of({.archive = 3}), HasSubstr("archive descriptor version 3 is unknown"));
  EXPECT_THAT(error_of({.timeslice = 3}), HasSubstr("timeslice descriptor version 3 is unknown"));
  EXPECT_THAT(error_of({.component = 2}), HasSubstr("component descriptor version 2 is unknown"));
  EXPECT_THAT(error_of({.boost = 9}), HasSubstr("Boost archive version 9 is unknown"));
  const std::string bytes = Speller().tsa({record(7)});
  EXPECT_THAT(read_archive(patched(bytes, 33, "\4")).error, HasSubstr("64-bit little-endian"));
  EXPECT_THAT(read_archive(patched(bytes, 40, "\1")).error, HasSubstr("tag of the archive descriptor is damaged"));
  EXPECT_THAT(read_archive(patched(bytes, 45, "\2")).error, HasSubstr("CbmRoot's reconstruction results"));
  EXPECT_THAT(read_archive(patched(bytes, 49, "\2")).error, HasSubstr("compression 2 is unknown"));
  EXPECT_THAT(read_archive(patched(bytes, 49, "\1")).error, HasSubstr("bad zstd data"));
  EXPECT_EQ(read_archive("x,y\n").error, "x: this is not a flesnet archive (.tsa or .msa)");
  EXPECT_EQ(read_archive("").error, "x: it is empty");
}

TEST(Archive, TrustsNoLength) {
  Speller speller;
  const std::string bytes = speller.tsa({record(7)});
  const std::size_t count_at = speller.ends()[0] + 50;
  const std::size_t block_at = count_at + 21;
  EXPECT_THAT(read_archive(patched(bytes, 61, raw(~0ULL))).error, HasSubstr("for a name; the limit is 4096"));
  EXPECT_THAT(read_archive(patched(bytes, count_at, raw(~0U))).error, HasSubstr("components; the limit is 65536"));
  EXPECT_THAT(read_archive(patched(bytes, count_at, raw(3))).error, HasSubstr("3 components has a block list of 2"));
  EXPECT_THAT(read_archive(patched(bytes, block_at, raw(~0ULL))).error, HasSubstr("the limit is 68719476736"));
  EXPECT_THAT(read_archive(patched(bytes, block_at, raw(kMaxRecordBytes))).error, HasSubstr("cut off"));

  ByteStream stream(open_memory(bytes));
  std::vector<char> block;
  EXPECT_THROW(stream.append_to(block, kMaxRecordBytes), Damage);
  EXPECT_LT(block.capacity(), 1 << 20);
}

TEST(Archive, DropsAndCountsABadComponent) {
  const std::vector<void (*)(Block&)> faults{[](Block& block) { block[2].descriptor.hdr_id = 0; },
                                             [](Block& block) { block[2].descriptor.size = ~0U; },
                                             [](Block& block) { block[2].descriptor.offset = 1ULL << 63; },
                                             [](Block& block) { block[2].descriptor.offset = -15; },
                                             [](Block& block) { block[2].descriptor.eq_id = 1; },
                                             [](Block& block) { block[2].descriptor.idx = 0; },
                                             [](Block& block) { block.back().descriptor.idx = ~0ULL; },
                                             [](Block& block) { block = record(kBorderIndex + 1'000'000).blocks[0]; }};
  for (const Versions versions : {kClassic, Versions{}}) {
    for (const auto fault : faults) {
      Record one = record(kBorderIndex);
      fault(one.blocks[0]);
      const Reading reading = read_archive(Speller(versions).tsa({one, record(kBorderIndex + 1)}));
      EXPECT_EQ(reading.error, "");
      EXPECT_EQ(reading.dropped, 1);
      EXPECT_EQ(reading.microslices, 18);
    }
  }
  Record stale = record(8);
  stale.blocks[1] = record(7).blocks[1];
  EXPECT_EQ(read_archive(Speller().tsa({stale})).dropped, 1);
  EXPECT_EQ(read_archive(Speller().tsa({record(8, 9)})).dropped, 0) << "an overlap may be longer than the core";

  std::string bytes = Speller().tsa({record(7)});
  EXPECT_EQ(read_archive(patched(bytes, bytes.size() - 12, raw(1ULL << 59))).dropped, 1) << "microslices";
  EXPECT_EQ(read_archive(patched(bytes, bytes.size() - 20, raw(1ULL << 59))).dropped, 1) << "bytes";
  Block slices = record(7).blocks[0];
  slices[1].descriptor.size = 4;
  EXPECT_EQ(read_archive(Speller().msa(slices)).dropped, 1);
}

TEST(Archive, ReadsTheFilesThatFlesnetWrote) {
  if (!std::filesystem::exists(kPublic)) GTEST_SKIP() << "there is no " << kPublic;
  using Facts = std::tuple<std::size_t, std::uint64_t, std::size_t, std::uint32_t>;
  const Facts classic{3, 45, 2088, 0xABCD139F};
  const Facts current{3, 54, 2624, 0xAFB54861};
  const Facts microslices{4, 4, 296, 0xF8B4AC2B};
  for (const auto& [name, facts] : std::map<std::string, Facts>{{"example1.tsa", {2, 6, 16, 0x27DA454B}},
                                                                {"example1.msa", {2, 2, 8, 0xA1A2CDFD}},
                                                                {"example2.msa", {4, 4, 39936, 0xB8D5D542}},
                                                                {"classic.tsa", classic},
                                                                {"classic_zstd.tsa", classic},
                                                                {"current.tsa", current},
                                                                {"current_zstd.tsa", current},
                                                                {"boost20.tsa", current},
                                                                {"current_empty_first.tsa", {2, 18, 856, 0x75DF9CBB}},
                                                                {"current_pub_message.bin", {1, 18, 856, 0x75DF9CBB}},
                                                                {"current.msa", microslices},
                                                                {"current_zstd.msa", microslices}}) {
    const Reading reading = read_archive(contents(kPublic / name));
    EXPECT_EQ(reading.error, "") << name;
    EXPECT_EQ(Facts(reading.indices.size(), reading.microslices, reading.payloads.size(), crc32c(reading.payloads)),
              facts)
        << name;
  }
}

}  // namespace
}  // namespace fles::io::flesnet::test
