#include "services/transport/zap_handler.hpp"

#include <pthread.h>

#include <array>
#include <csignal>
#include <map>
#include <mutex>
#include <thread>
#include <vector>
#include <zmq_addon.hpp>

#include "services/runtime/log.hpp"
#include "services/transport/context.hpp"

namespace fles::farm {
namespace {

class ZapHandler {
 public:
  ZapHandler() {
    static_cast<void>(log::shows(log::Level::kWarning));  // The log is made first, and so outlasts the thread.
    zmq::socket_t questions(context_, zmq::socket_type::rep);
    questions.set(zmq::sockopt::linger, 0);
    questions.bind("inproc://zeromq.zap.01");
    thread_ = std::jthread([this](zmq::socket_t socket) { serve(socket); }, std::move(questions));
  }
  ~ZapHandler() { context_.shutdown(); }
  ZapHandler(const ZapHandler&) = delete;
  ZapHandler& operator=(const ZapHandler&) = delete;

  std::string add_domain(const std::shared_ptr<const Keyring>& keys) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(keyrings_, [](const auto& entry) { return entry.second.expired(); });
    return keyrings_.emplace(std::to_string(++domains_), keys).first->first;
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
    const std::string key = admitted_key(question);
    const std::string_view status = key.empty() ? "400" : "200";
    // The fifth frame comes with each message of that peer, as its "User-Id".
    const std::array<zmq::const_buffer, 6> reply{zmq::str_buffer("1.0"),
                                                 zmq::buffer(question[kRequest].to_string_view()),
                                                 zmq::buffer(status),
                                                 {},
                                                 zmq::buffer(key)};
    static_cast<void>(zmq::send_multipart(socket, reply));
  }

  /// Empty if it is not allowed.
  std::string admitted_key(const std::vector<zmq::message_t>& question) {
    constexpr std::size_t kKeyBytes = 32;
    if (question[kMechanism].to_string_view() != "CURVE" || question[kKey].size() != kKeyBytes) return {};
    std::array<char, kKeyBytes * 5 / 4 + 1> key{};
    zmq_z85_encode(key.data(), question[kKey].data<std::uint8_t>(), kKeyBytes);

    const std::scoped_lock lock(mutex_);
    const auto found = keyrings_.find(question[kDomain].to_string());
    const std::shared_ptr<const Keyring> keys = found == keyrings_.end() ? nullptr : found->second.lock();
    if (keys && keys->allowed.contains(key.data())) return key.data();
    log::warning("Refused the key {} of {}, which is not allowed", key.data(), question[kAddress].to_string_view());
    return {};
  }

  zmq::context_t& context_ = context();
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<const Keyring>> keyrings_;
  std::uint64_t domains_ = 0;
  std::jthread thread_;
};

}  // namespace

std::string zap_domain_for(const std::shared_ptr<const Keyring>& keys) {
  static ZapHandler handler;
  return handler.add_domain(keys);
}

}  // namespace fles::farm
