#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <utility>

#include "proto/wire.pb.h"
#include "services/scheduler/roster.hpp"
#include "services/transport/socket.hpp"

namespace fles::farm {

/// Sends the scheduler's messages, in the name of its run and epoch.
class Outbox {
 public:
  explicit Outbox(Socket& socket)
      : socket_(socket), epoch_(std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1)) {}

  [[nodiscard]] std::uint64_t epoch() const { return epoch_; }
  /// Zero until it starts.
  [[nodiscard]] std::uint64_t run() const { return run_; }
  void set_run(std::uint64_t run) { run_ = run; }

  [[nodiscard]] proto::Message message() const {
    proto::Message message;
    message.set_run(run_);
    message.set_epoch(epoch_);
    return message;
  }

  [[nodiscard]] proto::Message alive() const {
    proto::Message beat = message();
    beat.mutable_alive();
    return beat;
  }

  [[nodiscard]] proto::Message failure(const std::string& cause) const {
    proto::Message stop = message();
    stop.mutable_stop()->set_failure(cause);
    return stop;
  }

  [[nodiscard]] proto::Message answer(const proto::Answer& answer) const {
    proto::Message reply = message();
    *reply.mutable_answer() = answer;
    return reply;
  }

  /// False if the peer has gone.
  bool send(const Peer& peer, const proto::Message& message) { return socket_.send_to(peer, message); }

  void reply(const Received& received, proto::Message message) {
    message.set_session(received.message.session());
    send(received.peer, message);
  }

  /// Notes in the entry if the daemon has gone.
  void send(Roster::Entry& entry, proto::Message& message) {
    message.set_session(entry.session);
    if (!send(entry.peer, message) && std::exchange(entry.connected, false)) entry.silent_ticks = 0;
  }

 private:
  Socket& socket_;
  std::uint64_t epoch_;
  std::uint64_t run_ = 0;
};

}  // namespace fles::farm
