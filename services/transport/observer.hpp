#pragma once

#include <chrono>
#include <string>

#include "proto/wire.pb.h"
#include "services/config/config.hpp"
#include "services/transport/socket.hpp"
#include "services/transport/ticker.hpp"

namespace fles::farm {

/// Follows a run without taking part in it.
class Observer {
 public:
  /// A monitor passes its address, which then appears in the status.
  explicit Observer(const Config& config, const std::string& metrics_url = {});

  /// Takes in what the scheduler has sent, after waiting for it up to `timeout`.
  void update(std::chrono::milliseconds timeout);

  [[nodiscard]] const proto::Status& status() const { return status_; }
  [[nodiscard]] bool run_ended() const { return status_.state() >= proto::Status::STATE_DONE; }
  /// Whether the scheduler has fallen silent in mid-run.
  [[nodiscard]] bool lost_scheduler() const {
    return status_.state() == proto::Status::STATE_RUNNING && silent_ticks_ > timeout_ticks_;
  }

 private:
  Socket socket_;
  proto::Message hello_;
  proto::Status status_;
  Ticker ticker_;
  int timeout_ticks_;
  int silent_ticks_ = 0;
};

}  // namespace fles::farm
