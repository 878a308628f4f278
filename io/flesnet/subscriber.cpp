#include "io/flesnet/subscriber.hpp"

#include <cerrno>
#include <optional>
#include <zmq.hpp>

#include "io/files/file_error.hpp"
#include "io/flesnet/archive_reader.hpp"
#include "io/flesnet/live_address.hpp"

namespace fles::io::flesnet {
namespace {

constexpr int kSecondsBetweenProbes = 2;
constexpr int kProbes = 4;
constexpr std::int64_t kDefaultQueue = 2;
constexpr std::int64_t kMaxQueue = 100'000;
/// The blocks of the largest record, and ample room for its descriptors.
constexpr auto kMaxMessageBytes = static_cast<std::int64_t>(kMaxRecordBytes + 64 * kMaxComponents);

class Subscriber final : public TimesliceSource {
 public:
  explicit Subscriber(const std::string& address) : address_(address, {"hwm=COUNT"}), idle_(address_) {
    if (address.starts_with("tcp://*"))
      throw FileError(address, "only the publisher binds to *; name its host, as in tcp://localhost:5556");
    // ZeroMQ's heartbeats stay off: libzmq 4.3.4 aborts when they expire on a full queue.
    socket_.set(zmq::sockopt::linger, 0);
    socket_.set(zmq::sockopt::rcvhwm, static_cast<int>(address_.number("hwm", 1, kMaxQueue).value_or(kDefaultQueue)));
    socket_.set(zmq::sockopt::rcvtimeo, kLiveWaitMs);
    socket_.set(zmq::sockopt::maxmsgsize, kMaxMessageBytes);
    socket_.set(zmq::sockopt::subscribe, "");
    // A subscriber never sends, so only the system's probes can find that the publisher's host has gone.
    socket_.set(zmq::sockopt::tcp_keepalive, 1);
    socket_.set(zmq::sockopt::tcp_keepalive_idle, kSecondsBetweenProbes);
    socket_.set(zmq::sockopt::tcp_keepalive_intvl, kSecondsBetweenProbes);
    socket_.set(zmq::sockopt::tcp_keepalive_cnt, kProbes);
    try {
      socket_.connect(address_.endpoint());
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
      ended_ = idle_.is_reached();
      return nullptr;
    }
    idle_.note_data();
    try {
      reader_.emplace(open_memory(message.to_string_view()), address_.endpoint());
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
      throw FileError(address_.endpoint(), std::string("cannot receive: ") + error.what());
    }
  }

  LiveAddress address_;
  IdleLimit idle_;
  zmq::context_t context_;
  zmq::socket_t socket_{context_, zmq::socket_type::sub};
  std::optional<ArchiveReader> reader_;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<TimesliceSource> subscribe(const std::string& address) { return std::make_unique<Subscriber>(address); }

}  // namespace fles::io::flesnet
