#include "services/transport/socket.hpp"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <stdexcept>
#include <zmq.hpp>

#include "proto/header.hpp"

namespace fles::farm {
namespace {

constexpr std::int64_t kLargestControlFrame = 16 << 20;
constexpr int kLingerMs = 1000;

zmq::context_t& context() {
  static zmq::context_t one;
  return one;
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

void send_frame(zmq::socket_t& socket, zmq::message_t frame, bool more) {
  despite_signals([&] { return socket.send(frame, more ? zmq::send_flags::sndmore : zmq::send_flags::none); });
}

/// A frame that shares in the ownership of its bytes until ZeroMQ has sent them.
zmq::message_t borrow(proto::Bytes bytes, const std::shared_ptr<const void>& owner) {
  using Share = std::shared_ptr<const void>;
  if (bytes.empty()) return {};
  const auto release = [](void* /*data*/, void* share) { delete static_cast<Share*>(share); };
  return {const_cast<std::byte*>(bytes.data()), bytes.size(), release, new Share(owner)};
}

proto::Bytes view(const zmq::message_t& frame) { return {frame.data<std::byte>(), frame.size()}; }

}  // namespace

std::uint64_t Payload::bytes() const {
  std::uint64_t sum = 0;
  for (const proto::Bytes frame : frames) sum += frame.size();
  return sum;
}

Socket::Socket(bool listens, Intake intake)
    : listens_(listens),
      socket_(
          std::make_unique<zmq::socket_t>(context(), listens ? zmq::socket_type::router : zmq::socket_type::dealer)) {
  socket_->set(zmq::sockopt::linger, 0);
  socket_->set(zmq::sockopt::sndhwm, 0);
  socket_->set(zmq::sockopt::rcvhwm, 0);
  if (intake == Intake::kControl) socket_->set(zmq::sockopt::maxmsgsize, kLargestControlFrame);
  if (listens) socket_->set(zmq::sockopt::router_mandatory, true);
}

Socket::Socket(Socket&& other) noexcept = default;
Socket& Socket::operator=(Socket&& other) noexcept = default;
Socket::~Socket() = default;

Socket Socket::listen(const std::string& interface, int port, Intake intake, std::optional<int> descriptor) {
  Socket socket(true, intake);
  if (descriptor) socket.socket_->set(zmq::sockopt::use_fd, *descriptor);
  const std::string endpoint = fmt::format("tcp://{}:{}", interface, port == 0 ? "*" : std::to_string(port));
  try {
    socket.socket_->bind(endpoint);
  } catch (const zmq::error_t& error) {
    throw std::runtime_error(fmt::format("cannot listen on {}: {}", endpoint, error.what()));
  }
  return socket;
}

Socket Socket::connect(const std::string& endpoint, Intake intake) {
  Socket socket(false, intake);
  try {
    socket.socket_->connect(endpoint);
  } catch (const zmq::error_t& error) {
    throw std::runtime_error(fmt::format("cannot connect to {}: {}", endpoint, error.what()));
  }
  return socket;
}

std::string Socket::endpoint() const { return socket_->get(zmq::sockopt::last_endpoint); }

void Socket::linger() { socket_->set(zmq::sockopt::linger, kLingerMs); }

void Socket::send(const proto::Message& message, const Payload& payload) {
  std::size_t left = payload.frames.size();
  send_frame(*socket_, zmq::message_t(proto::write_header(proto::kWire, message, payload.frames)), left > 0);
  for (const proto::Bytes frame : payload.frames) send_frame(*socket_, borrow(frame, payload.owner), --left > 0);
}

bool Socket::send_to(const Peer& peer, const proto::Message& message, const Payload& payload) {
  try {
    send_frame(*socket_, zmq::message_t(peer), true);
  } catch (const zmq::error_t& error) {
    if (error.num() == EHOSTUNREACH) return false;
    throw;
  }
  send(message, payload);
  return true;
}

std::optional<Received> Socket::receive() {
  const auto next_frame = [this](zmq::message_t& frame) {
    return despite_signals([&] { return socket_->recv(frame, zmq::recv_flags::dontwait); }).has_value();
  };
  zmq::message_t header;
  if (!next_frame(header)) return std::nullopt;

  // A message arrives whole, so its further frames are there already.
  Received received;
  if (listens_) {
    received.peer = header.to_string();
    next_frame(header);
  }
  const auto frames = std::make_shared<std::vector<zmq::message_t>>();
  for (bool more = header.more(); more; more = frames->back().more()) next_frame(frames->emplace_back());
  for (const zmq::message_t& frame : *frames) received.payload.frames.push_back(view(frame));
  received.payload.owner = frames;

  try {
    proto::read_header(proto::kWire, view(header), received.payload.frames, received.message);
  } catch (const proto::FormatError& error) {
    received.fault = error.what();
  }
  return received;
}

void Socket::wait(std::span<Socket* const> sockets, std::chrono::milliseconds timeout) {
  std::vector<zmq::pollitem_t> items;
  for (const Socket* socket : sockets) items.push_back({socket->socket_->handle(), 0, ZMQ_POLLIN, 0});
  try {
    zmq::poll(items, timeout);
  } catch (const zmq::error_t& error) {
    if (error.num() != EINTR) throw;
  }
}

void Socket::wait(std::chrono::milliseconds timeout) { wait(std::array{this}, timeout); }

}  // namespace fles::farm
