#include "services/transport/member.hpp"

#include <condition_variable>
#include <mutex>
#include <stdexcept>
#include <thread>

#include "proto/time.hpp"
#include "services/transport/log.hpp"
#include "services/transport/roles.hpp"

namespace fles::farm {
namespace {

/// A failure that the scheduler need not be told of.
class RunFailed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace

Member::Member(const Config& config, proto::Role role, std::uint32_t id)
    : scheduler_(config.scheduler.endpoint()),
      timeout_s_(config.farm.timeout_s),
      control_(Socket::connect(scheduler_, Socket::Intake::kControl)) {
  log::open(name_of(role, id), config.farm.log_level);
  hello_.set_role(role);
  hello_.set_id(id);
}

void Member::take_part(const std::function<void()>& work) {
  join();
  const std::jthread heartbeats([this](const std::stop_token& stop) { send_heartbeats(stop); });
  proto::Message farewell = message();
  try {
    work();
  } catch (const RunFailed&) {
    throw;
  } catch (const std::exception& error) {
    farewell.mutable_stop()->set_failure(error.what());
    control_.send(farewell);
    control_.linger();
    throw;
  }
  farewell = report();
  farewell.mutable_report()->set_last(true);
  control_.send(farewell);
  control_.linger();
  log::info("Done: {} slices, {} hits, busy for {:.3f} s", figures_.slices.load(), figures_.hits.load(),
            figures_.busy_seconds.load());
}

WindowGrid Member::windows() const { return proto::decode(start().windows()); }

proto::Message Member::message() const {
  proto::Message message;
  message.set_run(started_.run());
  message.set_epoch(started_.epoch());
  return message;
}

std::optional<Received> Member::receive(std::span<Socket> sockets, Wait wait) {
  if (auto order = receive_order()) return order;
  for (std::size_t step = 0; step < sockets.size(); ++step) {
    if (auto received = receive_from(sockets[turn_++ % sockets.size()])) return received;
  }
  if (wait == Wait::kUpToATick && running()) {
    std::vector<Socket*> all{&control_};
    for (Socket& socket : sockets) all.push_back(&socket);
    Socket::wait(all, kTick);
  }
  return std::nullopt;
}

void Member::refuse(std::string_view cause) { log::refusal(++figures_.messages_refused, cause); }

void Member::join() {
  log::info("Waiting for the run to start, with the scheduler at {}", scheduler_);
  proto::Message hello;
  *hello.mutable_hello() = hello_;
  while (!started_.has_start()) {
    if (ticker_.due()) control_.send(hello);
    control_.wait(kTick);
    const std::optional<Received> answer = control_.receive();
    if (!answer) continue;
    if (!answer->fault.empty()) throw RunFailed("from the scheduler, " + answer->fault);
    if (answer->message.has_stop()) throw RunFailed(answer->message.stop().failure());
    if (answer->message.has_start()) started_ = answer->message;
  }
  log::info("Joined run {:016x}", started_.run());
}

void Member::send_heartbeats(const std::stop_token& stop) const {
  Socket socket = Socket::connect(scheduler_, Socket::Intake::kControl);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any alarm;
  while (!alarm.wait_for(lock, stop, kTick, [&] { return stop.stop_requested(); })) socket.send(report());
}

proto::Message Member::report() const {
  proto::Message result = message();
  proto::Report& report = *result.mutable_report();
  report.set_role(hello_.role());
  report.set_id(hello_.id());
  report.set_slices(figures_.slices);
  report.set_hits(figures_.hits);
  report.set_tracks(figures_.tracks);
  report.set_bytes_sent(figures_.bytes_sent);
  report.set_busy_seconds(figures_.busy_seconds);
  report.set_messages_refused(figures_.messages_refused);
  return result;
}

std::optional<Received> Member::receive_order() {
  while (auto received = receive_from(control_)) {
    silent_ticks_ = 0;
    const proto::Message& order = received->message;
    if (order.has_stop()) {
      if (!order.stop().has_closing()) throw RunFailed(order.stop().failure());
      closing_ = order.stop().closing();
    } else if (!order.has_alive()) {
      return received;
    }
  }
  if (ticker_.due() && ++silent_ticks_ > timeout_s_ * kTicksPerSecond) {
    throw RunFailed(fmt::format("the scheduler at {} has been silent for {} s", scheduler_, timeout_s_));
  }
  return std::nullopt;
}

std::optional<Received> Member::receive_from(Socket& socket) {
  while (auto received = socket.receive()) {
    if (received->message.run() != started_.run() || received->message.epoch() != started_.epoch()) {
      refuse(received->fault.empty() ? "it is of another run or epoch" : received->fault);
    } else if (received->fault.empty()) {
      return received;
    } else {
      // Nothing is sent twice, so the run would wait for this message for ever.
      throw proto::FormatError(fmt::format("at {}, {}", name_of(hello_.role(), id()), received->fault));
    }
  }
  return std::nullopt;
}

}  // namespace fles::farm
