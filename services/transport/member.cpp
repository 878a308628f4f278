#include "services/transport/member.hpp"

#include <malloc.h>

#include <algorithm>
#include <condition_variable>
#include <limits>
#include <random>
#include <stdexcept>
#include <thread>
#include <utility>

#include "proto/time.hpp"
#include "services/runtime/conditions.hpp"
#include "services/runtime/log.hpp"
#include "services/runtime/run_failed.hpp"
#include "services/runtime/signals.hpp"
#include "services/transport/roles.hpp"

namespace fles::farm {
namespace {

/// So many messages of one socket are handled before the others, and the daemon's own work, have their turn.
constexpr int kBatch = 64;
/// After so many ticks without the scheduler's heartbeat, the daemon asks for it.
constexpr int kTicksBeforeAsking = 2;

bool is_order(const proto::Message& message) {
  return message.has_read() || message.has_build() || message.has_process() || message.has_abandon() ||
         message.has_release() || message.has_handover();
}

/// Of a message whose slice is to be unpacked or stored. Otherwise zero.
std::uint64_t conditions_needed_for(const proto::Message& message) {
  if (message.has_process()) return message.process().slice().conditions();
  if (message.has_abandon()) return message.abandon().lost().slice().conditions();
  return (message.has_lost() ? message.lost().slice() : message.result().slice()).conditions();
}

/// ZeroMQ allocates each frame that it receives. By default glibc hands large blocks back to the system, and fresh
/// pages cost as much as filling them.
void keep_freed_memory() {
  constexpr int kLargestThreshold = 32 << 20;
  constexpr int kHeapOfAThread = 64 << 20;  // With less to spare, such a heap is unmapped as soon as it is empty.
  ::mallopt(M_MMAP_THRESHOLD, kLargestThreshold);
  ::mallopt(M_TRIM_THRESHOLD, std::numeric_limits<int>::max());
  ::mallopt(M_TOP_PAD, kHeapOfAThread);
}

}  // namespace

std::uint64_t draw_name() {
  std::random_device entropy;
  return std::uniform_int_distribution<std::uint64_t>(1)(entropy);
}

Member::Member(const Config& config, proto::Role role, std::optional<std::uint32_t> id)
    : scheduler_(config.scheduler.endpoint()),
      link_(config.access.control),
      farm_(config.farm),
      control_(Socket::connect(scheduler_, Socket::Intake::kControl, link_)) {
  keep_freed_memory();
  log::open(id ? name_of(role, *id) : name_of(role), farm_.log_level, farm_.log_format);
  hello_.set_role(role);
  hello_.set_id(id.value_or(0));
  hello_.set_any_id(!id);
  hello_.set_process(draw_name());
  hello_.set_program_version(FLES_VERSION);
  if (farm_.run_number) hello_.set_run_number(*farm_.run_number);
}

void Member::take_part(RoleHandler& handler) {
  if (!hello_.endpoint().empty()) log::info("Listening on {}", hello_.endpoint());
  log::info("Waiting for the run to start, with the scheduler at {}", scheduler_);
  greet(handler, {});
  const std::jthread heartbeats([this](const std::stop_token& stop) { send_heartbeats(stop); });
  try {
    serve(handler);
  } catch (const RunFailed&) {
    throw;
  } catch (const std::exception& error) {
    if (!joined_ || silent_ticks_ > farm_.timeout_s * kTicksPerSecond) throw;
    proto::Message farewell = message();
    farewell.mutable_stop()->set_failure(error.what());
    control_.send(farewell);
    control_.linger();
    if (is_replaceable(hello_.role())) throw;
    throw RunFailed(error.what());
  }
  if (ended_) {
    proto::Message farewell = report();
    farewell.mutable_report()->set_last(true);
    control_.send(farewell);
    control_.linger();
  }
  log::info("Done: {} slices, {} hits, busy for {:.3f} s", figures_.slices.load(), figures_.hits.load(),
            figures_.busy_seconds.load());
}

TimeRange Member::with_halo(const proto::Range& core) const {
  const WindowGrid windows{opening().windows().length_ns(), opening().windows().halo_ns() + opening().digi_halo_ns()};
  return windows.with_halo(proto::decode(core));
}

proto::Message Member::message() const {
  proto::Message message;
  message.set_run(run_);
  message.set_epoch(epoch_);
  message.set_session(session_);
  message.set_ticket(ticket_);
  return message;
}

void Member::serve(RoleHandler& handler) {
  while (!wants_to_leave()) {
    for (int count = 0; count < kBatch; ++count) {
      const std::optional<Received> received = control_.receive();
      if (!received) break;
      obey(handler, *received);
      if (ended_) return;
    }
    // A peer may have its orders before this daemon has its Start, so its messages wait.
    if (joined_) hear_peers(handler);
    const std::chrono::milliseconds rest = handler.work();
    sockets_ = {&control_};
    if (joined_) handler.list(sockets_);
    if (ticker_.due()) tick();
    if (rest.count() > 0) Socket::wait(sockets_, rest);
  }
}

bool Member::wants_to_leave() const {
  // Without a scheduler there is nobody to hand the slices back to.
  return drain_requests() > 0 && (!joined_ || silent_ticks_ > farm_.timeout_s * kTicksPerSecond);
}

void Member::tick() {
  if (const std::string refusal = control_.refusal(); !refusal.empty() && hello_.run() == 0) {
    throw RunFailed("the scheduler at " + refusal);
  }
  std::uint64_t refusals = 0;
  for (Socket* socket : sockets_) refusals += socket->refusals();
  handshakes_refused_ = std::max(handshakes_refused_.load(), refusals);

  ++silent_ticks_;
  if (hello_.run() != 0 && silent_ticks_ > farm_.give_up_s * kTicksPerSecond) {
    throw std::runtime_error(fmt::format("the scheduler at {} has been silent for {} s", scheduler_, farm_.give_up_s));
  }
  if (!joined_) {
    // They queue up while no scheduler is there.
    if (silent_ticks_ <= farm_.timeout_s * kTicksPerSecond || silent_ticks_ % (farm_.timeout_s * kTicksPerSecond) == 0)
      send_hello();
  } else if (silent_ticks_ > kTicksBeforeAsking) {
    proto::Message alive = message();
    alive.mutable_alive();
    control_.send(alive);
  }
}

void Member::greet(RoleHandler& handler, const proto::Message& rejoin) {
  if (joined_) log::info("The scheduler does not know this daemon; joining again");
  joined_ = false;
  waiting_for_conditions_.clear();
  {
    const std::scoped_lock lock(identity_);
    epoch_ = rejoin.epoch();
    if (rejoin.ticket() != 0) ticket_ = rejoin.ticket();
    session_ = draw_name();
    handler.prepare(hello_);
  }
  send_hello();
}

void Member::send_hello() {
  proto::Message greeting = message();
  *greeting.mutable_hello() = hello_;
  control_.send(greeting);
}

void Member::obey(RoleHandler& handler, const Received& received) {
  const proto::Message& order = received.message;
  if (!received.fault.empty()) {
    // A scheduler of another version can say no more than this.
    if (epoch_ == 0) throw RunFailed("from the scheduler, " + received.fault);
    return refuse(received.fault);
  }
  if (order.session() != session_) return;
  silent_ticks_ = 0;
  if (order.has_rejoin()) {
    if (joined_ || order.epoch() != epoch_ || (order.ticket() != 0 && order.ticket() != ticket_)) greet(handler, order);
  } else if (order.has_stop()) {
    if (!order.stop().has_closing()) throw RunFailed(order.stop().failure());
    if (order.stop().dismissed()) request_drain();
    if (joined_) handler.close(order.stop().closing());
    ended_ = joined_ || hello_.role() != proto::ROLE_STORE;
  } else if (order.has_start()) {
    if (std::exchange(joined_, true)) return;
    start_ = order.start();
    {
      const std::scoped_lock lock(identity_);
      run_ = order.run();
      hello_.set_run(run_);
      hello_.set_id(start_.id());
    }
    if (hello_.any_id()) log::open(name_of(hello_.role(), id()), farm_.log_level, farm_.log_format);
    log::set_run(run_, opening().has_number());
    handler.begin();
    log::info("Joined run {} as {}", name_of_run(opening()), name_of(hello_.role(), id()));
  } else if (joined_ && order.has_alive()) {
    handler.forget_below(order.alive().settled_slices());
  } else if (joined_ && order.has_conditions()) {
    take(handler, order.conditions());
  } else if (joined_) {
    pass_on(handler, received);
  }
}

void Member::hear_peers(RoleHandler& handler) {
  sockets_.clear();
  handler.list(sockets_);
  for (Socket* socket : sockets_) {
    for (int count = 0; count < kBatch; ++count) {
      const std::optional<Received> received = socket->receive();
      if (!received) break;
      if (!received->fault.empty()) {
        refuse(received->fault);
      } else if (received->message.run() != run_ || received->message.epoch() != epoch_ ||
                 received->message.ticket() != ticket_) {
        refuse("it is of another run or epoch");
      } else if (is_order(received->message)) {
        refuse("only the scheduler gives orders");
      } else {
        pass_on(handler, *received);
      }
    }
  }
}

std::shared_ptr<const io::Conditions> Member::conditions_of(const proto::Slice& slice) const {
  const auto known = std::ranges::find(conditions_, slice.conditions(), [](const auto& each) { return each.first; });
  return known == conditions_.end() ? nullptr : known->second;
}

bool Member::has_conditions_for(const Received& received) {
  // Any more are like messages that are lost.
  constexpr std::size_t kMostWaiting = 256;
  proto::Slice slice;
  slice.set_conditions(conditions_needed_for(received.message));
  if (slice.conditions() == 0 || conditions_of(slice)) return true;
  // One question serves a burst of messages, and is put again when their orders are repeated.
  if (waiting_for_conditions_.empty() ||
      conditions_needed_for(waiting_for_conditions_.back().message) != slice.conditions() || asked_.seconds() > 1) {
    proto::Message query = message();
    query.set_conditions_query(slice.conditions());
    control_.send(query);
    asked_ = {};
  }
  if (waiting_for_conditions_.size() < kMostWaiting) waiting_for_conditions_.push_back(received);
  return false;
}

void Member::take(RoleHandler& handler, const proto::Conditions& conditions) {
  constexpr std::size_t kMostKept = 4;
  conditions_.emplace_front(conditions.checksum(), std::make_shared<const io::Conditions>(decode(conditions)));
  if (conditions_.size() > kMostKept) conditions_.pop_back();
  for (const Received& received : std::exchange(waiting_for_conditions_, {})) pass_on(handler, received);
}

void Member::pass_on(RoleHandler& handler, const Received& received) {
  if (!has_conditions_for(received)) return;
  try {
    if (!handler.handle(received)) refuse("it is not meant for this " + name_of(hello_.role()));
  } catch (const proto::FormatError& error) {
    refuse(error.what());
  }
}

void Member::refuse(std::string_view cause) { log::refusal(++figures_.messages_refused, cause); }

void Member::send_heartbeats(const std::stop_token& stop) const {
  Socket socket = Socket::connect(scheduler_, Socket::Intake::kControl, link_);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any alarm;
  while (!alarm.wait_for(lock, stop, kTick, [&] { return stop.stop_requested(); })) {
    if (const proto::Message heartbeat = report(); heartbeat.epoch() != 0) socket.send(heartbeat);
  }
}

proto::Message Member::report() const {
  const std::scoped_lock lock(identity_);
  proto::Message result = message();
  proto::Report& report = *result.mutable_report();
  if (const auto own = figures_.of_role.load()) report = *own;
  report.set_role(hello_.role());
  report.set_id(hello_.id());
  report.set_draining(drain_requests() > 0);
  report.set_slices(figures_.slices);
  report.set_hits(figures_.hits);
  report.set_tracks(figures_.tracks);
  report.set_bytes_sent(figures_.bytes_sent);
  report.set_busy_seconds(figures_.busy_seconds);
  report.set_input_silent_seconds(figures_.input_silent_seconds);
  if (const auto verdict = figures_.alignment.load()) *report.mutable_alignment() = *verdict;
  report.set_messages_refused(figures_.messages_refused + handshakes_refused_);
  return result;
}

}  // namespace fles::farm
