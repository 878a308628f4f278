#include "io/flesnet/shm/producer.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <sstream>
#include <utility>
#include <zmq_addon.hpp>

#include "io/files/file_error.hpp"
#include "io/flesnet/live_address.hpp"
#include "io/flesnet/shm/buffer.hpp"
#include "io/flesnet/shm/protocol.hpp"

namespace fles::io::flesnet {
namespace {

constexpr std::uint64_t kProducerBufferBytes = std::uint64_t{1} << 30;
/// A consumer may hold several, to put them in order.
constexpr std::uint64_t kMaxProducedBytes = kProducerBufferBytes / 8;

class BufferProducer final : public Outlet {
 public:
  explicit BufferProducer(std::string address)
      : address_(std::move(address)), name_(address_.substr(protocol::kScheme.size())) {
    if (name_.find_first_of("/?") != std::string::npos) throw FileError(address_, "the name must have no / and no ?");
    socket_.set(zmq::sockopt::linger, 0);
    // So a send fails only for a worker that has gone.
    socket_.set(zmq::sockopt::sndhwm, 0);
    socket_.set(zmq::sockopt::router_mandatory, true);
    socket_.set(zmq::sockopt::maxmsgsize, kMaxRequestBytes);
    try {
      socket_.bind(protocol::socket_of(address_));
    } catch (const zmq::error_t& error) {
      throw FileError(address_, std::string("cannot publish there: ") + error.what());
    }
  }

  [[nodiscard]] std::string address() const override { return address_; }

  [[nodiscard]] bool is_awaited() override {
    serve(workers_.empty() ? kLiveWaitMs : 0);
    return !workers_.empty();
  }

  [[nodiscard]] bool offer(const Timeslice& timeslice) override {
    std::uint64_t size = 0;
    for (const Component& component : timeslice.components) size += block_size(component);
    if (size > kMaxProducedBytes) {
      throw FileError(address_, "timeslice " + std::to_string(timeslice.index) + " has more than " +
                                    std::to_string(kMaxProducedBytes) + " bytes");
    }
    serve(0);
    const std::optional<std::vector<std::string>> takers = takers_of(timeslice.index);
    const std::optional<std::uint64_t> place = free_place(size);
    if (!takers || !place) {
      serve(kLiveWaitMs);
      return false;
    }
    if (!buffer_) buffer_.emplace(name_, kProducerBufferBytes);
    std::string blocks;
    for (const Component& component : timeslice.components) put_block(blocks, component);
    buffer_->write(*place, blocks);
    const std::string item = work_item_bytes(buffer_->id(), name_, timeslice, *place);
    for (const std::string& taker : *takers) {
      workers_.at(taker).held = {*place, *place + size};
      if (!send(taker, {std::string(protocol::kWorkItem) + std::to_string(timeslice.index), item}))
        workers_.erase(taker);
    }
    return true;
  }

  [[nodiscard]] bool finish() override {
    const auto is_done = [&] {
      return std::ranges::none_of(workers_, [](const auto& worker) { return worker.second.held.has_value(); });
    };
    if (!is_done()) serve(kLiveWaitMs);
    return is_done();
  }

 private:
  static constexpr std::int64_t kMaxRequestBytes = 4096;

  /// The first byte and the end.
  using Extent = std::pair<std::uint64_t, std::uint64_t>;
  struct Worker {
    std::uint64_t stride = 0, offset = 0, policy = 0, group = 0;
    std::optional<Extent> held{};
  };

  /// One idle worker of each group that wants it. Nothing if such a group has none.
  [[nodiscard]] std::optional<std::vector<std::string>> takers_of(std::uint64_t index) const {
    std::map<std::pair<std::uint64_t, std::string>, std::string> of_group;
    for (const auto& [identity, worker] : workers_) {
      if (index % worker.stride != worker.offset) continue;
      std::string& taker = of_group[{worker.group, worker.group == 0 ? identity : ""}];
      if (!worker.held) taker = identity;
    }
    std::vector<std::string> takers;
    for (const auto& [group, taker] : of_group) {
      if (taker.empty()) return std::nullopt;
      takers.push_back(taker);
    }
    return takers;
  }

  /// The lowest, so that little of the buffer is ever touched.
  [[nodiscard]] std::optional<std::uint64_t> free_place(std::uint64_t size) const {
    std::vector<Extent> taken{{kProducerBufferBytes, kProducerBufferBytes}};
    for (const auto& [identity, worker] : workers_) {
      if (worker.held) taken.push_back(*worker.held);
    }
    std::ranges::sort(taken);
    std::uint64_t place = kBufferHeadBytes;
    for (const auto& [begin, end] : taken) {
      if (place + size <= begin) return place;
      place = std::max(place, end);
    }
    return std::nullopt;
  }

  void serve(int wait_ms) {
    zmq_pollitem_t readable{socket_.handle(), 0, ZMQ_POLLIN, 0};
    // Only a failed send tells that a worker has gone.
    if (zmq_poll(&readable, 1, wait_ms) == 0 && wait_ms > 0)
      std::erase_if(workers_,
                    [&](const auto& worker) { return !send(worker.first, {std::string(protocol::kHeartbeat)}); });
    for (zmq::multipart_t frames; frames.recv(socket_, ZMQ_DONTWAIT);) {
      const std::string identity = frames.peekstr(0);
      if (follow(identity, frames.size() == 3 ? frames.peekstr(2) : "")) continue;
      static_cast<void>(send(identity, {std::string(protocol::kDisconnect)}));
      workers_.erase(identity);
    }
  }

  /// False if the request breaks the protocol.
  bool follow(const std::string& identity, const std::string& request) {
    if (request.starts_with(protocol::kRegister)) {
      Worker& worker = workers_[identity];
      std::istringstream fields(request.substr(protocol::kRegister.size()));
      return fields >> worker.stride >> worker.offset >> worker.policy >> worker.group && worker.stride > 0;
    }
    const auto worker = workers_.find(identity);
    if (worker == workers_.end()) return false;
    return request == protocol::kHeartbeat ||
           (request.starts_with(protocol::kComplete) && std::exchange(worker->second.held, std::nullopt));
  }

  /// False if the worker has gone.
  bool send(const std::string& identity, const std::vector<std::string>& texts) {
    if (zmq_send(socket_.handle(), identity.data(), identity.size(), ZMQ_SNDMORE | ZMQ_DONTWAIT) < 0) return false;
    zmq::multipart_t frames;
    frames.addstr("");
    for (const std::string& text : texts) frames.addstr(text);
    return frames.send(socket_, ZMQ_DONTWAIT);
  }

  std::string address_;
  std::string name_;
  zmq::context_t context_;
  zmq::socket_t socket_{context_, zmq::socket_type::router};
  std::map<std::string, Worker> workers_;
  std::optional<OwnBuffer> buffer_;  ///< It goes before the socket, as in flesnet.
};

}  // namespace

std::unique_ptr<Outlet> open_producer(const std::string& address) { return std::make_unique<BufferProducer>(address); }

}  // namespace fles::io::flesnet
