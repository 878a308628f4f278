// Keys, and who gets through a socket. All links here are on loopback.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <thread>

#include "services/config/access_table.hpp"
#include "services/transport/socket.hpp"
#include "tests/io/fixtures.hpp"

namespace fles::farm {
namespace {

namespace fs = std::filesystem;
using io::test::contents;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;
using testing::ThrowsMessage;
constexpr Socket::Intake kControl = Socket::Intake::kControl;

/// The test's time limit ends a hang.
template <class Condition>
void wait_until(const Condition& condition) {
  while (!condition()) std::this_thread::sleep_for(std::chrono::milliseconds(5));
}

class AccessTest : public testing::Test {
 protected:
  AccessTest() {
    for (const char* name : {"farm", "guest", "stranger"}) write_key_files(scratch / name, new_key_pair());
  }

  [[nodiscard]] Access access(const std::string& keys) const {
    const toml::table document = io::read_toml(scratch.write("farm.toml", "[access]\n" + keys));
    return read_access(io::TomlTable(document, ""), scratch / "farm.toml");
  }
  [[nodiscard]] std::string error_of(const std::string& keys) const {
    return scratch.error_of([&] { return access(keys); });
  }
  [[nodiscard]] Socket listen(const std::string& keys) const {
    return Socket::listen("127.0.0.1", 0, kControl, std::nullopt, access(keys).control);
  }
  [[nodiscard]] Socket connect(const Socket& listener, const std::string& keys) const {
    return Socket::connect(listener.endpoint(), kControl, access(keys).control);
  }

  static Received next(Socket& socket) {
    std::optional<Received> received;
    wait_until([&] { return (received = socket.receive()).has_value(); });
    return received.value();
  }

  static void expect_answer(Socket& listener, Socket& client) {
    proto::Message message;
    message.set_run(7);
    client.send(message);
    const Received question = next(listener);
    EXPECT_EQ(question.message.run(), 7U);
    EXPECT_TRUE(listener.send_to(question.peer, message));
    EXPECT_EQ(next(client).message.run(), 7U);
    EXPECT_EQ(client.refusal(), "");
  }

  /// What the client is told.
  [[nodiscard]] std::string turned_away(Socket& listener, const std::string& keys) const {
    const std::uint64_t before = listener.refusals();
    Socket client = connect(listener, keys);
    wait_until([&] {
      client.send({});
      return listener.refusals() > before + 1 && !client.refusal().empty();
    });
    EXPECT_FALSE(listener.receive());
    EXPECT_FALSE(client.receive());
    return client.refusal();
  }

