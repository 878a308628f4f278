#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "proto/header.hpp"
#include "proto/wire.pb.h"
#include "services/transport/link.hpp"

namespace fles::farm {

class SharedBlock;

/// Raw frames, with whatever keeps their memory alive. They are sent without a copy.
struct Payload {
  proto::Frames frames{};
  std::shared_ptr<const void> owner{};
  proto::Digests digests{};                           ///< Of all frames, or of none: sending then computes them.
  std::vector<std::shared_ptr<SharedBlock>> loans{};  ///< See shared_memory.hpp.

  [[nodiscard]] std::uint64_t bytes() const;
};

/// Names a peer of a listening socket.
using Peer = std::string;

/// What a connection tells of its other end.
struct Sender {
  std::string address{};
  std::string key{};    ///< With CURVE.
  int descriptor = -1;  ///< It is another connection's once this one has closed.
};

struct Received {
  Peer peer;
  Sender sender;  ///< Set only for the messages with which a peer begins.
  proto::Message message;
  Payload payload;
  std::string fault;  ///< If not empty, why the message must not be believed.
};

/// A ZeroMQ ROUTER that listens or a DEALER that connects. One thread at a time may use it.
/// Sending never blocks and never drops: the scheduler's credit, not a high-water mark, bounds the queues.
class Socket {
 public:
  /// What a socket takes in: messages of up to 16 MiB, or up to the link's largest. A larger one comes as a fault. A
  /// peer that announces a frame of four times the limit is disconnected before that takes any memory.
  enum class Intake { kControl, kBulk };

  /// Port 0 takes a free one. With `descriptor`, it takes over a TCP socket that is listening already.
  [[nodiscard]] static Socket listen(const std::string& interface, int port, Intake intake,
                                     std::optional<int> descriptor = std::nullopt, const Link& link = {});
  /// The peer need not be there yet.
  [[nodiscard]] static Socket connect(const std::string& endpoint, Intake intake, const Link& link = {});

  Socket(Socket&& other) noexcept;
  Socket& operator=(Socket&& other) noexcept;
  ~Socket();

  [[nodiscard]] std::string endpoint() const;
  /// Makes the end of the process wait a moment for unsent messages, which are otherwise dropped.
  void linger();

  /// The handshakes that have failed: peers that were turned away, or times that this socket was.
  [[nodiscard]] std::uint64_t refusals();
  /// For a socket that connects: why its peer turns it away, or nothing. It tries again with every message.
  [[nodiscard]] std::string refusal();

  /// For a socket that connects. Both sends throw std::length_error for more than the link's largest message.
  void send(const proto::Message& message, const Payload& payload = {});
  /// For a socket that listens. False if the peer has gone.
  bool send_to(const Peer& peer, const proto::Message& message, const Payload& payload = {});
  /// Does not wait.
  [[nodiscard]] std::optional<Received> receive();

  /// Returns when one of the sockets has a message, after `timeout`, or on a signal.
  static void wait(std::span<Socket* const> sockets, std::chrono::milliseconds timeout);
  void wait(std::chrono::milliseconds timeout);

 private:
  struct State;
  Socket(bool listens, Intake intake, const Link& link);

  std::unique_ptr<State> state_;
};

/// One socket to each of `endpoints`.
template <class Endpoints>
[[nodiscard]] std::vector<Socket> connect_all(const Endpoints& endpoints, Socket::Intake intake,
                                              const Link& link = {}) {
  std::vector<Socket> sockets;
  for (const std::string& endpoint : endpoints) sockets.push_back(Socket::connect(endpoint, intake, link));
  return sockets;
}

}  // namespace fles::farm
