#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>
#include <zmq.hpp>

#include "io/flesnet/inputs.hpp"
#include "io/flesnet/unpacker.hpp"
#include "io/text/table_reader.hpp"
#include "tests/io/flesnet/archives.hpp"

namespace fles::io::flesnet::test {
namespace {

using testing::HasSubstr;

class Flesnet : public testing::Test {
 protected:
  Stream stream_of(const std::vector<std::string>& inputs) { return drain(*open_digis(inputs, mapping)); }
  Stream stream_of(const std::vector<Record>& records, Versions versions = {}) {
    return stream_of({scratch.write("a.tsa", Speller(versions).tsa(records))});
  }

  void write(const Digis& digis, ArchiveForm form = {}, Cutting cutting = {}, std::size_t piece = 1000) {
    DigiWriter writer(scratch / "a.tsa", scratch / "mapping.toml", addresses, form, cutting);
    for (std::size_t row = 0; row < digis.size(); row += piece) {
      Digis part;
      part.append(digis, row, std::min(row + piece, digis.size()));
      writer.write(part);
    }
    writer.sync();
    writer.publish();
    mapping = read_mapping(scratch / "mapping.toml");
  }

  std::string mapping_error(const std::string& text) {
    return scratch.error_of([&] { return read_mapping(scratch.write("m.toml", text)); });
  }

