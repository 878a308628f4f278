#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <atomic>
#include <future>
#include <zmq_addon.hpp>

#include "io/flesnet/inputs.hpp"
#include "io/flesnet/replay.hpp"
#include "io/flesnet/shm/buffer.hpp"
#include "io/flesnet/shm/work_item.hpp"
#include "tests/io/flesnet/archives.hpp"

namespace fles::io::flesnet::test {
namespace {

using testing::HasSubstr;

/// Where flesnet's builders put the component descriptors: the classic one in its ring buffer, the current one in the
/// item.
enum class Builder { kRingOf2024, kRing, kCurrent };

struct SpeltItem {
  std::string bytes;
  std::string in_buffer;  ///< From kBufferHeadBytes on.
};

/// Field by field, without the writer.
SpeltItem spell_item(const Record& record, Builder builder, const BufferId& id, const std::string& name) {
  const auto tag = [](std::uint32_t version) { return raw(std::uint8_t{0}, version); };
  const bool is_old = builder == Builder::kRingOf2024;
  const std::uint64_t count = record.blocks.size();
  std::string buffer;
  std::string block_places;
  std::string descriptor_places;
  std::string descriptors;
  for (const Block& block : record.blocks) {
    block_places += raw(kBufferHeadBytes + buffer.size());
    buffer += Speller::block_of(block);
    descriptor_places += raw(kBufferHeadBytes + buffer.size());
    const std::string descriptor =
        raw(record.index, std::uint64_t{77}, Speller::block_of(block).size(), block.size()) + (is_old ? "" : raw(0));
    (builder == Builder::kCurrent ? descriptors : buffer) += descriptor;
  }
  std::string bytes = sized("serialization::archive") + raw(std::uint16_t{18}) + "\4\10\4\10" + raw(1);
  bytes += tag(is_old ? 0 : 1) + raw(id) + sized(name) + tag(is_old ? 1 : 2) + raw(record.index);
  if (!is_old) bytes += raw(record.start_ns, record.duration_ns, record.flags);
  bytes += raw(std::uint64_t{3}, is_old ? 4 : 0, static_cast<std::uint32_t>(count)) + raw(count) + block_places;
  if (builder == Builder::kCurrent)
    return {bytes + raw(std::uint64_t{0}) + tag(0) + raw(count, 1) + tag(1) + descriptors, buffer};
  return {bytes + raw(count) + descriptor_places + (is_old ? "" : tag(0) + raw(std::uint64_t{0}, 1)), buffer};
}

class SharedMemory : public testing::Test {
 protected:
  /// Plays the producer's socket by hand, and lets `source` run until that has a message.
  std::string next_request(TimesliceSource& source) {
    zmq::multipart_t frames;
    while (!frames.recv(*distributor, ZMQ_DONTWAIT)) EXPECT_EQ(source.next(losses), nullptr);
    worker = frames.peekstr(0);
    return frames.peekstr(2);
  }

  void open_distributor() {
    context.emplace();
    distributor.emplace(*context, zmq::socket_type::router);
    distributor->set(zmq::sockopt::linger, 0);
    distributor->bind("ipc://@" + name);
  }

  void close_distributor() {
    distributor.reset();
    context.reset();
  }

  void send(const std::vector<std::string>& texts) {
    zmq::multipart_t frames(worker);
    frames.addstr("");
    for (const std::string& text : texts) frames.addstr(text);
    frames.send(*distributor);
  }

  void offer(const OwnBuffer& buffer, std::uint64_t index) {
    const SpeltItem item = spell_item(record(index), Builder::kCurrent, buffer.id(), name);
    buffer.write(kBufferHeadBytes, item.in_buffer);
    send({"WORK_ITEM " + std::to_string(index), item.bytes});
  }

  const Timeslice& await(TimesliceSource& source) {
    while (true) {
      if (const Timeslice* const timeslice = source.next(losses)) return *timeslice;
    }
  }

