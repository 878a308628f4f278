#pragma once

#include <sys/types.h>

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "benchmarks/options.hpp"
#include "services/config/config.hpp"
#include "services/runtime/ticker.hpp"
#include "services/transport/socket.hpp"

namespace fles::bench {

/// Plays all daemons of a farm but its scheduler, each on a socket of its own. Each order is answered as soon as it is
/// read. What the sources announce is up to the caller.
class Peers {
 public:
  struct Peer {
    farm::Socket socket;
    proto::Hello hello;
    proto::Message envelope{};
    bool joined = false;
  };
  using OnRead = std::function<void(Peer& source, const proto::Read& order)>;

  static constexpr std::uint32_t kWorkerSlots = 3;

  /// `hello` has what the sources say of their input, and what the workers prefer.
  Peers(const farm::Config& config, const Options& options, proto::Hello hello, OnRead on_read);

  /// Lets each read what has come, and send its heartbeat if that is due. If nothing has come, it waits up to `rest`.
  void take_turns(std::chrono::milliseconds rest = farm::kTick);

  [[nodiscard]] Peer& source(std::uint32_t id) { return peers_[stores_ + id]; }
  /// Those that were done, and whose end the scheduler has confirmed.
  [[nodiscard]] std::uint64_t slices() const { return slices_; }
  [[nodiscard]] std::uint64_t dropped() const { return dropped_; }

 private:
  void add(proto::Role role, std::uint32_t count, proto::Hello hello);
  void obey(Peer& peer, const proto::Message& order);

  std::string endpoint_;
  std::uint32_t stores_;
  OnRead on_read_;
  std::deque<Peer> peers_;
  std::vector<farm::Socket*> sockets_;
  farm::Ticker ticker_;
  std::uint64_t slices_ = 0;
  std::uint64_t dropped_ = 0;
};

/// Zero if it has ended.
[[nodiscard]] double cpu_seconds_of(pid_t process);

}  // namespace fles::bench
