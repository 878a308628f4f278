#include "services/transport/socket.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <stdexcept>

#include "services/runtime/descriptor.hpp"
#include "services/runtime/ticker.hpp"
#include "services/transport/context.hpp"
#include "services/transport/guard.hpp"

namespace fles::farm {
namespace {

constexpr std::uint64_t kLargestControlMessage = 16 << 20;
constexpr int kLingerMs = 1000;

std::string address_of(int listener) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  checked(::getsockname(listener, reinterpret_cast<sockaddr*>(&address), &size), "cannot use the inherited socket");
  if (address.sin_family != AF_INET) throw std::invalid_argument("the inherited socket is not one of IPv4");
  std::array<char, INET_ADDRSTRLEN> text{};
  return ::inet_ntop(AF_INET, &address.sin_addr, text.data(), text.size());
}

/// Repeats a call that a signal has cut short, which must not tear a message of several frames.
template <class Call>
auto despite_signals(const Call& call) {
  while (true) {
    try {
      return call();
    } catch (const zmq::error_t& error) {
      if (error.num() != EINTR) throw;
    }
  }
}

/// False if there is no link to queue it for.
bool send_frame(zmq::socket_t& socket, zmq::message_t frame, bool more) {
  const zmq::send_flags flags = zmq::send_flags::dontwait | (more ? zmq::send_flags::sndmore : zmq::send_flags::none);
  return despite_signals([&] { return socket.send(frame, flags); }).has_value();
}

/// A frame that shares in the ownership of its bytes until ZeroMQ has sent them.
zmq::message_t borrow(proto::Bytes bytes, const std::shared_ptr<const void>& owner) {
  using Share = std::shared_ptr<const void>;
  if (bytes.empty()) return {};
  const auto release = [](void* /*data*/, void* share) { delete static_cast<Share*>(share); };
  return {const_cast<std::byte*>(bytes.data()), bytes.size(), release, new Share(owner)};
}

proto::Bytes view(const zmq::message_t& frame) { return {frame.data<std::byte>(), frame.size()}; }

Sender sender_of(const zmq::message_t& frame) {
  const auto property = [&](const char* name) {
    const char* const text = zmq_msg_gets(frame.handle(), name);
    return std::string(text == nullptr ? "" : text);
  };
  return {property("Peer-Address"), property("User-Id"), zmq_msg_get(frame.handle(), ZMQ_SRCFD)};
}

proto::Frames as_frames(const proto::Digests& digests) {
  return digests.empty() ? proto::Frames{} : proto::Frames{proto::bytes_of(digests)};
}

}  // namespace

std::uint64_t Payload::bytes() const {
  std::uint64_t sum = 0;
  for (const proto::Bytes frame : frames) sum += frame.size();
  return sum;
}

struct Socket::State {
  State(bool listening, Intake intake, const Link& link)
      : listens(listening),
        largest_in(intake == Intake::kControl ? kLargestControlMessage : link.largest_message_bytes),
        largest_out(link.largest_message_bytes),
        socket(context(), listens ? zmq::socket_type::router : zmq::socket_type::dealer),
        guard(socket, link, listens) {
    socket.set(zmq::sockopt::linger, 0);
    socket.set(zmq::sockopt::sndhwm, 0);
    socket.set(zmq::sockopt::rcvhwm, 0);
    // ZeroMQ does not tell why it has dropped a peer, so our own limit, which can be counted, comes first.
    socket.set(zmq::sockopt::maxmsgsize, static_cast<std::int64_t>(4 * largest_in));
    if (listens) socket.set(zmq::sockopt::router_mandatory, true);
  }

  [[nodiscard]] std::string header_of(const proto::Message& message, const Payload& payload) const {
    const proto::Digests digests = payload.digests.empty() ? proto::digests_of(payload.frames) : payload.digests;
    std::string header = proto::write_header(proto::kWire, message, as_frames(digests));
    if (const std::uint64_t bytes = header.size() + payload.bytes(); bytes > largest_out) {
      throw std::length_error(fmt::format(
          "a message of {} bytes exceeds access.largest_message_mb; raise that, or cut shorter slices", bytes));
    }
    return header;
  }

  void send(const std::string& header, const Payload& payload) {
    std::size_t left = payload.frames.size();
    if (ticker.due()) guard.update();
    if (guard.take_dead_end()) reconnect();
    while (!send_frame(socket, zmq::message_t(header), left > 0) && !listens) reconnect();
    for (const proto::Bytes frame : payload.frames) send_frame(socket, borrow(frame, payload.owner), --left > 0);
  }

  /// After a refusal or a breach of its protocol ZeroMQ gives the peer up, and then blocks or queues for ever.
  void reconnect() {
    zmq_disconnect(socket.handle(), peer_endpoint.c_str());
    guard.update();
    static_cast<void>(guard.take_dead_end());
    despite_signals([&] { socket.connect(peer_endpoint); });
  }