  static constexpr std::uint64_t kBytes = 1 << 16;
  Scratch scratch;
  std::string name = "fles-test-" + std::to_string(::getpid()) + '-' + std::to_string(std::random_device()());
  std::string address = "shm://" + name;
  std::optional<zmq::context_t> context;
  std::optional<zmq::socket_t> distributor;
  std::string worker;
  Losses losses;
};

TEST_F(SharedMemory, WorkItemsOfEveryBuilderGiveViewsWithinTheBuffer) {
  std::mt19937 random(5);
  for (const Builder builder : {Builder::kRingOf2024, Builder::kRing, Builder::kCurrent}) {
    const SpeltItem item = spell_item(record(7), builder, {}, "buffer");
    const std::string buffer = std::string(kBufferHeadBytes, '\0') + item.in_buffer;
    const Timeslice whole = timeslice_in(buffer, parse_work_item(item.bytes));
    EXPECT_EQ(whole.index, 7U);
    ASSERT_EQ(whole.components.size(), 2U);
    EXPECT_EQ(whole.components[1].microslices.at(5).payload, record(7).blocks[1][5].payload);
    EXPECT_EQ(timeslice_in(buffer.substr(0, buffer.size() - 1), parse_work_item(item.bytes)).components_dropped, 1U);
    for (std::size_t size = 0; size < item.bytes.size(); ++size)
      EXPECT_THROW(static_cast<void>(parse_work_item(item.bytes.substr(0, size))), Damage);

    std::size_t dropped = 0;
    for (int round = 0; round < 3000; ++round) {
      std::string bytes = item.bytes;
      std::string memory = buffer;
      char& byte =
          round % 2 == 0 ? bytes[random() % bytes.size()] : memory[kBufferHeadBytes + random() % item.in_buffer.size()];
      byte = static_cast<char>(random());
      try {
        const Timeslice damaged = timeslice_in(memory, parse_work_item(bytes));
        dropped += damaged.components_dropped;
        for (const Component& component : damaged.components) {
          for (const Microslice& microslice : component.microslices)
            ASSERT_TRUE(microslice.payload.empty() ||
                        (microslice.payload.data() >= memory.data() && &microslice.payload.back() <= &memory.back()));
        }
      } catch (const Damage&) {
        ASSERT_NE(bytes, item.bytes);
      }
    }
    EXPECT_GT(dropped, 500U);
  }
}

TEST_F(SharedMemory, ATimesliceIsReadInPlaceAndCompletedWithItsLastCopy) {
  const auto source = open_timeslices({address + "?stride=3&offset=1&queue=skip&group=9"}, Order::kAsStored);
  EXPECT_EQ(source->next(losses), nullptr);
  open_distributor();
  EXPECT_THAT(next_request(*source), testing::StartsWith("REGISTER 3 1 2 9 fles"));
  const OwnBuffer buffer(name, kBytes);
  send({"HEARTBEAT"});
  offer(buffer, 7);
  std::optional<Timeslice> copy = await(*source);
  const Microslice& microslice = copy->components.at(1).microslices.at(2);
  buffer.write(microslice.position, "anew");
  EXPECT_THAT(std::string(microslice.payload), testing::StartsWith("anew"));
  EXPECT_EQ(source->next(losses), nullptr);
  EXPECT_TRUE(source->is_full());
  copy.reset();
  EXPECT_EQ(next_request(*source), "COMPLETE 7");

  send({"WORK_ITEM 10", "noise"});
  EXPECT_EQ(next_request(*source), "COMPLETE 10");
  EXPECT_EQ(losses.by_name(), (io::Losses{{"messages_undecodable", 1}}));
}

TEST_F(SharedMemory, AProducerMayEndOrDieAndAnotherFollow) {
  const auto source = open_timeslices({address}, Order::kAsStored);
  std::optional<OwnBuffer> buffer;
  std::vector<Timeslice> kept;
  for (const std::uint64_t index : {7, 8, 9}) {
    open_distributor();
    EXPECT_THAT(next_request(*source), testing::StartsWith("REGISTER 1 0 0 "));
    EXPECT_EQ(losses.producers_lost, index == 9 ? 1U : 0U);
    buffer.emplace(name, kBytes);
    offer(*buffer, index);
    kept.push_back(await(*source));
    // The second one dies, and so leaves its buffer.
    if (index != 8) buffer.reset();
    close_distributor();
  }
  EXPECT_FALSE(source->ended());
  for (const Timeslice& timeslice : kept)
    EXPECT_EQ(timeslice.components.at(0).microslices.at(1).payload, record(timeslice.index).blocks[0][1].payload);
}

TEST_F(SharedMemory, FaultsAreNamed) {
  const auto error_after = [&](const std::vector<std::string>& message) {
    open_distributor();
    const auto source = open_timeslices({address}, Order::kAsStored);
    next_request(*source);
    send(message);
    std::string error = scratch.error_of([&] { return await(*source); });
    close_distributor();
    return error;
  };
  const std::string item = spell_item(record(7), Builder::kCurrent, {'x', 'y'}, name).bytes;
  std::string newer = item;
  newer[41] = 2;
  EXPECT_THAT(error_after({"WORK_ITEM 7", newer}), HasSubstr("work item version 2 is unknown"));
  EXPECT_THAT(error_after({"DISCONNECT"}), HasSubstr("has turned this consumer away"));
  EXPECT_THAT(error_after({"WORK_ITEM seven"}), HasSubstr("does not speak flesnet's protocol"));
  EXPECT_THAT(error_after({"WORK_ITEM 7", item}), HasSubstr("cannot open the producer's buffer: No such file"));
  const OwnBuffer other(name, kBytes);
  EXPECT_THAT(error_after({"WORK_ITEM 7", item}), HasSubstr("not the buffer that the producer names"));
  other.write(0, "another program's");
  EXPECT_THAT(scratch.error_of([&] { OwnBuffer(name, kBytes); }), HasSubstr("File exists"));

  const auto error_of = [&](const std::string& input) {
    return scratch.error_of([&] { return open_timeslices({input}, Order::kByTime); });
  };
  EXPECT_THAT(error_of("shm://"), HasSubstr("expected shm://NAME"));
  EXPECT_THAT(error_of(address + "?stride=2&offset=2"), HasSubstr("offset must be a whole number from 0 to 1"));
  EXPECT_THAT(error_of(address + "?queue=some"), HasSubstr("queue must be all, one or skip"));
  EXPECT_THAT(error_of(address + "?hwm=2"), HasSubstr("is neither stride=COUNT"));
}

TEST_F(SharedMemory, EachBuildNodesBufferGivesTheDigisOfItsArchive) {
  const std::vector<std::uint32_t> modules = some_addresses(9);
  const Split split{Split::Into::kBuildNodes, 2};
  DigiWriter writer(scratch / "a.tsa", scratch / "mapping.toml", modules, {}, {1, 4}, split);
  Digis digis = random_digis(2000, 4, 0, modules);
  for (std::size_t row = 0; row < digis.size(); ++row) digis.time_ns[row] = static_cast<std::int64_t>(row) * 400;
  writer.write(digis);
  writer.sync();
  writer.publish();
  const Mapping mapping = read_mapping(scratch / "mapping.toml");
  const std::vector<std::filesystem::path> parts = names_of_parts(scratch / "a.tsa", split);

  std::atomic<bool> is_delivered = false;
  std::vector<std::future<Stream>> consumers;
  {
    Replay replay(address, split.parts);
    for (const std::string& input : replay.addresses()) {
      consumers.push_back(std::async(std::launch::async, [&, input] {
        return drain(*open_digis({input}, mapping, {.stop = [&] { return is_delivered.load(); }}));
      }));
    }
    EXPECT_EQ(replay.run(parts), 63U);
    is_delivered = true;
  }
  for (std::size_t node = 0; node < parts.size(); ++node) {
    const Stream expected = drain(*open_digis({parts[node]}, mapping));
    const Stream live = consumers[node].get();
    EXPECT_EQ(live.error, "");
    EXPECT_EQ(live.losses, expected.losses);
    EXPECT_TRUE(live.digis == expected.digis);
  }
  EXPECT_FALSE(std::filesystem::exists("/dev/shm/" + name + "-0"));
}

TEST_F(SharedMemory, ABuildNodeCompletesATimesliceWithoutWaitingForTheNext) {
  const std::filesystem::path archive = scratch.write("a.tsa", Speller().tsa({record(6), record(8), record(10)}));
  Replay replay(address, 1);
  std::atomic<bool> is_completed = false;
  auto consumer = std::async(std::launch::async, [&] {
    RawReader reader(open_timeslices({address}, Order::kByTime, 2),
                     {.ending = {.stop = [&] { return is_completed.load(); }}, .node = BuildNode(0, 2, true)});
    Epochs epochs;
    while (reader.read(epochs) != SourceState::kEnded) continue;
    return epochs.size();
  });
  EXPECT_EQ(replay.run({archive}), 3U);
  is_completed = true;
  EXPECT_EQ(consumer.get(), 3U * 2 * 4);
}

TEST_F(SharedMemory, AReplayEndsWhenItsConsumerHasGone) {
  const std::filesystem::path archive = scratch.write("a.tsa", Speller().tsa({record(7), record(8), record(9)}));
  Replay replay(address, 1);
  EXPECT_THAT(scratch.error_of([&] { Replay(address, 1); }), HasSubstr("Address already in use"));
  auto consumer =
      std::async(std::launch::async, [&] { return await(*open_timeslices({address}, Order::kAsStored)).index; });
  EXPECT_EQ(replay.run({archive}), 3U);
  EXPECT_EQ(consumer.get(), 7U);
}

}  // namespace
}  // namespace fles::io::flesnet::test
