#pragma once

#include <chrono>
#include <string>

#include "proto/wire.pb.h"
#include "services/config/config.hpp"
#include "services/runtime/ticker.hpp"
#include "services/transport/socket.hpp"

namespace fles::farm {

/// Follows a run without taking part in it, also from one scheduler to the next.
class Observer {
 public:
  /// A monitor passes its address, which then appears in the status.
  explicit Observer(const Config& config, const std::string& metrics_url = {});

  /// Takes in what the scheduler has sent, after waiting for it up to `timeout`.
  void update(std::chrono::milliseconds timeout);

  [[nodiscard]] bool has_status() const { return has_status_; }
  [[nodiscard]] const proto::Status& status() const { return status_; }
  [[nodiscard]] bool run_ended() const { return status_.state() >= proto::Status::STATE_DONE; }
  [[nodiscard]] double silent_seconds() const { return static_cast<double>(silent_ticks_) / kTicksPerSecond; }
  /// Whether the scheduler has fallen silent in mid-run, and no other has come in time.
  [[nodiscard]] bool lost_scheduler() const { return has_started_ && !run_ended() && silent_ticks_ > timeout_ticks_; }
  /// Why the scheduler turns this observer away, or nothing.
  [[nodiscard]] std::string refusal() { return socket_.refusal(); }

 private:
  Socket socket_;
  proto::Message hello_;
  proto::Status status_;
  bool has_status_ = false;
  bool has_started_ = false;
  Ticker ticker_;
  int timeout_ticks_;
  int silent_ticks_ = 0;
};

}  // namespace fles::farm