  bool listens;
  std::uint64_t largest_in;
  std::uint64_t largest_out;
  std::string peer_endpoint;
  zmq::socket_t socket;
  Guard guard;
  Ticker ticker;
};

Socket::Socket(bool listens, Intake intake, const Link& link)
    : state_(std::make_unique<State>(listens, intake, link)) {}

Socket::Socket(Socket&& other) noexcept = default;
Socket& Socket::operator=(Socket&& other) noexcept = default;
Socket::~Socket() = default;

Socket Socket::listen(const std::string& interface, int port, Intake intake, std::optional<int> descriptor,
                      const Link& link) {
  check_may_listen(link, descriptor ? address_of(*descriptor) : interface);
  Socket socket(true, intake, link);
  if (descriptor) socket.state_->socket.set(zmq::sockopt::use_fd, *descriptor);
  const std::string endpoint = fmt::format("tcp://{}:{}", interface, port == 0 ? "*" : std::to_string(port));
  try {
    socket.state_->socket.bind(endpoint);
  } catch (const zmq::error_t& error) {
    throw std::runtime_error(fmt::format("cannot listen on {}: {}", endpoint, error.what()));
  }
  return socket;
}

Socket Socket::connect(const std::string& endpoint, Intake intake, const Link& link) {
  check_may_connect(link, endpoint);
  Socket socket(false, intake, link);
  socket.state_->peer_endpoint = endpoint;
  try {
    socket.state_->socket.connect(endpoint);
  } catch (const zmq::error_t& error) {
    throw std::runtime_error(fmt::format("cannot connect to {}: {}", endpoint, error.what()));
  }
  return socket;
}

std::string Socket::endpoint() const { return state_->socket.get(zmq::sockopt::last_endpoint); }

void Socket::linger() { state_->socket.set(zmq::sockopt::linger, kLingerMs); }

std::uint64_t Socket::refusals() {
  state_->guard.update();
  return state_->guard.refusals();
}

std::string Socket::refusal() {
  state_->guard.update();
  const std::string& cause = state_->guard.refusal();
  return cause.empty() ? cause : fmt::format("{} turns us away: {}", state_->peer_endpoint, cause);
}

void Socket::send(const proto::Message& message, const Payload& payload) {
  state_->send(state_->header_of(message, payload), payload);
}

bool Socket::send_to(const Peer& peer, const proto::Message& message, const Payload& payload) {
  const std::string header = state_->header_of(message, payload);
  try {
    if (!send_frame(state_->socket, zmq::message_t(peer), true)) return false;
  } catch (const zmq::error_t& error) {
    if (error.num() == EHOSTUNREACH) return false;
    throw;
  }
  state_->send(header, payload);
  return true;
}

std::optional<Received> Socket::receive() {
  const auto next_frame = [this](zmq::message_t& frame) {
    return despite_signals([&] { return state_->socket.recv(frame, zmq::recv_flags::dontwait); }).has_value();
  };
  if (state_->ticker.due()) state_->guard.update();
  zmq::message_t header;
  if (!next_frame(header)) return std::nullopt;

  // A message arrives whole, so its further frames are there already.
  Received received;
  if (state_->listens) {
    received.peer = header.to_string();
    next_frame(header);
  }
  const auto frames = std::make_shared<std::vector<zmq::message_t>>();
  for (bool more = header.more(); more; more = frames->back().more()) next_frame(frames->emplace_back());
  for (const zmq::message_t& frame : *frames) received.payload.frames.push_back(view(frame));
  received.payload.owner = frames;

  if (const std::uint64_t bytes = header.size() + received.payload.bytes(); bytes > state_->largest_in) {
    received.fault = fmt::format("a message of {} bytes exceeds the limit of {}", bytes, state_->largest_in);
    received.payload = {};
    return received;
  }
  received.payload.digests = proto::digests_of(received.payload.frames);
  try {
    proto::read_header(proto::kWire, view(header), as_frames(received.payload.digests), received.message);
  } catch (const proto::FormatError& error) {
    received.fault = error.what();
  }
  const proto::Message& message = received.message;
  if (message.has_hello() || message.has_control() || message.has_run_query() || message.has_run_offer())
    received.sender = sender_of(header);
  return received;
}

void Socket::wait(std::span<Socket* const> sockets, std::chrono::milliseconds timeout) {
  std::vector<zmq::pollitem_t> items;
  for (const Socket* socket : sockets) items.push_back({socket->state_->socket.handle(), 0, ZMQ_POLLIN, 0});
  try {
    zmq::poll(items, timeout);
  } catch (const zmq::error_t& error) {
    if (error.num() != EINTR) throw;
  }
}

void Socket::wait(std::chrono::milliseconds timeout) { wait(std::array{this}, timeout); }

}  // namespace fles::farm
