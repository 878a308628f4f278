// A farm whose daemons stay up between runs, and who may control it.

#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>

#include "services/transport/observer.hpp"
#include "tests/services/farm/fixture.hpp"

namespace fles::farm::test {
namespace {

using testing::HasSubstr;

class ServiceTest : public FarmTest {
 protected:
  ServiceTest() {
    io::write_hits(hits_file, collisions_at({0, 5 * window_ns, 10 * window_ns}));
    menu_file = scratch.write("menu.toml", contents(menu_file));
    config = example_config();
    config.input.from = {hits_file};
    config.farm = {.sources = 2, .slice_ns = 1, .service = true};
    save();
  }

  void save() const { static_cast<void>(scratch.write("farm.toml", to_toml(config))); }

  Process& launch(const Arguments& words, const std::string& faults = {}) {
    return daemons.emplace_back(words + Arguments{"--config", scratch / "farm.toml"}, faults);
  }

  /// All but a worker. Returns the scheduler.
  Process& launch_farm() {
    for (const Arguments& words : {Arguments{"source"}, {"source", "--id", "1"}, {"builder"}, {"store"}})
      launch(words).wait_for_output("Waiting for a run");
    Process& scheduler = launch({"scheduler"});
    scheduler.wait_for_output("for the start of a run");
    return scheduler;
  }

  [[nodiscard]] Arguments ctl(const Arguments& words) const {
    return Arguments{"ctl", "--config", scratch / "farm.toml", "--timeout", "120"} + words;
  }

  void wait_until_idle() const {
    Observer observer(config);
    wait_until([&] {
      observer.update(kTick);
      return observer.status().state() == proto::Status::STATE_IDLE;
    });
    EXPECT_EQ(observer.status().failure(), "");
  }

  void expect_result_of_reco(const std::string& number, const std::string& reco) const {
    wait_until_idle();
    run({"export", scratch / "farm" / number});
    expect_same_tables("farm/" + number, reco);
  }

  Config config;
};

TEST_F(ServiceTest, TakesEachRunWithTheFilesOfItsStartWhateverIsEditedOrKilled) {
  Process* scheduler = &launch_farm();
  Process& first_worker = launch({"worker"}, "freeze=1");
  run(job("reco", "first"));
  run(ctl({"start", "--run", "0010"}));
  wait_until([&] { return is_frozen(first_worker.pid()); });
  EXPECT_THAT(error_of(ctl({"start", "--run", "11"})), HasSubstr("run 10 is under way"));
  scheduler->wait_for_output("Command \"start --run 10\" from the user ");

  const std::string menu = contents(menu_file);
  static_cast<void>(scratch.write("menu.toml", "half an edit"));
  for (Process* daemon : {&first_worker, scheduler}) {
    daemon->signal(SIGKILL);
    daemon->wait();
  }
  scheduler = &launch({"scheduler"});
  launch({"worker"});
  expect_result_of_reco("10", "first");

  EXPECT_THAT(error_of(ctl({"start", "--run", "11"})), HasSubstr("run 11 cannot start: menu.toml"));
  static_cast<void>(scratch.write("menu.toml", menu + "\n[[line]]\nname = \"any\"\n"));
  EXPECT_THAT(error_of(ctl({"start", "--run", "10"})), HasSubstr("the number has been used"));
  run(job("reco", "second"));
  run(ctl({"start", "--run", "11"}));
  expect_result_of_reco("11", "second");
  EXPECT_THAT(contents(scratch / "farm/11/ledger.csv"), HasSubstr("seen_any"));
  scheduler->signal(SIGTERM);
  EXPECT_EQ(scheduler->wait(), 0);
}

TEST_F(ServiceTest, ARunThatCannotBeginNamesTheCauseAndLeavesItsNumberFree) {
  launch_farm();
  Process& worker = launch({"worker", "--id", "0"}, "freeze=1");
  config.input.from = {scratch / "absent.csv"};
  save();
  EXPECT_THAT(error_of(ctl({"start", "--run", "7"})), HasSubstr("absent.csv"));
  wait_until([&] { return !std::filesystem::exists(scratch / "farm/7"); });

  config.input.from = {hits_file};
  save();
  run(ctl({"start", "--run", "7"}));
  wait_until([&] { return is_frozen(worker.pid()); });
  worker.signal(SIGKILL);
  run(ctl({"stop"}));
  run({"export", scratch / "farm/7"});
  EXPECT_THAT(contents(scratch / "farm/7/ledger.csv"), HasSubstr("stopped"));
}

TEST_F(ServiceTest, ADrainedWorkerLeavesForGoodAndADaemonOfASingleRunIsTurnedAway) {
  launch_farm();
  Process& worker = launch({"worker", "--id", "0"}, "delay_ms=100");
  Config single = config;
  single.farm.service = false;
  EXPECT_THAT(error_of(start("builder", single)), HasSubstr("farm.service"));
  write_many_windows();
  run(ctl({"start", "--run", "1"}));
  run(ctl({"drain", "--worker", "0"}));
  EXPECT_EQ(worker.wait(), 0);
  run(ctl({"stop"}));
  launch({"worker"}, "delay_ms=100");
  run(ctl({"start", "--run", "1", "--resume"}));
  run(ctl({"drain"}));
}

TEST_F(ServiceTest, WithoutAKeyAnotherUserMayOnlyWatch) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root can act as another user";
  Process& scheduler = launch_farm();
  // Only its sockets need be another user's, who may not be able to run the program.
  const auto answer_to = [&](const proto::Message& message) {
    constexpr uid_t kNobody = 65'534;
    EXPECT_EQ(::seteuid(kNobody), 0);
    Socket socket = Socket::connect(config.scheduler.endpoint(), Socket::Intake::kControl);
    socket.send(message);
    std::optional<Received> received;
    wait_until([&] { return (received = socket.receive()).has_value(); });
    EXPECT_EQ(::seteuid(0), 0);
    return received.value().message;
  };
  proto::Message message;
  message.mutable_control()->set_command(proto::Control::COMMAND_STOP);
  EXPECT_THAT(answer_to(message).answer().text(), HasSubstr("may only watch a farm of the user root"));
  scheduler.wait_for_output("the command \"stop\", as the user");
  message.mutable_hello()->set_role(proto::ROLE_WORKER);
  EXPECT_THAT(answer_to(message).stop().failure(), HasSubstr("may only watch"));
  message.mutable_hello()->set_role(proto::ROLE_OBSERVER);
  const proto::Message status = answer_to(message);
  EXPECT_EQ(status.status().state(), proto::Status::STATE_IDLE);
  EXPECT_EQ(status.ticket(), 0U);
}

TEST_F(ServiceTest, APeerOfAnotherVersionIsTurnedAwayByName) {
  config.farm.service = false;
  start("scheduler", config);
  Socket socket = Socket::connect(config.scheduler.endpoint(), Socket::Intake::kControl);
  proto::Message message;
  message.set_session(1);
  message.mutable_hello()->set_role(proto::ROLE_STORE);
  message.mutable_hello()->set_program_version("0.0.1");
  std::string failure;
  wait_until([&] {
    socket.send(message);
    socket.wait(kTick);
    while (const std::optional<Received> received = socket.receive()) {
      message.set_epoch(received->message.epoch());
      if (received->message.ticket() != 0) message.set_ticket(received->message.ticket());
      if (received->message.has_stop()) failure = received->message.stop().failure();
    }
    return !failure.empty();
  });
  EXPECT_THAT(failure, HasSubstr("store 0 is of fles 0.0.1, and the scheduler of fles " FLES_VERSION));
}

}  // namespace
}  // namespace fles::farm::test
