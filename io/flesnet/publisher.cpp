#include "io/flesnet/publisher.hpp"

#include <cerrno>
#include <utility>
#include <zmq.hpp>

#include "io/files/file_error.hpp"
#include "io/flesnet/archive_writer.hpp"
#include "io/flesnet/live_address.hpp"

namespace fles::io::flesnet {
namespace {

class Publisher final : public Outlet {
 public:
  Publisher(std::shared_ptr<zmq::context_t> context, std::string address)
      : context_(std::move(context)), address_(std::move(address)) {
    socket_.set(zmq::sockopt::linger, 0);
    socket_.set(zmq::sockopt::sndhwm, kQueuedTimeslices);
    socket_.set(zmq::sockopt::xpub_nodrop, 1);
    socket_.set(zmq::sockopt::rcvtimeo, kLiveWaitMs);
    socket_.set(zmq::sockopt::sndtimeo, kLiveWaitMs);
    socket_.set(zmq::sockopt::maxmsgsize, kMaxSubscriptionBytes);
    try {
      socket_.bind(address_);
    } catch (const zmq::error_t& error) {
      throw FileError(address_, std::string("cannot publish there (HOST must be * or a number such as 127.0.0.1): ") +
                                    error.what());
    }
  }

  [[nodiscard]] std::string address() const override { return socket_.get(zmq::sockopt::last_endpoint); }

  [[nodiscard]] bool is_awaited() override {
    zmq::message_t subscription;
    return is_awaited_ = is_awaited_ || succeeds([&] { return socket_.recv(subscription); });
  }

  [[nodiscard]] bool offer(const Timeslice& timeslice) override {
    // ZeroMQ frees a message when it has left for every subscriber, which finish() waits for.
    auto sent = std::make_unique<Sent>(message_of(timeslice), unsent_);
    std::string& bytes = sent->bytes;
    const auto release = [](void* /*bytes*/, void* own) { delete static_cast<Sent*>(own); };
    zmq::message_t message(bytes.data(), bytes.size(), release, sent.release());
    return succeeds([&] { return socket_.send(message, zmq::send_flags::none); });
  }

  [[nodiscard]] bool finish() override {
    if (unsent_.use_count() > 1) {
      // This also lets the socket drop the queue of a subscriber that has gone.
      zmq::message_t subscription;
      static_cast<void>(succeeds([&] { return socket_.recv(subscription); }));
      return false;
    }
    socket_.set(zmq::sockopt::linger, kLingerMs);
    return true;
  }

 private:
  static constexpr int kQueuedTimeslices = 2;
  /// For the last bytes, which ZeroMQ has copied.
  static constexpr int kLingerMs = 10'000;
  static constexpr std::int64_t kMaxSubscriptionBytes = 1024;

  struct Sent {
    std::string bytes;
    std::shared_ptr<int> count;
  };

  template <class Call>
  bool succeeds(Call call) {
    try {
      return call().has_value();
    } catch (const zmq::error_t& error) {
      if (error.num() == EINTR) return false;
      throw FileError(address_, std::string("cannot publish: ") + error.what());
    }
  }

  std::shared_ptr<zmq::context_t> context_;
  std::string address_;
  zmq::socket_t socket_{*context_, zmq::socket_type::xpub};
  std::shared_ptr<int> unsent_ = std::make_shared<int>();
  bool is_awaited_ = false;
};

}  // namespace

std::vector<std::unique_ptr<Outlet>> open_publishers(const std::vector<std::string>& addresses) {
  const auto context = std::make_shared<zmq::context_t>();
  std::vector<std::unique_ptr<Outlet>> publishers;
  publishers.reserve(addresses.size());
  for (const std::string& address : addresses) publishers.push_back(std::make_unique<Publisher>(context, address));
  return publishers;
}

}  // namespace fles::io::flesnet
