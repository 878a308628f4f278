#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "proto/wire.pb.h"
#include "reco/data/time.hpp"
#include "services/config/config.hpp"
#include "services/transport/socket.hpp"
#include "services/transport/ticker.hpp"

namespace fles::farm {

/// What a daemon has done so far. Any of its threads may add to it.
struct Figures {
  std::atomic<std::uint64_t> slices;
  std::atomic<std::uint64_t> hits;
  std::atomic<std::uint64_t> tracks;
  std::atomic<std::uint64_t> bytes_sent;
  std::atomic<std::uint64_t> messages_refused;
  std::atomic<double> busy_seconds;
};

/// What sources, builders, workers and stores have in common: joining a run, heartbeats, and leaving it.
class Member {
 public:
  Member(const Config& config, proto::Role role, std::uint32_t id);

  /// What the scheduler will be told. Fill it in before take_part().
  [[nodiscard]] proto::Hello& hello() { return hello_; }

  /// Waits for the run to start, and calls `work`, which is to return once running() is false.
  /// If it throws, the scheduler is told why, and fails the run. Throws also if the run fails elsewhere.
  void take_part(const std::function<void()>& work);

  [[nodiscard]] bool running() const { return !closing_; }
  /// How the run has ended, once it has.
  [[nodiscard]] const proto::Closing& closing() const { return closing_.value(); }
  [[nodiscard]] const proto::Start& start() const { return started_.start(); }
  [[nodiscard]] WindowGrid windows() const;
  [[nodiscard]] bool carries_digis() const { return start().has_digi_halo_ns(); }
  [[nodiscard]] std::uint32_t id() const { return hello_.id(); }
  [[nodiscard]] Figures& figures() { return figures_; }

  /// An empty message of this run and epoch.
  [[nodiscard]] proto::Message message() const;
  void tell_scheduler(const proto::Message& message) { control_.send(message); }

  enum class Wait { kNo, kUpToATick };
  /// The next message of this run from the scheduler or one of `sockets`, if there is one.
  [[nodiscard]] std::optional<Received> receive(std::span<Socket> sockets, Wait wait);
  /// Counts a message that the daemon has no use for.
  void refuse(std::string_view cause);

 private:
  void join();
  void send_heartbeats(const std::stop_token& stop) const;
  [[nodiscard]] proto::Message report() const;
  [[nodiscard]] std::optional<Received> receive_order();
  [[nodiscard]] std::optional<Received> receive_from(Socket& socket);

  std::string scheduler_;
  int timeout_s_;
  Socket control_;
  proto::Hello hello_;
  proto::Message started_;
  std::optional<proto::Closing> closing_;
  Figures figures_{};
  Ticker ticker_;
  int silent_ticks_ = 0;
  std::size_t turn_ = 0;
};

}  // namespace fles::farm
