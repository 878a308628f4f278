#include "io/flesnet/shm/worker_group.hpp"

#include <algorithm>
#include <cerrno>
#include <utility>
#include <zmq_addon.hpp>

#include "io/files/file_error.hpp"
#include "io/flesnet/live_address.hpp"
#include "io/flesnet/shm/protocol.hpp"
#include "io/text/numbers.hpp"

namespace fles::io::flesnet {

class WorkerGroup::Worker {
 public:
  Worker(zmq::context_t& context, const std::string& endpoint, std::size_t number)
      : socket(context, zmq::socket_type::dealer), events(context, zmq::socket_type::pair) {
    // Ample for kMaxComponents.
    constexpr std::int64_t kMaxWorkItemBytes = std::int64_t{16} << 20;
    socket.set(zmq::sockopt::linger, 0);
    socket.set(zmq::sockopt::maxmsgsize, kMaxWorkItemBytes);
    events.set(zmq::sockopt::linger, 0);
    const std::string monitor = "inproc://worker-" + std::to_string(number);
    if (zmq_socket_monitor(socket.handle(), monitor.c_str(), ZMQ_EVENT_CONNECTED | ZMQ_EVENT_DISCONNECTED) != 0)
      throw zmq::error_t();
    events.connect(monitor);
    socket.connect(endpoint);
  }
  // ZeroMQ's thread would wait for ever to report an event to a closed socket.
  ~Worker() { zmq_socket_monitor(socket.handle(), nullptr, 0); }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  /// ZeroMQ connects anew by itself, but the next producer knows neither this worker nor its item.
  void send(const std::string& text) noexcept {
    read_events();
    if (!is_closed && (zmq_send(socket.handle(), "", 0, ZMQ_SNDMORE | ZMQ_DONTWAIT) < 0 ||
                       zmq_send(socket.handle(), text.data(), text.size(), ZMQ_DONTWAIT) < 0))
      is_closed = true;
  }

  void read_events() noexcept {
    for (std::uint16_t event = 0; zmq_recv(events.handle(), &event, sizeof event, ZMQ_DONTWAIT) >= 0;) {
      (event == ZMQ_EVENT_CONNECTED ? is_connected : is_closed) = true;
      // The second frame names the address.
      zmq_recv(events.handle(), &event, sizeof event, 0);
    }
  }

  zmq::socket_t socket;
  zmq::socket_t events;
  bool is_connected = false;
  bool is_closed = false;
  bool has_item = false;
};

WorkerGroup::WorkerGroup(std::string address, std::string registration, std::size_t workers)
    : address_(std::move(address)), registration_(std::move(registration)) {
  try {
    while (workers_.size() < workers)
      workers_.push_back(std::make_shared<Worker>(context_, protocol::socket_of(address_), workers_.size()));
  } catch (const zmq::error_t& error) {
    throw FileError(address_, std::string("cannot connect: ") + error.what());
  }
}

bool WorkerGroup::is_full() const { return arrived_.empty() && std::ranges::all_of(workers_, &Worker::has_item); }

bool WorkerGroup::is_closed() const { return std::ranges::any_of(workers_, &Worker::is_closed); }

bool WorkerGroup::closes_soon() {
  for (const Stopwatch watch; !is_closed() && watch.seconds() < 1; read_messages()) wait();
  return is_closed();
}

std::optional<WorkerGroup::Item> WorkerGroup::receive() {
  const Stopwatch watch;
  for (read_messages(); arrived_.empty(); read_messages()) {
    if (is_full() || is_closed() || watch.seconds() * 1000 >= kLiveWaitMs) return std::nullopt;
    wait();
  }
  const auto first = std::ranges::min_element(arrived_, {}, &Item::number);
  Item item = std::move(*first);
  arrived_.erase(first);
  return item;
}

void WorkerGroup::wait() {
  std::vector<zmq_pollitem_t> sockets;
  for (const std::shared_ptr<Worker>& worker : workers_) {
    for (zmq::socket_t* socket : {&worker->socket, &worker->events})
      sockets.push_back({socket->handle(), 0, ZMQ_POLLIN, 0});
  }
  if (zmq_poll(sockets.data(), static_cast<int>(sockets.size()), kLiveWaitMs / 4) < 0 && errno != EINTR)
    throw FileError::from_errno(address_, "wait for the producer");
}

void WorkerGroup::read_messages() {
  for (const std::shared_ptr<Worker>& worker : workers_) {
    worker->read_events();
    for (zmq::multipart_t frames; frames.recv(worker->socket, ZMQ_DONTWAIT);) {
      const std::string text = frames.size() >= 2 ? frames.peekstr(1) : "";
      if (text == protocol::kHeartbeat) continue;
      Item item;
      if (worker->has_item || !text.starts_with(protocol::kWorkItem) ||
          !parse_number(std::string_view(text).substr(protocol::kWorkItem.size()), item.number)) {
        if (worker->read_events(); is_closed()) continue;
        throw FileError(address_, text == protocol::kDisconnect ? "the producer has turned this consumer away"
                                                                : "the producer does not speak flesnet's protocol");
      }
      if (frames.size() > 2) item.bytes = frames.peekstr(2);
      worker->has_item = true;
      const auto complete = [weak = std::weak_ptr(worker),
                             message = std::string(protocol::kComplete) + std::to_string(item.number)](const void*) {
        if (const std::shared_ptr<Worker> own = weak.lock()) {
          own->has_item = false;
          own->send(message);
        }
      };
      item.lease = std::shared_ptr<const void>(nullptr, complete);
      arrived_.push_back(std::move(item));
    }
  }
  // A worker that joined later would get new items while older ones wait for the others.
  if (is_registered_ || !std::ranges::all_of(workers_, &Worker::is_connected)) return;
  for (const std::shared_ptr<Worker>& worker : workers_) worker->send(registration_);
  is_registered_ = true;
}

}  // namespace fles::io::flesnet
