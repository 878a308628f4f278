#include "services/transport/guard.hpp"

#include <fmt/core.h>
#include <pthread.h>
#include <sys/resource.h>
#include <tbb/info.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <map>
#include <mutex>
#include <thread>
#include <vector>
#include <zmq_addon.hpp>

#include "proto/bytes.hpp"
#include "services/runtime/log.hpp"

namespace fles::farm {
namespace {

/// One could be a peer's restart. A listener with another key says nothing either, but does so every time.
constexpr int kHangUpsOfARefusal = 5;
/// One of ZeroMQ's threads moves a few GB/s, and each connection stays with one.
constexpr int kCoresPerIoThread = 4;
constexpr int kMostIoThreads = 4;

std::string unique_name(std::string_view prefix) {
  static std::atomic<std::uint64_t> next;
  return fmt::format("{}{}", prefix, next++);
}

/// A worker has a socket for each builder and store, and a scheduler a connection for each daemon.
void allow_many_files() {
  if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);
  }
}

/// Owns the context, and answers its questions whether to let a key in: ZAP, ZeroMQ's RFC 27.
class ZapHandler {
 public:
  ZapHandler() {
    allow_many_files();
    static_cast<void>(log::shows(log::Level::kWarning));  // The log is made first, and so outlasts the thread.
    context_.set(zmq::ctxopt::io_threads,
                 std::clamp(tbb::info::default_concurrency() / kCoresPerIoThread, 1, kMostIoThreads));
    context_.set(zmq::ctxopt::max_sockets, context_.get(zmq::ctxopt::socket_limit));
  }
  ~ZapHandler() { context_.shutdown(); }
  ZapHandler(const ZapHandler&) = delete;
  ZapHandler& operator=(const ZapHandler&) = delete;

  [[nodiscard]] zmq::context_t& context() { return context_; }

  /// The domain for a listener with these keys. Without a zap_handler ZeroMQ lets every key in, so he is there on
  /// return.
  std::string open_door(const std::shared_ptr<const Keyring>& keys) {
    const std::scoped_lock lock(mutex_);
    if (!thread_.joinable()) {
      zmq::socket_t questions(context_, zmq::socket_type::rep);
      questions.set(zmq::sockopt::linger, 0);
      questions.bind("inproc://zeromq.zap.01");
      thread_ = std::jthread([this](zmq::socket_t socket) { serve(socket); }, std::move(questions));
    }
    std::erase_if(doors_, [](const auto& door) { return door.second.expired(); });
    return doors_.emplace(unique_name("door-"), keys).first->first;
  }

 private:
  enum Field { kVersion, kRequest, kDomain, kAddress, kIdentity, kMechanism, kKey, kFields };

  void serve(zmq::socket_t& socket) {
    sigset_t all;
    sigfillset(&all);
    ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
    while (true) {
      try {
        answer(socket);
      } catch (const zmq::error_t& error) {
        if (error.num() != EINTR) return;
      }
    }
  }

  void answer(zmq::socket_t& socket) {
    std::vector<zmq::message_t> question;
    static_cast<void>(zmq::recv_multipart(socket, std::back_inserter(question)));
    question.resize(kFields);
    const std::string_view status = admits(question) ? "200" : "400";
    const std::array<zmq::const_buffer, 6> reply{zmq::str_buffer("1.0"),
                                                 zmq::buffer(question[kRequest].to_string_view()), zmq::buffer(status)};
    static_cast<void>(zmq::send_multipart(socket, reply));
  }

  bool admits(const std::vector<zmq::message_t>& question) {
    constexpr std::size_t kKeyBytes = 32;
    if (question[kMechanism].to_string_view() != "CURVE" || question[kKey].size() != kKeyBytes) return false;
    std::array<char, kKeyBytes * 5 / 4 + 1> key{};
    zmq_z85_encode(key.data(), question[kKey].data<std::uint8_t>(), kKeyBytes);

    const std::scoped_lock lock(mutex_);
    const auto door = doors_.find(question[kDomain].to_string());
    const std::shared_ptr<const Keyring> keys = door == doors_.end() ? nullptr : door->second.lock();
    if (keys && keys->allowed.contains(key.data())) return true;
    log::warning("Refused the key {} of {}, which is not allowed", key.data(), question[kAddress].to_string_view());
    return false;
  }

  zmq::context_t context_;
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<const Keyring>> doors_;
  std::jthread thread_;
};

ZapHandler& zap_handler() {
  static ZapHandler one;
  return one;
}

void use_curve(zmq::socket_t& socket, const std::shared_ptr<const Keyring>& keys, bool listens) {
  if (listens) {
    socket.set(zmq::sockopt::curve_server, true);
    socket.set(zmq::sockopt::zap_domain, zap_handler().open_door(keys));
  } else {
    socket.set(zmq::sockopt::curve_serverkey, keys->farm_key);
    socket.set(zmq::sockopt::curve_publickey, keys->own.public_key);
  }
  socket.set(zmq::sockopt::curve_secretkey, keys->own.secret_key);
}

}  // namespace

zmq::context_t& context() { return zap_handler().context(); }

Guard::Guard(zmq::socket_t& socket, const Link& link, bool listens)
    : socket_(socket), link_(link), listens_(listens), events_(context(), zmq::socket_type::pair) {
  if (link.protection == Link::Protection::kCurve) use_curve(socket, link.keys, listens);
  constexpr int kHandshakes = ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL |
                              ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH;
  // A full queue of events would stop all of the process's traffic.
  events_.set(zmq::sockopt::rcvhwm, 0);
  events_.set(zmq::sockopt::linger, 0);
  const std::string address = unique_name("inproc://handshakes-");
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
  } else if (listens_) {
    log::refusal(refusals_, fmt::format("a peer failed the handshake of a {} link", link_.name));
  } else if (event == ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL || hang_ups_in_a_row_ >= kHangUpsOfARefusal) {
    refusal_ = link_.protection == Link::Protection::kCurve
                   ? fmt::format("it has another key than the farm's, or its access.{} is not \"curve\"", link_.name)
                   : "it wants a key, or is no daemon of a farm; set access.key";
  }
}

}  // namespace fles::farm
