#include "services/transport/guard.hpp"

#include <fmt/core.h>

#include <atomic>

#include "proto/bytes.hpp"
#include "services/runtime/log.hpp"
#include "services/transport/context.hpp"
#include "services/transport/zap_handler.hpp"

namespace fles::farm {
namespace {

/// One could be a peer's restart. A listener with another key says nothing either, but does so every time.
constexpr int kHangUpsOfARefusal = 5;

void use_curve(zmq::socket_t& socket, const std::shared_ptr<const Keyring>& keys, bool listens) {
  if (listens) {
    socket.set(zmq::sockopt::curve_server, true);
    socket.set(zmq::sockopt::zap_domain, zap_domain_for(keys));
  } else {
    socket.set(zmq::sockopt::curve_serverkey, keys->farm_key);
    socket.set(zmq::sockopt::curve_publickey, keys->own.public_key);
  }
  socket.set(zmq::sockopt::curve_secretkey, keys->own.secret_key);
}

}  // namespace

Guard::Guard(zmq::socket_t& socket, const Link& link, bool listens)
    : socket_(socket), link_(link), listens_(listens), events_(context(), zmq::socket_type::pair) {
  if (link.protection == Link::Protection::kCurve) use_curve(socket, link.keys, listens);
  constexpr int kHandshakes = ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL |
                              ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH;
  // A full queue of events would stop all of the process's traffic.
  events_.set(zmq::sockopt::rcvhwm, 0);
  events_.set(zmq::sockopt::linger, 0);
  static std::atomic<std::uint64_t> guards;
  const std::string address = fmt::format("inproc://handshakes-{}", guards++);
  if (zmq_socket_monitor(socket.handle(), address.c_str(), kHandshakes) != 0) throw zmq::error_t();
  events_.connect(address);
}

Guard::~Guard() { zmq_socket_monitor(socket_.handle(), nullptr, 0); }

void Guard::update() {
  // Each event is a frame that starts with its number, and then a last one with the address.
  zmq::message_t frame;
  while (zmq_msg_recv(frame.handle(), events_.handle(), ZMQ_DONTWAIT) >= 0) {
    if (frame.more()) note(proto::load<std::uint16_t>({frame.data<std::byte>(), frame.size()}));
  }
}

void Guard::note(int event) {
  hang_ups_in_a_row_ = event == ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL ? hang_ups_in_a_row_ + 1 : 0;
  dead_end_ = !listens_ && (event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH || event == ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL);
  if (event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED) return refusal_.clear();
  ++refusals_;
  if (event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH) {
    if (!listens_) refusal_ = "it does not allow our key; add that to its access.allowed";
  } else if (event != ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL && hang_ups_in_a_row_ < kHangUpsOfARefusal) {
    return;  // A peer that ends while it connects hangs up too.
  } else if (listens_) {
    log::refusal(refusals_, fmt::format("a peer failed the handshake of a {} link", link_.name));
  } else {
    refusal_ = link_.protection == Link::Protection::kCurve
                   ? fmt::format("it has another key than the farm's, or its access.{} is not \"curve\"", link_.name)
                   : "it wants a key, or is no daemon of a farm; set access.key";
  }
}

}  // namespace fles::farm
