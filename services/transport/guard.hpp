#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <zmq.hpp>

#include "services/transport/link.hpp"

// The security of a Socket. Only socket.cpp includes this.
namespace fles::farm {

/// Protects a socket as its link says, and follows its handshakes. Make it before the socket binds or connects, and
/// end it before the socket.
class Guard {
 public:
  Guard(zmq::socket_t& socket, const Link& link, bool listens);
  ~Guard();
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;

  /// Takes note of the handshakes since the last call.
  void update();
  [[nodiscard]] std::uint64_t refusals() const { return refusals_; }
  [[nodiscard]] const std::string& refusal() const { return refusal_; }
  /// True once after a handshake that ZeroMQ does not repeat by itself.
  [[nodiscard]] bool take_dead_end() { return std::exchange(dead_end_, false); }

 private:
  void note(int event);

  zmq::socket_ref socket_;
  Link link_;
  bool listens_;
  zmq::socket_t events_;
  std::uint64_t refusals_ = 0;
  int hang_ups_in_a_row_ = 0;
  bool dead_end_ = false;
  std::string refusal_;
};

}  // namespace fles::farm
