#include "io/flesnet/subscriber.hpp"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <optional>
#include <zmq.hpp>

#include "io/files/file_error.hpp"
#include "io/flesnet/archive_reader.hpp"
#include "io/text/numbers.hpp"

namespace fles::io::flesnet {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kWaitMs = 100;
constexpr int kSecondsBetweenProbes = 2;
constexpr int kProbes = 4;
constexpr std::int64_t kMaxQueue = 100'000;
/// The blocks of the largest record, and ample room for its descriptors.
constexpr auto kMaxMessageBytes = static_cast<std::int64_t>(kMaxRecordBytes + 64 * kMaxComponents);

struct Address {
  std::string endpoint;
  std::int64_t queue = 2;
  std::optional<double> idle_s{};
};

Address parse_address(const std::string& text) {
  Address address{.endpoint = text.substr(0, text.find('?'))};
  if (address.endpoint.starts_with("tcp://*")) {
    throw FileError(text, "only the publisher binds to *; name its host, as in tcp://localhost:5556");
  }
  for (std::size_t mark = address.endpoint.size(); mark < text.size();) {
    const std::size_t end = std::min(text.find('&', mark + 1), text.size());
    const std::string_view parameter = std::string_view(text).substr(mark + 1, end - mark - 1);
    const std::string_view value = parameter.substr(parameter.find('=') + 1);
    if (parameter.starts_with("hwm=")) {
      if (!parse_number(value, address.queue) || address.queue < 1 || address.queue > kMaxQueue) {
        throw FileError(text, "hwm must be a whole number from 1 to " + std::to_string(kMaxQueue));
      }
    } else if (parameter.starts_with("idle=")) {
      if (!parse_number(value, address.idle_s.emplace()) || !(*address.idle_s > 0)) {
        throw FileError(text, "idle must be a positive number of seconds");
      }
    } else {
      throw FileError(text, '"' + std::string(parameter) + "\" is neither hwm=COUNT nor idle=SECONDS");
    }
    mark = end;
  }
  return address;
}

class Subscriber final : public TimesliceSource {
 public:
  explicit Subscriber(const std::string& address) : address_(parse_address(address)) {
    // ZeroMQ's heartbeats stay off: libzmq 4.3.4 aborts when they expire on a full queue.
    socket_.set(zmq::sockopt::linger, 0);
    socket_.set(zmq::sockopt::rcvhwm, static_cast<int>(address_.queue));
    socket_.set(zmq::sockopt::rcvtimeo, kWaitMs);
    socket_.set(zmq::sockopt::maxmsgsize, kMaxMessageBytes);
    socket_.set(zmq::sockopt::subscribe, "");
    // A subscriber never sends, so only the system's probes can find that the publisher's host has gone.
    socket_.set(zmq::sockopt::tcp_keepalive, 1);
    socket_.set(zmq::sockopt::tcp_keepalive_idle, kSecondsBetweenProbes);
    socket_.set(zmq::sockopt::tcp_keepalive_intvl, kSecondsBetweenProbes);
    socket_.set(zmq::sockopt::tcp_keepalive_cnt, kProbes);
    try {
      socket_.connect(address_.endpoint);
    } catch (const zmq::error_t& error) {
      throw FileError(address, std::string("cannot subscribe (expected tcp://HOST:PORT): ") + error.what());
    }
  }

  [[nodiscard]] bool ended() const override { return ended_; }
  [[nodiscard]] bool of_microslices() const override { return false; }

 private:
  const Timeslice* fetch(Losses& losses) override {
    if (ended_) return nullptr;
    zmq::message_t message;
    if (!receive(message)) {
      ended_ = address_.idle_s && last_message_ &&
               std::chrono::duration<double>(Clock::now() - *last_message_).count() >= *address_.idle_s;
      return nullptr;
    }
    last_message_ = Clock::now();
    try {
      reader_.emplace(open_memory(message.to_string_view()), address_.endpoint);
      if (reader_->info().kind == Kind::kMessage) {
        const Timeslice* timeslice = reader_->next();
        if (!reader_->next_index()) return timeslice;
      }
    } catch (const FileError&) {
      // The next message is a fresh stream, so only this one is lost.
    }
    ++losses.messages_undecodable;
    return nullptr;
  }

  bool receive(zmq::message_t& message) {
    try {
      return socket_.recv(message).has_value();
    } catch (const zmq::error_t& error) {
      if (error.num() == EINTR) return false;
      throw FileError(address_.endpoint, std::string("cannot receive: ") + error.what());
    }
  }

  Address address_;
  zmq::context_t context_;
  zmq::socket_t socket_{context_, zmq::socket_type::sub};
  std::optional<ArchiveReader> reader_;
  std::optional<Clock::time_point> last_message_;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<TimesliceSource> subscribe(const std::string& address) { return std::make_unique<Subscriber>(address); }

}  // namespace fles::io::flesnet