  Scratch scratch;
  Mapping mapping = mapping_of_records();
  std::vector<std::uint32_t> addresses = some_addresses(9);
};

Digis on_ticks(Digis digis) {
  for (std::int64_t& ns : digis.time_ns) ns = on_tick(ns);
  return sorted_by_time(digis);
}

const std::string kBoard = "[[board]]\neq_id = 1\naddress = 2\nside = 'p'\nlinks = [9, -1, 2, 3, 4, 5, 6, 7]\n";

TEST_F(Flesnet, UnpacksAcrossTheBorderOfACycle) {
  constexpr std::int64_t kStart = 1717986918399996800;
  const Slice slice = sts_slice(
      0x1003, kStart, raw(0xA0000000U, 0x9FFFFFFFU, 0x446358ACU, 0x80000002U, 0x04FFFC09U, 0x04FF8008U, 0xE0000000U));
  std::vector<Digi> digis;
  Losses losses;
  unpack({slice.descriptor, slice.payload}, Cabling(mapping), digis, losses);
  EXPECT_EQ(digis, (std::vector<Digi>{{kStart + 1869, 0x10008002, 710, 22}, {kStart + 9613, 0x10018002, 127, 31}}));
  EXPECT_EQ(losses.by_name().size(), 1);
  EXPECT_EQ(losses.digis_after_missed_event, 1);
}

TEST_F(Flesnet, MappingCalibratesEachAsic) {
  const Mapping own = read_mapping(
      scratch.write("m.toml", kBoard + "time_offset_ns = [0, 0, 130, 0, 0, 0, 0, 0]\nadc_offset = 10\nadc_gain = 2.5"));
  const Slice slice = sts_slice(1, 0, raw(Word::of(Word::kEpoch), Word::of(Word::kTsMsb), Word::hit(2, 1, 5, 32)));
  std::vector<Digi> digis;
  Losses losses;
  unpack({slice.descriptor, slice.payload}, Cabling(own), digis, losses);
  EXPECT_EQ(digis, (std::vector<Digi>{{-30, 2, 2047 - 256 - 1, 20}}));

  std::set<std::pair<std::uint32_t, std::uint32_t>> asics;
  for (const auto& [eq_id, links] : read_mapping(kMcbm).equipment) {
    for (const std::optional<Asic>& asic : links) {
      if (asic) asics.emplace(asic->address, asic->number);
    }
  }
  EXPECT_EQ(asics.size(), 192);
}

TEST_F(Flesnet, TheNarrowestSettingOfTheMappingCounts) {
  const auto walk = [](int first) {
    std::string list = "walk_ns = [";
    for (std::uint32_t adc = 1; adc <= kMaxAdc; ++adc) list += std::to_string(first - static_cast<int>(adc)) + ",";
    return list + "]\n";
  };
  const Mapping own =
      read_mapping(scratch.write("m.toml", "channel_map = '2025'\nmin_adc = 3\n" + walk(30) + kBoard +
                                               "masked_channels = [260]\n[[board.asic]]\nnumber = 3\nchannel_map = "
                                               "'older'\nmin_adc = 1\nmasked_channels = [8]\n" +
                                               walk(0)));
  const Slice slice = sts_slice(1, 0,
                                raw(Word::of(Word::kEpoch), Word::of(Word::kTsMsb), Word::hit(2, 0, 5, 32),
                                    Word::hit(2, 1, 3, 32), Word::hit(7, 127, 5, 32), Word::hit(3, 1, 2, 32),
                                    Word::hit(2, 0, 2, 32), Word::hit(2, 4, 5, 32), Word::hit(3, 8, 5, 32)));
  std::vector<Digi> digis;
  Losses losses;
  unpack({slice.descriptor, slice.payload}, Cabling(own), digis, losses);
  EXPECT_EQ(
      digis,
      (std::vector<Digi>{
          {125, 2, 2047 - 256, 5}, {127, 2, 2047 - 256 - 1 - 2, 3}, {125, 2, 2046, 5}, {98, 2, 2047 - 384 - 1, 2}}));
  EXPECT_EQ(losses.digis_suppressed, 3);
}

TEST_F(Flesnet, ATimesliceOf16GigabytesIsValid) {
  // Each component's one microslice is a hole in the file, and of another detector, so that nothing need be read.
  constexpr std::uint64_t kPayloadBytes = std::uint64_t{1} << 31;
  constexpr std::uint64_t kHugeComponents = 8;
  Record huge = record(7);
  const Block placeholder{{{.eq_id = 9, .sys_id = 0x60, .idx = 7 * kDurationNs, .size = kPayloadBytes}, ""}};
  huge.blocks.insert(huge.blocks.begin(), kHugeComponents, placeholder);
  const std::string small = Speller::block_of(placeholder);
  const std::uint64_t block_bytes = small.size() + kPayloadBytes;
  std::string rest = replaced(Speller().tsa({huge, record(8)}), raw(small.size(), std::uint64_t{1}),
                              raw(block_bytes, std::uint64_t{1}));
  std::ofstream file(scratch / "huge.tsa", std::ios::binary);
  for (std::size_t at = 0; (at = rest.find(sized(small))) != std::string::npos;
       rest.erase(0, at + sized(small).size())) {
    file << rest.substr(0, at) << raw(block_bytes) << small;
    file.seekp(kPayloadBytes, std::ios::cur);
  }
  file << rest << std::flush;
  ASSERT_GT(std::filesystem::file_size(scratch / "huge.tsa"), std::uint64_t{16} << 30);
  const Stream stream = stream_of({scratch / "huge.tsa"});
  EXPECT_EQ(stream.error, "");
  EXPECT_EQ(stream.losses, (Counts{{"microslices_not_sts", 1}})) << "the others repeat the first";
  EXPECT_TRUE(stream.digis == stream_of({record(7), record(8)}).digis);
}

TEST_F(Flesnet, MappingNamesItsFaults) {
  EXPECT_THAT(mapping_error(kBoard + "channel_map = 'new'"), HasSubstr(R"("new" is neither "older" nor "2025")"));
  EXPECT_THAT(mapping_error(kBoard + "walk_ns = [1, 2]"), HasSubstr("31"));
  EXPECT_THAT(mapping_error(kBoard + "masked_channels = [1024]"), HasSubstr("from 0 to 1023"));
  EXPECT_THAT(mapping_error("format_version = 2\nnew = 1"),
              HasSubstr("m.toml:1: format_version: version 2 is unknown"));
  EXPECT_THAT(mapping_error(kBoard + kBoard),
              HasSubstr(":10: board[1].links: e-link 9 of eq_id 0x0001 already serves"));
  EXPECT_THAT(mapping_error(kBoard + "adc_gian = 1"), HasSubstr("nearest known one is adc_gain"));
  EXPECT_THAT(mapping_error(kBoard + "adc_gain = nan"), HasSubstr("adc_gain: it must be positive"));
  EXPECT_THAT(mapping_error(kBoard + "adc_offset = 0"), HasSubstr("adc_offset: expected 1 to 65535"));
  EXPECT_THAT(mapping_error(kBoard + "time_offset_ns = 0.5"), HasSubstr("whole nanoseconds"));
  EXPECT_THAT(mapping_error(replaced(kBoard, "9, ", "")), HasSubstr("8 ASICs"));
  EXPECT_THAT(mapping_error(replaced(kBoard, "9", "64")), HasSubstr("from -1 to 63"));
  EXPECT_THAT(mapping_error(replaced(kBoard, "'p'", "'q'")), HasSubstr("neither"));
  EXPECT_THAT(mapping_error("board = []"), HasSubstr("no e-link is connected"));
}

TEST_F(Flesnet, TimesGoToTheNearestTick) {
  for (std::int64_t ns = kCycleNs - 2 * kEpochNs; ns < kCycleNs + kEpochNs; ++ns) {
    ASSERT_LE(std::abs(on_tick(ns) - ns), 2);
    ASSERT_LE(on_tick(ns), on_tick(ns + 1));
    ASSERT_EQ(on_tick(on_tick(ns)), on_tick(ns));
  }
}

TEST_F(Flesnet, ReadsBackWhatItWrote) {
  unsigned seed = 0;
  for (const ArchiveForm form : {ArchiveForm{}, ArchiveForm{.zstd = true}, ArchiveForm{.legacy = true}}) {
    for (const Cutting cutting : {Cutting{}, Cutting{1, 1}, Cutting{7, 3}}) {
      for (const std::int64_t start_ns : {std::int64_t{0}, 1'000'000 * kCycleNs - 50'000}) {
        const Digis digis = random_digis(3000, ++seed, start_ns, addresses);
        write(digis, form, cutting, seed * 37);
        const Stream stream = stream_of({scratch / "a.tsa"});
        ASSERT_EQ(stream.error, "") << seed;
        ASSERT_EQ(stream.losses, Counts{}) << seed;
        ASSERT_TRUE(stream.digis == on_ticks(digis)) << seed;
        const ArchiveInfo info = read_archive(contents(scratch / "a.tsa")).info;
        ASSERT_TRUE(info.zstd == form.zstd && info.timeslice_version == (form.legacy ? 1U : 2U));
      }
    }
  }
  write({});
  EXPECT_TRUE(stream_of({scratch / "a.tsa"}).digis.empty());
}

TEST_F(Flesnet, GivesALargeTimesliceInPieces) {
  Digis digis;
  for (std::uint32_t row = 0; row < 200'000; ++row) digis.push_back({row, addresses[row % 9], row % 2048, 1});
  write(digis);
  Digis piece;
  EXPECT_EQ(open_digis({scratch / "a.tsa"}, mapping)->read(piece), DigiSource::State::kMore);
  EXPECT_LT(piece.size(), 100'000);
  EXPECT_TRUE(stream_of({scratch / "a.tsa"}).digis == on_ticks(digis));
}

TEST_F(Flesnet, LeavesOutAVeryLongPause) {
  Digis digis;
  for (const std::int64_t ns : {std::int64_t{0}, 1'000'000 * kCycleNs}) digis.push_back({ns, addresses[0], 0, 1});
  write(digis);
  EXPECT_LT(std::filesystem::file_size(scratch / "a.tsa"), 10'000);
  EXPECT_TRUE(stream_of({scratch / "a.tsa"}).digis == digis);
}

TEST_F(Flesnet, WriterRefusesWhatTheFormatCannotHold) {
  const std::uint32_t known = addresses[0];
  for (const auto& [digi, cause] : std::map<Digi, std::string>{{{9, known, 0, 32}, "charges from 1 to 31"},
                                                               {{9, known, 0, 0}, "charges from 1 to 31"},
                                                               {{9, known, 2048, 1}, "channels from 0 to 2047"},
                                                               {{-1, known, 0, 1}, "negative times"},
                                                               {{1, known, 0, 1}, "out of order"},
                                                               {{9, 0x10000001, 0, 1}, "pixels"},
                                                               {{9, 0x10000002, 0, 1}, "not in the mapping"}}) {
    Digis digis;
    digis.push_back({5, known, 0, 1});
    digis.push_back(digi);
    EXPECT_THAT(scratch.error_of([&] { write(digis); }), HasSubstr(cause));
  }
  EXPECT_THAT(scratch.error_of([&] { write({}, {.zstd = true, .legacy = true}); }), HasSubstr("cannot be compressed"));
  addresses.push_back(0x10000001);
  EXPECT_THAT(scratch.error_of([&] { write({}); }), HasSubstr("pixels"));
  EXPECT_TRUE(names_in(scratch / "").empty());
}

TEST_F(Flesnet, ACutCostsOnlyItsRecordInACompressedFile) {
  write(random_digis(3000, 1, 0, addresses), {.zstd = true});
  const std::string bytes = contents(scratch / "a.tsa");
  const Reading cut = read_archive(bytes.substr(0, bytes.size() - 5));
  EXPECT_EQ(cut.indices.size() + 1, read_archive(bytes).indices.size());
  EXPECT_THAT(cut.error, HasSubstr("cut off"));
}

TEST_F(Flesnet, GivesEachMicrosliceOnce) {
  constexpr std::uint64_t kFirst = kBorderIndex - 1;
  const Stream current = stream_of({record(kFirst), record(kFirst + 1), record(kFirst + 1), record(kFirst + 2)});
  EXPECT_EQ(current.digis.size(), 2 * (1 + 12 + 1));
  EXPECT_EQ(current.digis.time_ns[0], kFirst * kDurationNs - kSpacingNs + 100);
  EXPECT_EQ(current.losses, (Counts{{"timeslices_repeated", 1}}));
  const Stream classic = stream_of({record(kFirst, 0), record(kFirst + 1, 0)}, {1, 1, 0});
  EXPECT_EQ(classic.digis.size(), 2 * (8 + 1));
  EXPECT_EQ(classic.losses, Counts{});
}

TEST_F(Flesnet, ADamagedStartCostsOnlyItsOwnDigis) {
  std::vector<Record> records{record(7, 0), record(8, 0), record(9, 0), record(10, 0)};
  const std::size_t all = stream_of(records).digis.size();
  records[0].blocks[0].back().descriptor.idx += 2'000'000'000;
  EXPECT_EQ(stream_of(records).losses, (Counts{{"digis_mistimed", 1}}));
  EXPECT_EQ(stream_of(records).digis.size(), all) << "the next timeslice has that microslice too";
  records[2].blocks[1] = record(2, 0).blocks[1];
  const Stream classic = stream_of(records, {1, 1, 0});
  EXPECT_EQ(classic.losses, (Counts{{"digis_mistimed", 1 + 5}, {"microslices_missing", 4}}));
  EXPECT_EQ(classic.digis.size(), all - 3);
}

TEST_F(Flesnet, CountsAllThatItLeavesOut) {
  std::vector<Record> records{record(7), record(8), record(9), record(12), record(10)};
  const auto rewrite = [&](std::size_t m, const auto& change) {
    Slice& slice = records[0].blocks[0][m];
    slice = sts_slice(slice.descriptor.eq_id, slice.descriptor.idx, change(slice.payload));
  };
  records[0].blocks[0][0].descriptor.crc ^= 1;
  rewrite(1, [](const std::string& words) { return words.substr(4); });
  rewrite(2, [](const std::string& words) { return words + raw(Word::hit(10, 0, 1, 0), 0xE0000001U); });
  rewrite(3, [](const std::string& words) { return words + raw(Word::of(Word::kTsMsb), Word::hit(17, 0, 1, 0)); });
  records[0].blocks[1][0].descriptor.sys_ver = 0x10;
  records[0].blocks.push_back({{{.sys_id = 0x60, .idx = 7 * kDurationNs}, ""}});
  records[1].flags = 8;
  records[1].blocks[1] = record(7).blocks[1];
  const Stream stream = stream_of(records);
  EXPECT_EQ(stream.losses, (Counts{{"components_dropped", 1},
                                   {"digis_mistimed", 1},
                                   {"digis_unconnected", 1},
                                   {"microslices_bad_crc", 1},
                                   {"microslices_flagged", 1},
                                   {"microslices_malformed", 1},
                                   {"microslices_not_sts", 1},
                                   {"microslices_unknown_format", 1},
                                   {"timeslices_flagged", 1},
                                   {"timeslices_missing", 1}}));
  // The overlaps of its neighbours have two of the dropped component's four microslices.
  EXPECT_EQ(stream.digis.size(), 2 * (18 + 6) - 3 - 2);
}

TEST_F(Flesnet, MergesSequencesAndReportsACutLast) {
  const Stream whole = stream_of({record(1), record(2), record(3), record(4), record(5)});
  scratch.write("a_0000.tsa", Speller().tsa({record(1)}));
  scratch.write("a_0002.tsa", Speller({.zstd = true}).tsa({record(3), record(4)}));
  const std::string other = Speller().tsa({record(2), record(5)});
  const std::vector<std::string> inputs{scratch.write("b.tsa", other), scratch / "a_%n.tsa"};
  EXPECT_TRUE(stream_of(inputs).digis == whole.digis);
  EXPECT_EQ(stream_of(inputs).losses, Counts{});

  scratch.write("a_0001.tsa", other.substr(0, 200));
  const Stream cut = stream_of(inputs);
  EXPECT_TRUE(cut.digis == whole.digis);
  EXPECT_EQ(scratch.relative(cut.error), "a_0001.tsa: after 0 whole records (85 bytes), it is cut off at byte 200");

  EXPECT_TRUE(is_flesnet_input(inputs[0]) && is_flesnet_input(inputs[1]) && !is_flesnet_input(kMcbm));
  EXPECT_THAT(scratch.error_of([&] { return stream_of({scratch / "c%n"}); }), HasSubstr("no file, such as c0000"));
  EXPECT_EQ(drain(*open_digis({scratch / "a.tsa"}, mapping, {.max_timeslices = 2})).digis.size(), 2 * 10);
}

TEST_F(Flesnet, RefusesArchivesWithOtherDataForTheSameTime) {
  Record other = record(2);
  other.blocks[0][2] =
      sts_slice(0x1002, other.blocks[0][2].descriptor.idx, other.blocks[0][2].payload + raw(Word::hit(17, 6, 9, 32)));
  const std::string first = scratch.write("a.tsa", Speller().tsa({record(1), record(2)}));
  EXPECT_EQ(stream_of({first, scratch.write("b.tsa", Speller().tsa({record(2)}))}).error, "");
  EXPECT_THAT(stream_of({first, scratch.write("b.tsa", Speller().tsa({other}))}).error,
              testing::AllOf(HasSubstr("a.tsa"), HasSubstr("b.tsa")));
}

/// As a clock that is off by `ns` stamps it.
Record stamped(std::uint64_t index, std::int64_t ns) {
  Record made = record(index + ns / static_cast<std::int64_t>(kDurationNs));
  made.index = index;
  return made;
}

constexpr std::int64_t kHourNs = std::int64_t{3'600'000'000'000} / kDurationNs * kDurationNs;

TEST_F(Flesnet, OneBadTimesliceCostsAtMostItself) {
  constexpr std::uint64_t kCount = 12;
  std::vector<Record> in_order;
  while (in_order.size() < kCount) in_order.push_back(record(kBorderIndex + in_order.size()));
  const Digis whole = stream_of(in_order).digis;
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    std::vector<Record> records = in_order;
    const std::size_t place = random() % kCount;
    const auto bad = records.begin() + static_cast<std::ptrdiff_t>(place);
    const unsigned kind = random() % 5;
    if (kind == 0) std::rotate(bad, bad + 1, bad + 1 + static_cast<std::ptrdiff_t>(random() % (kCount - place)));
    if (kind == 1)
      records.insert(records.end() - static_cast<std::ptrdiff_t>(random() % (kCount - place)), in_order[place]);
    if (kind == 2) *bad = stamped(bad->index, kHourNs);
    if (kind == 3) *bad = stamped(bad->index, -kHourNs);
    if (kind == 4) bad->index += 1'000'000;
    const Stream stream = stream_of(records);
    SCOPED_TRACE(testing::Message() << "seed " << seed << ", kind " << kind << ", place " << place);
    ASSERT_EQ(stream.error, "");
    // Late and repeated ones cost nothing.
    ASSERT_TRUE(kind > 1 || stream.digis == whole);
    for (std::size_t row = 0; row < whole.size(); ++row) {
      const TimeRange own{static_cast<std::int64_t>(in_order[place].start_ns - kSpacingNs),
                          static_cast<std::int64_t>(in_order[place].start_ns + kDurationNs + kSpacingNs)};
      ASSERT_TRUE(own.contains(whole.time_ns[row]) ||
                  std::ranges::binary_search(stream.digis.time_ns, whole.time_ns[row]));
    }
  }
}

TEST_F(Flesnet, ARunGoesOnAfterItsClockHasSteppedBack) {
  std::vector<Record> records;
  std::vector<Record> stepping;
  for (std::uint64_t step = 0; step < 10; ++step) {
    records.push_back(record(kBorderIndex + step));
    stepping.push_back(stamped(kBorderIndex + step, step < 5 ? 0 : -kHourNs));
  }
  const Stream stream = stream_of(stepping);
  EXPECT_TRUE(stream.digis == stream_of(records).digis);
  EXPECT_EQ(stream.losses, (Counts{{"timeslices_restamped", 5}}));
}

TEST_F(Flesnet, MergesArchivesOfMicroslices) {
  const Record one = record(7);
  const Stream whole = stream_of(std::vector{one});
  std::vector<std::string> inputs{scratch.write("0.msa", Speller().msa(one.blocks[0])),
                                  scratch.write("1.msa", Speller().msa(one.blocks[1]))};
  EXPECT_TRUE(stream_of(inputs).digis == whole.digis);
  EXPECT_EQ(stream_of(inputs).losses, Counts{});
  inputs.push_back(scratch / "a.tsa");
  EXPECT_THAT(scratch.error_of([&] { return stream_of(inputs); }), HasSubstr("cannot be merged"));
}

TEST_F(Flesnet, SubscribesToAPublisher) {
  const Stream expected = stream_of({record(7), record(9)});
  zmq::context_t context;
  zmq::socket_t publisher(context, zmq::socket_type::xpub);
  publisher.set(zmq::sockopt::linger, 0);
  publisher.bind("tcp://127.0.0.1:*");
  const std::string address = publisher.get(zmq::sockopt::last_endpoint);

  const auto source = open_digis({address + "?hwm=10"}, mapping, {.max_timeslices = 2});
  Digis none;
  EXPECT_EQ(source->read(none), DigiSource::State::kIdle);
  zmq::message_t subscription;
  ASSERT_TRUE(publisher.recv(subscription));
  for (const std::string& message : {Speller().message(record(7)), std::string("noise"),
                                     Speller().message(record(8)).substr(0, 300), Speller().message(record(9))}) {
    publisher.send(zmq::buffer(message));
  }
  const Stream stream = drain(*source);
  EXPECT_TRUE(stream.digis == expected.digis);
  EXPECT_EQ(stream.losses, (Counts{{"messages_undecodable", 2}, {"timeslices_missing", 1}}));

  publisher.set(zmq::sockopt::xpub_verbose, true);
  const auto until_silence = open_digis({address + "?hwm=1&idle=0.01"}, mapping);
  ASSERT_TRUE(publisher.recv(subscription));
  publisher.send(zmq::buffer(Speller().message(record(7))));
  EXPECT_EQ(drain(*until_silence).digis.size(), 12);
  EXPECT_TRUE(drain(*open_digis({address}, mapping, {.stop = [] { return true; }})).digis.empty());

  const auto error_of = [&](const std::vector<std::string>& inputs) {
    return scratch.error_of([&] { return open_timeslices(inputs, Order::kByTime); });
  };
  EXPECT_THAT(error_of({address + "?hwm=0"}), HasSubstr("hwm must be"));
  EXPECT_THAT(error_of({address + "?idle=soon"}), HasSubstr("idle must be"));
  EXPECT_THAT(error_of({address + "?queue=1"}), HasSubstr("neither hwm=COUNT nor idle=SECONDS"));
  EXPECT_THAT(error_of({replaced(address, "127.0.0.1", "*")}), HasSubstr("name its host"));
  EXPECT_THAT(error_of({address, scratch / "a.tsa"}), HasSubstr("cannot be merged"));
}

TEST_F(Flesnet, GivesCbmRootsDigisOnceEach) {
  if (!std::filesystem::exists(kPublic)) GTEST_SKIP() << "there is no " << kPublic;
  std::set<Digi> expected;
  for (TableReader table(kPublic / "current_digis.csv", {"timeslice", "address", "channel", "time_ns", "charge"});
       table.next_row();) {
    expected.insert({table.get<std::int64_t>(0) * 409600 + table.get<std::int64_t>(3),
                     static_cast<std::uint32_t>(std::stoul(std::string(table.text(1)), nullptr, 16)),
                     static_cast<std::uint32_t>(table.get<std::int64_t>(2)),
                     static_cast<std::uint16_t>(table.get<std::int64_t>(4))});
  }
  mapping = read_mapping(kMcbm);
  const Stream stream = stream_of({kPublic / "current.tsa"});
  std::vector<Digi> found;
  for (std::size_t row = 0; row < stream.digis.size(); ++row) found.push_back(stream.digis[row]);
  EXPECT_EQ(found.size(), expected.size());
  EXPECT_TRUE(std::ranges::equal(found, expected));
}

}  // namespace
}  // namespace fles::io::flesnet::test
