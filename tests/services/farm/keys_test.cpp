// A farm of real processes whose links are protected.

#include <gmock/gmock.h>

#include "services/transport/observer.hpp"
#include "tests/services/farm/fixture.hpp"

namespace fles::farm::test {
namespace {

using testing::HasSubstr;

class KeyedFarmTest : public FarmTest {
 protected:
  KeyedFarmTest() {
    for (const char* name : {"farm", "guest", "stranger", "watcher"}) run({"keygen", scratch / name});
  }

  [[nodiscard]] Config with_key(const std::string& name) const {
    Config config = example_config();
    config.access = {.control = {"control", Link::Protection::kCurve},
                     .bulk = {"bulk", Link::Protection::kCurve},
                     .key = scratch / (name + ".key"),
                     .farm_key = scratch / "farm.pub",
                     .allowed = {scratch / "guest.pub"},
                     .watchers = {scratch / "watcher.pub"}};
    return read_config(scratch.write("keyed.toml", to_toml(config)));
  }
};

TEST_F(KeyedFarmTest, RunsForItsOwnKeysAndNeitherObeysNorAnswersAnyOther) {
  const Config config = with_key("farm");
  Process& scheduler = start("scheduler", config);
  scheduler.wait_for_output("Listening");
  EXPECT_THAT(error_of(start("worker", with_key("stranger"))), HasSubstr("does not allow our key"));
  EXPECT_THAT(error_of(start("store", example_config())), HasSubstr("wants a key"));
  scheduler.wait_for_output(read_public_keys(scratch / "stranger.pub").front());

  proto::Message stop;
  stop.mutable_control()->set_command(proto::Control::COMMAND_STOP);
  proto::Message watch;
  watch.mutable_hello()->set_role(proto::ROLE_OBSERVER);
  for (const Link& link : {with_key("stranger").access.control, Link()}) {
    Socket socket = Socket::connect(config.scheduler.endpoint(), Socket::Intake::kControl, link);
    wait_until([&] {
      socket.send(watch);
      socket.send(stop);
      return !socket.refusal().empty();
    });
    EXPECT_FALSE(socket.receive());
  }
  Observer guest(with_key("guest"));
  wait_until([&] {
    guest.update(kTick);
    return guest.status().messages_refused() >= 4;
  });

  start_all("worker", config.farm.workers, with_key("guest"));
  start_all("store", config.farm.stores, config);
  start_all("builder", config.farm.builders, config);
  start_all("source", config.farm.sources, config);
  ASSERT_EQ(scheduler.wait(), 0);
  run({"export", scratch / "farm"});
  hits_file = config.input.from.front();
  run(job("reco", "reco"));
  expect_same_tables("farm", "reco");

  Process inspection({"inspect", scratch / "farm.key", scratch / "farm/store-0.fles"});
  EXPECT_EQ(inspection.wait(), 0);
  EXPECT_THAT(inspection.output(), HasSubstr(config.access.control.keys->own.public_key));
  EXPECT_THAT(inspection.output(), HasSubstr("hits.csv.zst, "));
  EXPECT_THAT(inspection.output() + contents(scratch / "farm/summary.json"),
              testing::Not(HasSubstr(config.access.control.keys->own.secret_key)));
}

TEST_F(KeyedFarmTest, AWatchersKeySeesTheStatusAndCanNeitherCommandNorJoin) {
  Process& scheduler = start("scheduler", with_key("farm"));
  EXPECT_EQ(start("status", with_key("watcher")).wait(), 0);
  EXPECT_THAT(error_of(start("ctl", with_key("watcher"), {"stop"})), HasSubstr("may only watch"));
  EXPECT_THAT(error_of(start("worker", with_key("watcher"))), HasSubstr("may only watch"));
  EXPECT_FALSE(with_key("farm").access.bulk.keys->allowed.contains(read_public_keys(scratch / "watcher.pub").front()));
  EXPECT_EQ(start("ctl", with_key("guest"), {"stop"}).wait(), 0);
  scheduler.wait_for_output("Command \"stop\" from the key " + read_public_keys(scratch / "guest.pub").front());
}

}  // namespace
}  // namespace fles::farm::test
