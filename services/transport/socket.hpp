#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "proto/bytes.hpp"
#include "proto/wire.pb.h"

namespace zmq {
class socket_t;  // NOLINT(readability-identifier-naming)
}

namespace fles::farm {

/// Raw frames, with whatever keeps their memory alive. They are sent without a copy.
struct Payload {
  proto::Frames frames{};
  std::shared_ptr<const void> owner{};

  [[nodiscard]] std::uint64_t bytes() const;
};

/// Names a peer of a listening socket.
using Peer = std::string;

struct Received {
  Peer peer;
  proto::Message message;
  Payload payload;
  std::string fault;  ///< If not empty, why the message must not be believed.
};

/// A ZeroMQ ROUTER that listens or a DEALER that connects. One thread at a time may use it.
/// Sending never blocks and never drops: the scheduler's credit, not a high-water mark, bounds the queues.
class Socket {
 public:
  /// What a socket takes in. A peer that sends an oversized frame to a control socket is disconnected.
  enum class Intake { kControl, kBulk };

  /// Port 0 takes a free one. With `descriptor`, it takes over a TCP socket that is listening already.
  [[nodiscard]] static Socket listen(const std::string& interface, int port, Intake intake,
                                     std::optional<int> descriptor = std::nullopt);
  /// The peer need not be there yet.
  [[nodiscard]] static Socket connect(const std::string& endpoint, Intake intake);

  Socket(Socket&& other) noexcept;
  Socket& operator=(Socket&& other) noexcept;
  ~Socket();

  [[nodiscard]] std::string endpoint() const;
  /// Makes the end of the process wait a moment for unsent messages, which are otherwise dropped.
  void linger();

  /// For a socket that connects.
  void send(const proto::Message& message, const Payload& payload = {});
  /// For a socket that listens. False if the peer has gone.
  bool send_to(const Peer& peer, const proto::Message& message, const Payload& payload = {});
  /// Does not wait.
  [[nodiscard]] std::optional<Received> receive();

  /// Returns when one of the sockets has a message, after `timeout`, or on a signal.
  static void wait(std::span<Socket* const> sockets, std::chrono::milliseconds timeout);
  void wait(std::chrono::milliseconds timeout);

 private:
  Socket(bool listens, Intake intake);

  bool listens_;
  std::unique_ptr<zmq::socket_t> socket_;
};

/// One socket to each of `endpoints`.
template <class Endpoints>
[[nodiscard]] std::vector<Socket> connect_all(const Endpoints& endpoints, Socket::Intake intake) {
  std::vector<Socket> sockets;
  for (const std::string& endpoint : endpoints) sockets.push_back(Socket::connect(endpoint, intake));
  return sockets;
}

}  // namespace fles::farm
