#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <utility>

#include "proto/wire.pb.h"
#include "services/scheduler/roster.hpp"
#include "services/transport/socket.hpp"

namespace fles::farm {

/// Names a new run, and sends the scheduler's messages in that name.
class Outbox {
 public:
  explicit Outbox(Socket& socket) : socket_(socket) {
    std::random_device entropy;
    run_ = std::uniform_int_distribution<std::uint64_t>(1)(entropy);
  }

  [[nodiscard]] std::uint64_t run() const { return run_; }
  [[nodiscard]] bool is_of_this_run(const proto::Message& message) const {
    return message.run() == run_ && message.epoch() == kEpoch;
  }

  [[nodiscard]] proto::Message message() const {
    proto::Message message;
    message.set_run(run_);
    message.set_epoch(kEpoch);
    return message;
  }

  [[nodiscard]] proto::Message failure(const std::string& cause) const {
    proto::Message stop = message();
    stop.mutable_stop()->set_failure(cause);
    return stop;
  }

  /// False if the peer has gone.
  bool send(const Peer& peer, const proto::Message& message) { return socket_.send_to(peer, message); }
  /// Notes in the entry if the daemon has gone.
  void send(Roster::Entry& entry, const proto::Message& message) {
    if (!send(entry.peer, message) && std::exchange(entry.connected, false)) entry.silent_ticks = 0;
  }

 private:
  /// No scheduler takes over another's run.
  static constexpr std::uint32_t kEpoch = 1;

  Socket& socket_;
  std::uint64_t run_;
};

}  // namespace fles::farm