  io::test::Scratch scratch;
};

TEST_F(AccessTest, LetsInTheAllowedKeysAndNoOtherPeer) {
  Socket listener = listen("key = 'farm.key'\nallowed = ['guest.pub']");
  const std::string guest = "key = 'guest.key'\nfarm_key = 'farm.pub'";
  EXPECT_THAT(turned_away(listener, "key = 'stranger.key'\nfarm_key = 'farm.pub'"), HasSubstr("not allow our key"));
  EXPECT_THAT(turned_away(listener, "key = 'guest.key'"), HasSubstr("another key than the farm's"));
  EXPECT_THAT(turned_away(listener, ""), HasSubstr("wants a key"));
  for (const std::string& keys : {std::string("key = 'farm.key'"), guest}) {
    Socket client = connect(listener, keys);
    expect_answer(listener, client);
  }

  Socket other = listen("key = 'farm.key'");
  EXPECT_THAT(turned_away(other, guest), HasSubstr("not allow our key"));
}

TEST_F(AccessTest, APeerWithAKeyDoesNotFallBackToAPlainLink) {
  Socket listener = listen("");
  EXPECT_THAT(turned_away(listener, "key = 'farm.key'"), HasSubstr("access.control is not \"curve\""));
}

TEST_F(AccessTest, BeyondLoopbackEachKindOfLinkNeedsAKeyOrAnExplicitSetting) {
  const auto refused = [](const char* remedy) { return ThrowsMessage<std::invalid_argument>(HasSubstr(remedy)); };
  const Access unset = access("");
  const Access plain_bulk = access("bulk = 'Plain'");
  for (const std::string place : {"0.0.0.0", "192.0.2.1", "eth0", "*"}) {
    EXPECT_THAT([&] { check_may_listen(unset.bulk, place); }, refused("access.bulk = \"plain\""));
    EXPECT_THAT([&] { check_may_listen(plain_bulk.control, place); }, refused("access.control = \"plain\""));
    check_may_listen(plain_bulk.bulk, place);
    check_may_listen(access("key = 'farm.key'").control, place);
  }
  for (const std::string place : {"127.0.0.1", "127.0.0.2", "lo"}) check_may_listen(unset.control, place);
  check_may_connect(unset.control, "tcp://127.0.0.1:1");
  EXPECT_THAT([&] { check_may_connect(unset.control, "tcp://192.0.2.1:1"); }, refused("fles keygen"));
  EXPECT_THAT([&] { check_may_connect(plain_bulk.bulk, "ipc://name"); }, refused("tcp://HOST:PORT"));
  EXPECT_THAT([&] { return listen("key = 'guest.key'\nfarm_key = 'farm.pub'"); }, refused("the farm's own secret key"));
}

TEST_F(AccessTest, AnOversizedMessageIsAFaultAndTheLinkGoesOn) {
  Socket listener = Socket::listen("127.0.0.1", 0, Socket::Intake::kBulk, {}, access("largest_message_mb = 1").bulk);
  Socket client = connect(listener, "");
  const auto payload = [](std::size_t bytes) {
    const auto text = std::make_shared<std::string>(bytes, 'x');
    return Payload{{proto::bytes_of(*text)}, text};
  };
  client.send({}, payload(1'000'000));
  const Received large = next(listener);
  EXPECT_THAT(large.fault, HasSubstr("exceeds the limit of 1000000"));
  EXPECT_EQ(large.payload.bytes(), 0U);
  expect_answer(listener, client);
  EXPECT_THROW(listener.send_to(large.peer, {}, payload(1'000'000)), std::length_error);

  client.send({}, payload(4'000'001));
  wait_until([&] { return !listener.receive() && !listener.send_to(large.peer, {}); });
}

TEST_F(AccessTest, ASecretIsPrivateNeverReplacedAndNeverQuoted) {
  EXPECT_EQ(fs::status(scratch / "farm.key").permissions(), fs::perms::owner_read | fs::perms::owner_write);
  const KeyPair keys = read_secret_key(scratch / "farm.key");
  EXPECT_THAT(read_public_keys(scratch / "farm.pub"), testing::ElementsAre(keys.public_key));
  EXPECT_THAT(scratch.error_of([&] { return write_key_files(scratch / "farm", new_key_pair()); }),
              StartsWith("farm.key: the file exists"));
  EXPECT_EQ(read_secret_key(scratch / "farm.key").secret_key, keys.secret_key);

  const Access all = access("key = 'farm.key'\nfarm_key = 'farm.pub'\nallowed = 'guest.pub'\nbulk = 'plain'");
  std::ostringstream text;
  text << table_of(all);
  EXPECT_THAT(text.str(), Not(HasSubstr(keys.secret_key)));
  EXPECT_EQ(table_of(access(text.str())), table_of(all));
  EXPECT_EQ(all.control.protection, Link::Protection::kCurve);

  fs::permissions(scratch / "farm.key", fs::perms::others_read, fs::perm_options::add);
  EXPECT_THAT(error_of("key = 'farm.key'"), HasSubstr("chmod 600"));
}

TEST_F(AccessTest, NamesTheLineOfAMistake) {
  EXPECT_EQ(error_of("key = 'farm.pub'"), "farm.pub:1: this is a public key; name its .key file here");
  EXPECT_EQ(error_of("key = 'farm.key'\nallowed = 'guest.key'"),
            "guest.key:1: this is a secret key; name its .pub file here");
  EXPECT_THAT(error_of("bulk = 'curve'"), StartsWith("farm.toml:2: access.bulk: CURVE needs access.key"));
  EXPECT_THAT(error_of("allowed = 'guest.pub'"), StartsWith("farm.toml:2: access.allowed: it needs access.key"));
  EXPECT_THAT(error_of("control = 'tls'"), StartsWith("farm.toml:2: access.control: \"tls\" is not one of"));

  const std::string guest = contents(scratch / "guest.pub");
  const std::string listed = "key = 'farm.key'\nallowed = 'list'";
  scratch.write("list", "\xEF\xBB\xBF# The shift crew\r\n\r\n  " + io::test::replaced(guest, "\n", "\tdesk 2\r\n") +
                            io::test::replaced(contents(scratch / "stranger.pub"), "\n", ""));
  EXPECT_EQ(access(listed).control.keys->allowed.size(), 3U);
  for (const std::string& key : {std::string(39, 'a'), std::string(40, '#'), std::string(40, '~'), std::string()}) {
    scratch.write("list", (guest + "fles-public-1 ").append(key));
    EXPECT_THAT(error_of(listed), StartsWith("list:2: the key is damaged"));
  }
  scratch.write("list", "");
  EXPECT_EQ(error_of(listed), "list: the file holds no key");
}

}  // namespace
}  // namespace fles::farm
