// A real source, with the test as its scheduler.

#include "services/source/source.hpp"

#include <gtest/gtest.h>

#include "services/transport/socket.hpp"
#include "tests/services/farm/fixture.hpp"

namespace fles::farm::test {
namespace {

class SourceTest : public FarmTest {
 protected:
  SourceTest() {
    write_many_windows();
    Config config = example_config();
    config.input = {setup_file, {hits_file}};
    config.farm = {.timeout_s = 1000, .give_up_s = 1000};
    config.source.read_ahead_hits = 1;
    start("source", config);

    const Received hello = await(&proto::Message::has_hello);
    peer = hello.peer;
    envelope.set_session(hello.message.session());
    proto::Message message = envelope;
    *message.mutable_start()->mutable_opening()->mutable_windows() = hello.message.hello().windows();
    EXPECT_TRUE(socket.send_to(peer, message));
  }

  Received await(bool (proto::Message::*is_wanted)() const) {
    std::optional<Received> received;
    wait_until([&] { return (received = socket.receive()) && (received->message.*is_wanted)(); });
    return received.value();
  }

  proto::Announcement next_announcement() { return await(&proto::Message::has_announcement).message.announcement(); }

  void repeat_order(std::int64_t announced_until_ns, std::int64_t needed_until_ns) {
    proto::Message message = envelope;
    proto::Read& read = *message.mutable_read();
    read.set_announced_until_ns(announced_until_ns);
    read.set_needed_until_ns(needed_until_ns);
    read.set_cut_until_ns(-kMaxTimeNs);
    read.set_again(true);
    EXPECT_TRUE(socket.send_to(peer, message));
  }

  Socket socket = Socket::listen("127.0.0.1", port.number(), Socket::Intake::kControl);
  Peer peer;
  proto::Message envelope;
};

// The scheduler ignores an announcement that does not begin where the last has ended, and the farm then stands still
// until the order is repeated once more.
TEST_F(SourceTest, GoesOnFromItsLastAnnouncementIfARepeatedOrderHasCrossedThat) {
  repeat_order(-kMaxTimeNs, -kMaxTimeNs);
  const proto::Announcement first = next_announcement();
  const std::int64_t known_ns = first.complete_until_ns();

  repeat_order(-kMaxTimeNs, known_ns + 1);
  ASSERT_EQ(next_announcement().SerializeAsString(), first.SerializeAsString());
  const proto::Announcement second = next_announcement();
  EXPECT_EQ(second.since_ns(), known_ns);
  EXPECT_GT(second.complete_until_ns(), known_ns);
}

TEST(Microslices, ShrinkWithASourcesShareAndItsReadAhead) {
  const std::size_t bytes_per_row = kBytesPerHit;
  Config config;
  EXPECT_EQ(microslice_rows(config, bytes_per_row), 131072);
  config.farm.sources = 4;
  EXPECT_EQ(microslice_rows(config, bytes_per_row), 32768);
  config.source.read_ahead_hits = 20000;
  EXPECT_EQ(microslice_rows(config, bytes_per_row), 20000);
  config.source.read_ahead_hits = 1;
  EXPECT_EQ(microslice_rows(config, bytes_per_row), 16384);
}

TEST(Microslices, FitEveryLiveBuffer) {
  Config config;
  config.source.live = true;
  for (const std::size_t bytes_per_row : {kBytesPerHit, kBytesPerDigi, kBytesPerWord}) {
    for (config.source.buffer_mb = Config::Source::kLeastBufferMb; config.source.buffer_mb <= 2048;
         ++config.source.buffer_mb) {
      ASSERT_LE(microslice_rows(config, bytes_per_row) * bytes_per_row, config.source.buffer_bytes());
    }
    EXPECT_GE(microslice_rows(config, bytes_per_row), 131072);
  }
}

}  // namespace
}  // namespace fles::farm::test
