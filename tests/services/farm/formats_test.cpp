// What the daemons read and write: messages, frames, stored results, the configuration and the metrics.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <prometheus/text_serializer.h>

#include <random>

#include "proto/checksums.hpp"
#include "proto/components.hpp"
#include "proto/header.hpp"
#include "proto/result.hpp"
#include "services/config/config.hpp"
#include "services/monitor/metrics.hpp"
#include "services/store/result_file.hpp"
#include "services/transport/shared_memory.hpp"
#include "services/transport/socket.hpp"
#include "tests/io/fixtures.hpp"
#include "tests/io/slice_fixture.hpp"
#include "tests/services/farm/harness.hpp"

namespace fles::farm::test {
namespace {

using io::test::contents;
using io::test::random_hits;
using io::test::Scratch;
using io::test::small_slice;
using proto::bytes_of;
using proto::FormatError;
using testing::HasSubstr;
using testing::StartsWith;
using testing::ThrowsMessage;

TEST(Header, NoticesAnyChangedByteAndAnyMovedBorder) {
  proto::Message message;
  message.set_run(7);
  std::string payload = "abcdef";
  const proto::Frames frames{bytes_of(payload).first(2), bytes_of(payload).subspan(2)};
  std::string header = proto::write_header(proto::kWire, message, frames);
  const auto read = [&](const proto::Frames& beside) {
    proto::Message copy;
    proto::read_header(proto::kWire, bytes_of(header), beside, copy);
    return copy.run();
  };
  EXPECT_EQ(read(frames), 7U);
  for (std::string* bytes : {&header, &payload}) {
    for (char& byte : *bytes) {
      byte ^= 1;
      EXPECT_THROW(read(frames), FormatError);
      byte ^= 1;
    }
  }
  EXPECT_THROW(read({bytes_of(payload).first(3), bytes_of(payload).subspan(3)}), FormatError);
  EXPECT_THROW(read({frames[0]}), FormatError);

  header = proto::write_header({proto::kWire.magic, 99, ""}, message, frames);
  EXPECT_THAT([&] { read(frames); }, ThrowsMessage<FormatError>(HasSubstr("has version 99")));
  header.resize(15);
  EXPECT_THROW(read(frames), FormatError);
}

proto::Frames frames_of(const Hits& hits) {
  proto::LostSlice names;
  return proto::write_raw_data(hits, {}, names);
}

TEST(Frames, CarryHitsThroughASocket) {
  Socket listener = Socket::listen("127.0.0.1", 0, Socket::Intake::kBulk);
  Socket sender = Socket::connect(listener.endpoint(), Socket::Intake::kControl);
  for (const std::size_t count : {0, 3, 5000}) {
    auto hits = std::make_shared<const Hits>(random_hits(count, 1));
    proto::LostSlice names;
    const proto::Frames frames = proto::write_raw_data(*hits, {}, names);
    sender.send({}, {frames, std::move(hits)});
    std::optional<Received> received;
    wait_until([&] { return (received = listener.receive()).has_value(); });
    EXPECT_EQ(received->fault, "");
    Hits copy = random_hits(10, 2);
    Digis none;
    proto::read_raw_data(names, received->payload.frames, copy, none);
    EXPECT_TRUE(copy == random_hits(count, 1));
  }
  EXPECT_FALSE(listener.send_to("nobody", {}));
}

TEST(Frames, ThatHaveChangedSinceTheirDigestsWereTakenAreRefused) {
  Socket listener = Socket::listen("127.0.0.1", 0, Socket::Intake::kBulk);
  Socket sender = Socket::connect(listener.endpoint(), Socket::Intake::kControl);
  const auto hits = std::make_shared<Hits>(random_hits(100, 5));
  const Payload payload{frames_of(*hits), hits, proto::digests_of(frames_of(*hits))};
  const auto fault_of = [&](const Payload& sent) {
    sender.send({}, sent);
    std::optional<Received> received;
    wait_until([&] { return (received = listener.receive()).has_value(); });
    return received.value().fault;
  };
  EXPECT_EQ(fault_of(payload), "");
  Payload swapped = payload;
  std::swap(swapped.frames[2], swapped.frames[3]);
  EXPECT_THAT(fault_of(swapped), HasSubstr("checksum"));
  ++hits->id[57];
  EXPECT_THAT(fault_of(payload), HasSubstr("checksum"));
}

TEST(Frames, CarryTheComponentsOfASlice) {
  const Hits hits = random_hits(500, 3);
  const std::array<std::uint32_t, 64> words{1, 2, 3, 4, 5};
  const auto* const bytes = reinterpret_cast<const std::byte*>(words.data());
  const std::vector<EpochWords> epochs{{0, bytes + 8, 3, 7}, {0, bytes, 2, 9}, {3200, bytes + 240, 4, 7}};
  const SliceInput slice{.raw = {epochs},
                         .hits = {within(view_of(hits), {0, 200}), within(view_of(hits), {200, kMaxTimeNs})}};
  proto::ComponentList components;
  proto::Frames frames;
  proto::ComponentMemory memory;
  proto::write_components(slice, components, frames, memory);

  const SliceInput copy = proto::read_components(components, frames, memory);
  Hits joined;
  for (const HitsView& part : copy.hits) append_rows(joined, part);
  EXPECT_TRUE(joined == hits);
  ASSERT_EQ(copy.raw.size(), 1U);
  const auto fields = [](const EpochWords& epoch) {
    return std::tuple(epoch.time_ns, epoch.words, epoch.count, epoch.eq_id);
  };
  EXPECT_TRUE(std::ranges::equal(copy.raw[0], epochs, {}, fields, fields));
  for (std::size_t index = 0; index < frames.size(); ++index) {
    proto::Frames spoilt = frames;
    spoilt[index] = spoilt[index].subspan(1);
    EXPECT_THROW(std::ignore = proto::read_components(components, spoilt, memory), FormatError) << index;
  }
}

TEST(Frames, HoldEpochsThatLieInAnyOrderAndOverlap) {
  std::mt19937 random(4);  // NOLINT(bugprone-random-generator-seed)
  const std::vector<std::byte> bytes(4096);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<EpochWords> epochs;
    for (std::size_t row = 0, rows = 1 + random() % 60; row < rows; ++row) {
      epochs.push_back({static_cast<std::int64_t>(row), bytes.data() + 4 * (random() % 1000),
                        static_cast<std::uint32_t>(random() % 24), static_cast<std::uint16_t>(random() % 3)});
    }
    proto::ComponentList components;
    proto::Frames frames;
    proto::ComponentMemory memory;
    proto::write_components({.raw = {epochs}}, components, frames, memory);
    const SliceInput copy = proto::read_components(components, frames, memory);
    const auto fields = [](const EpochWords& one) { return std::tuple(one.time_ns, one.words, one.count, one.eq_id); };
    ASSERT_TRUE(std::ranges::equal(copy.raw.at(0), epochs, {}, fields, fields));
    for (std::size_t next = 2; next < frames.size(); ++next)
      ASSERT_GT(frames[next].data(), frames[next - 1].data() + frames[next - 1].size());
  }
}

TEST(SharedMemory, ABlockIsKeptWhileItIsReadAndALateMessageIsKnown) {
  constexpr std::size_t kBytes = 4096;
  SharedMemory writer(true);
  SharedMemory reader(true);
  if (writer.domain().empty()) GTEST_SKIP() << "this system has no shared memory for a farm";
  std::shared_ptr<std::byte> block = writer.allocate(kBytes);
  const std::byte* const first = block.get();
  std::memset(block.get(), 7, kBytes);
  const Payload whole{{{first + 10, 100}}};
  Received received;
  EXPECT_EQ(writer.offer(whole, "another host", received.message).bytes(), 100U);
  received.payload = writer.offer(whole, reader.domain(), received.message);
  EXPECT_EQ(received.payload.bytes(), 0U);

  Payload taken = reader.take(received);
  block.reset();
  EXPECT_NE(writer.allocate(kBytes).get(), first);
  EXPECT_THAT(std::vector(taken.frames.at(0).begin(), taken.frames[0].end()),
              testing::AllOf(testing::SizeIs(100), testing::Each(std::byte{7})));
  taken = {};
  const std::array reused{writer.allocate(kBytes), writer.allocate(kBytes)};
  EXPECT_TRUE(reused[0].get() == first || reused[1].get() == first);
  EXPECT_THAT([&] { std::ignore = reader.take(received); }, ThrowsMessage<FormatError>(HasSubstr("is gone")));
}

const std::filesystem::path kStoreV1 = FLES_SOURCE_DIR "/tests/services/farm/store-v1";

/// That of small_slice().
proto::Legend stored_legend() { return ResultFileReader(kStoreV1 / "store-0.fles").read().opening().legend(); }

TEST(Frames, TrustNoLength) {
  const proto::Legend legend = stored_legend();
  const SliceOutput slice = small_slice();
  proto::SliceResult header;
  header.mutable_slice()->set_hits(slice.tracks.hits);
  const proto::Frames whole = proto::write_result(slice, header);
  SliceOutput copy;
  proto::read_result(header, whole, legend, copy);
  EXPECT_TRUE(copy.tracks == slice.tracks && copy.events == slice.events);
  EXPECT_TRUE(copy.flagged_hits == slice.flagged_hits && copy.selected_hits == slice.selected_hits);

  for (std::size_t index = 0; index < whole.size(); ++index) {
    proto::Frames frames = whole;
    frames[index] = frames[index].subspan(1);
    EXPECT_THROW(proto::check_result(header, frames, legend), FormatError) << index;
    frames.resize(index);
    EXPECT_THROW(proto::check_result(header, frames, legend), FormatError) << index;
  }
}

TEST(Frames, TrustNoIndex) {
  const proto::Legend legend = stored_legend();
  using Output = SliceOutput;
  const std::vector<std::pair<void (*)(Output&), std::string>> faults{
      {[](Output& o) { ++o.tracks.tracks.back().first_hit; }, "a track's hits lie outside"},
      {[](Output& o) { o.tracks.tracks[0].first_hit = UINT64_MAX; }, "a track's hits lie outside"},
      {[](Output& o) { o.tracks.tracks[1].index = 7; }, "tracks or events are out of order"},
      {[](Output& o) { o.tracks.flagged.clear(); }, "no flagged window"},
      {[](Output& o) { o.events.event_of_track.pop_back(); }, "the columns of a table differ in length"},
      {[](Output& o) { o.events.event_of_track[0] = -2; }, "a track's event is missing"},
      {[](Output& o) { o.events.events[0].triggers = 0b1000; }, "a line that the menu lacks"},
      {[](Output& o) { o.events.events.clear(); }, "no event"},
      {[](Output& o) { ++o.events.decays.back().first_track; }, "a candidate's tracks or channel"},
      {[](Output& o) { o.events.decays[0].channel = 2; }, "a candidate's tracks or channel"},
      {[](Output& o) { o.events.decays[0].event = 1; }, "a candidate's event is missing"},
      {[](Output& o) { o.events.decay_tracks[0] = 10; }, "a candidate's track is missing"},
      {[](Output& o) { ++o.events.decays.back().daughter_count; }, "a candidate's"},
      {[](Output& o) { o.events.at_vertex.pop_back(); }, "the columns of a table differ in length"},
      {[](Output& o) { o.events.counts.lines.pop_back(); }, "of another menu"},
      {[](Output& o) { o.events.counts.cut_flows[0].push_back(0); }, "of another menu"},
      {[](Output& o) { --o.selected_hits.time_ns[1]; }, "raw hits are out of order"}};
  for (const auto& [spoil, cause] : faults) {
    Output slice = small_slice();
    spoil(slice);
    proto::SliceResult header;
    const proto::Frames frames = proto::write_result(slice, header);
    Output copy;
    EXPECT_THAT([&] { proto::read_result(header, frames, legend, copy); },
                ThrowsMessage<FormatError>(HasSubstr(cause)));
  }
}

TEST(Checksum, OfAMenuFollowsItsValuesAndNotItsSpelling) {
  const std::string text = contents(FLES_SOURCE_DIR "/tests/io/menu-v1.toml");
  const auto with = [&](const std::string& from, const std::string& to) {
    return proto::checksum_of(io::parse_menu(io::test::replaced(text, from, to), "menu"));
  };
  const std::uint64_t usual = proto::checksum_of(io::parse_menu(text, "menu"));
  EXPECT_EQ(with("prescale = 10", "prescale = 1e1 # The same."), usual);
  EXPECT_NE(with("prescale = 10", "prescale = 11"), usual);
  EXPECT_NE(with("pt.min = 0.05", "pt.min = 0.06"), usual);
  EXPECT_NE(with("max_fits = 5000", "max_fits = 5001"), usual);
  EXPECT_NE(with("two-hyperons", "hyperons"), usual);
}

const std::string kLeastConfig = "[input]\nsetup = 'a.toml'\nfrom = '/b.csv'\n[output]\nfolder = 'out'\n";

TEST(Config, NeedsOnlyItsFilesAndStaysOnLoopback) {
  const Scratch scratch;
  const Config config = read_config(scratch.write("farm.toml", kLeastConfig));
  EXPECT_EQ(config.input.setup, scratch / "a.toml");
  EXPECT_THAT(config.input.from, testing::ElementsAre("/b.csv"));
  EXPECT_EQ(config.farm.interface, "127.0.0.1");
  EXPECT_EQ(config.monitor.host, "127.0.0.1");
}

TEST(Config, SurvivesBeingWrittenAndRead) {
  const Config config{
      {"/a \"b\"\n'c'\\", {"/h\u00e4", "tcp://a:1"}, io::Ordering::kSort, "/m.toml", 16, 0.5, {}, "/d.slices"},
      {"/out"},
      {.sources = 2,
       .builders = 3,
       .workers = 4,
       .stores = 5,
       .slice_ns = (std::int64_t{1} << 60) + 1,
       .interface = "eth0",
       .timeout_s = 6,
       .give_up_s = 17,
       .shared_memory = false,
       .log_level = "debug",
       .log_format = "json"},
      {"node-1", 7},
      {8, true, 1e-5, 18, 0.25},
      {9, 10, "rack \"1\""},
      {{11, 12}, {Backend::kCuda, 13, "avx2", {0, 2}}},
      {"0.0.0.0", 14, 15},
      {"/menu.toml", Keep::kSelected},
      {},
      {19, 20}};
  const Scratch scratch;
  const Config copy = read_config(scratch.write("farm.toml", to_toml(config)));
  EXPECT_EQ(to_toml(copy), to_toml(config));
  EXPECT_EQ(copy.input.setup, config.input.setup);
  EXPECT_EQ(copy.input.from, config.input.from);
  EXPECT_EQ(copy.input.timeslices, config.input.timeslices);
  EXPECT_EQ(copy.selection.file, config.selection.file);
  EXPECT_EQ(copy.selection.keep, config.selection.keep);
  EXPECT_EQ(copy.input.downstream, config.input.downstream);
  EXPECT_FALSE(copy.farm.shared_memory);
  EXPECT_EQ(copy.farm.slice_ns, config.farm.slice_ns);
  EXPECT_EQ(copy.worker.resources.gpus, config.worker.resources.gpus);
  EXPECT_EQ(copy.farm.give_up_s, config.farm.give_up_s);
  EXPECT_EQ(copy.store.file_mb, config.store.file_mb);
  EXPECT_EQ(copy.source.pace, config.source.pace);
  EXPECT_EQ(copy.builder.sub_farm, config.builder.sub_farm);
}

TEST(Config, TakesASchedulersAddress) {
  Config::Scheduler scheduler;
  set_address(scheduler, "node-1.x:7");
  set_address(scheduler, "node-2");
  EXPECT_EQ(scheduler.endpoint(), "tcp://node-2:7");
  for (const char* bad : {"", ":1", "a:", "a:0", "a:65536", "a:1x", "tcp://a:1"}) {
    EXPECT_THROW(set_address(scheduler, bad), std::invalid_argument) << bad;
  }
}

TEST(Config, TakesTheSimulatorsOptions) {
  const Scratch scratch;
  const auto read = [&](const std::string& keys) {
    return read_config(scratch.write("farm.toml", "input.setup = 'a'\noutput.folder = 'b'\n[simulation]\n" + keys));
  };
  const Config config = read("events = 1e2\nbeam_energy = 10.5\nembed = ['k0s', 'lambda:0.5']\ncollisions = 'u.f14'");
  const sim::SimulationOptions options =
      read_config(scratch.write("copy.toml", to_toml(config))).input.simulation.value();
  EXPECT_EQ(options.events, 100U);
  EXPECT_EQ(options.collisions.beam_energy, 10.5);
  EXPECT_EQ(options.collisions.embed.size(), 2U);
  EXPECT_EQ(options.collisions.source, scratch / "u.f14");
  EXPECT_THAT(scratch.error_of([&] { return read("seed = 2\nevent = 3"); }),
              StartsWith("farm.toml:5: simulation.event: unknown key; the nearest known one is events"));
  EXPECT_THAT(scratch.error_of([&] { return read("rate = 'fast'"); }), StartsWith("farm.toml:4: simulation.rate: "));
}

TEST(Config, NamesTheLineOfAMistake) {
  const Scratch scratch;
  const auto error = [&](const std::string& more) {
    return scratch.error_of([&] { return read_config(scratch.write("farm.toml", kLeastConfig + more)); });
  };
  EXPECT_THAT(error("[wroker]"), StartsWith("farm.toml:6: wroker: unknown key"));
  EXPECT_THAT(error("[farm]\nworker = 2"), StartsWith("farm.toml:7: farm.worker: unknown key"));
  for (const std::string value : {"0", "100001", "2.5", "'2'", "true", "nan", "1e30"}) {
    EXPECT_EQ(error("[farm]\nsources = " + value),
              "farm.toml:7: farm.sources: expected a whole number from 1 to 100000");
  }
  EXPECT_EQ(error("[farm]\nslice_ns = 1e6"), "no error");
  EXPECT_THAT(error("[farm]\ninterface = '0.0.0.0'"), StartsWith("farm.toml:7: farm.interface: "));
  EXPECT_THAT(error("[scheduler]\nhost = 'tcp://a:1'"), StartsWith("farm.toml:7: scheduler.host: "));
  EXPECT_THAT(error("[worker]\nbackend = 'gpu'"), StartsWith("farm.toml:7: worker.backend: \"gpu\" is not one of"));
  EXPECT_EQ(error("[worker]\nbackend = 'SIMD'\ninstruction_set = 'AVX2'"), "no error");
  EXPECT_THAT(error("[worker]\ngpus = [0, -1]"), StartsWith("farm.toml:7: worker.gpus: "));
  EXPECT_THAT(error("[worker]\nfinder = 'kf'"), StartsWith("farm.toml:7: worker.finder: \"kf\" is not one of ca, ckf"));
  EXPECT_THAT(error("[selection]\nkeep = 'few'"), StartsWith("farm.toml:7: selection.keep: \"few\" is neither"));
  EXPECT_THAT(error("[ckf]\nmax_holes = 1"), StartsWith("farm.toml:7: ckf.max_holes: it needs finder = \"ckf\""));
  const std::string ckf = "[worker]\nfinder = 'CKF'\n[ckf]\n";
  EXPECT_EQ(error(ckf + "chi2_max = 30\nscore_margin = 2.5"), "no error");
  EXPECT_THAT(error(ckf + "chi2max = 30"), StartsWith("farm.toml:9: ckf.chi2max: unknown key"));
  EXPECT_EQ(error(ckf + "max_holes = 1.5"), "farm.toml:9: ckf.max_holes: expected a whole number from 0 to 32");
  for (const char* line : {"chi2_max = 0", "chi2_max = nan", "chi2_max = '30'"}) {
    EXPECT_THAT(error(ckf + line), StartsWith("farm.toml:9: ckf.chi2_max: expected a number"));
  }
}

TEST(Metrics, KeepAPeersWordsInsideTheirLabel) {
  proto::Status status;
  proto::Status::Daemon& worker = *status.add_daemons();
  worker.mutable_report()->set_role(proto::ROLE_WORKER);
  worker.mutable_engine()->set_description("a\"} 1\nb\\");
  EXPECT_THAT(prometheus::TextSerializer().Serialize(metrics_of({status})),
              HasSubstr(R"(description="a\"} 1\nb\\"} 0)"));
}

}  // namespace
}  // namespace fles::farm::test
