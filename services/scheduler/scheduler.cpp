#include "services/scheduler/scheduler.hpp"

#include <algorithm>
#include <functional>
#include <random>
#include <set>
#include <utility>
#include <vector>

#include "io/setup_file.hpp"
#include "proto/frames.hpp"
#include "proto/time.hpp"
#include "scheduler/policy.hpp"
#include "services/scheduler/roster.hpp"
#include "services/transport/log.hpp"
#include "services/transport/roles.hpp"
#include "services/transport/signals.hpp"
#include "services/transport/ticker.hpp"

namespace fles::farm {
namespace {

using Entry = Roster::Entry;

proto::Slice encode(const scheduler::Slice& slice) {
  proto::Slice message;
  message.set_number(slice.number);
  message.set_since_ns(slice.since_ns);
  *message.mutable_core() = proto::encode(slice.core);
  message.set_hits(slice.hits);
  return message;
}

scheduler::Announcement decode(const proto::Announcement& message) {
  if (message.windows_size() != message.hits_size())
    throw proto::FormatError("an announcement's lists differ in length");
  scheduler::Announcement announcement{{}, message.complete_until_ns()};
  for (int i = 0; i < message.windows_size(); ++i) announcement.counts.push_back({message.windows(i), message.hits(i)});
  return announcement;
}

std::uint64_t draw_run_id() {
  std::random_device entropy;
  return std::uniform_int_distribution<std::uint64_t>(1)(entropy);
}

class Scheduler {
 public:
  Scheduler(const Config& config, WindowGrid windows, Socket socket)
      : farm_(config.farm),
        socket_(std::move(socket)),
        roster_(config.farm, windows),
        policy_({.grid = windows,
                 .sources = config.farm.sources,
                 .slice_ns = config.farm.slice_ns,
                 .read_ahead_hits = config.source.read_ahead_hits,
                 .bytes_per_hit = proto::bytes_per_hit()}) {
    socket_.linger();
  }

  void serve() {
    log::info("Listening on {} for {}", socket_.endpoint(), roster_.missing());
    try {
      run_until([this] { return roster_.missing().empty(); });
      start();
      run_until([this] { return policy_.finished(); });
      close();
      run_until([this] {
        return std::ranges::all_of(roster_.entries(), [](const auto& item) { return item.second.report.last(); });
      });
    } catch (const Interrupted& interruption) {
      fail(std::string("the scheduler was ") + interruption.what());
      throw;
    } catch (const std::exception& error) {
      fail(error.what());
      throw;
    }
    publish(proto::Status::STATE_DONE);
    log::info("Done: {} slices, {} tracks, {:.3f} s", status_.slices_done(), status_.tracks_done(),
              status_.run_seconds());
  }

 private:
  [[nodiscard]] bool started() const { return status_.state() != proto::Status::STATE_WAITING; }

  void run_until(const std::function<bool()>& condition) {
    while (!condition()) {
      socket_.wait(kTick);
      check_stop_signals();
      while (const auto received = socket_.receive()) handle(*received);
      give_orders();
      if (ticker_.due()) tick();
    }
  }

  // The stages of a run.

  void start() {
    log::info("Starting run {:016x}", run_);
    watch_ = {};
    for (auto& [key, entry] : roster_.entries()) enlist(entry);
    publish(proto::Status::STATE_RUNNING);
    give_orders();
  }

  void enlist(Entry& entry) {
    proto::Message start = message();
    *start.mutable_start() = roster_.start();
    send(entry, start);
    const scheduler::Credit credit{entry.hello.slots(), entry.hello.bytes()};
    if (entry.hello.role() == proto::ROLE_BUILDER) policy_.add_builder(credit);
    if (entry.hello.role() == proto::ROLE_WORKER) {
      policy_.add_worker(credit, entry.hello.preferred_hits());
      workers_.push_back(&entry);
    }
  }

  void close() {
    closing_ = true;
    status_.set_run_seconds(watch_.seconds());
    proto::Message stop = message();
    proto::Closing& closing = *stop.mutable_stop()->mutable_closing();
    closing.set_slices(policy_.ledger().slices_done());
    closing.set_run_seconds(status_.run_seconds());
    closing.set_sources(farm_.sources);
    closing.set_builders(farm_.builders);
    for (const Entry* worker : workers_) *closing.add_workers() = worker->hello.engine();
    for (auto& [key, entry] : roster_.entries()) send(entry, stop);
  }

  void fail(const std::string& cause) {
    for (auto& [key, entry] : roster_.entries()) send(entry, failure(cause));
    publish(proto::Status::STATE_FAILED);
  }

  // What comes in.

  void handle(const Received& received) {
    const proto::Message& message = received.message;
    Entry* const sender = roster_.find(received.peer);
    if (!received.fault.empty()) {
      if (sender != nullptr) throw proto::FormatError("at the scheduler, " + received.fault);
      refuse(received.fault);
      // Our answer tells a peer of another version what is wrong.
      socket_.send_to(received.peer, failure(received.fault));
    } else if (message.has_hello()) {
      if (sender == nullptr) greet(received.peer, message.hello());
    } else if (!started() || message.run() != run_ || message.epoch() != kEpoch) {
      refuse("it is of another run or epoch");
    } else if (message.has_report()) {
      note(message.report());
    } else if (sender == nullptr || !follow(message, sender->hello)) {
      refuse("the scheduler did not expect it");
    }
  }

  void greet(const Peer& peer, const proto::Hello& hello) {
    if (hello.role() == proto::ROLE_OBSERVER) {
      if (!hello.endpoint().empty()) status_.set_metrics_url(hello.endpoint());
      if (observers_.insert(peer).second) publish(status_.state());
    } else if (const auto objection = closing_ ? "the run has ended" : roster_.objection_to(hello)) {
      refuse(*objection);
      socket_.send_to(peer, failure(*objection));
    } else {
      Entry& entry = roster_.add(peer, hello);
      if (started()) enlist(entry);
      const std::string missing = roster_.missing();
      log::info("{} has joined{}{}", name_of(hello.role(), hello.id()), missing.empty() ? "" : "; waiting for ",
                missing);
    }
  }

  void note(const proto::Report& report) {
    Entry* const entry = roster_.find(report.role(), report.id());
    if (entry == nullptr) return refuse("it reports on a daemon that has not joined");
    // A heartbeat may be overtaken by the last report, which takes the other socket.
    if (!entry->report.last()) entry->report = report;
    entry->silent_ticks = 0;
  }

  /// Tells the policy what a daemon has done. False if that makes no sense.
  bool follow(const proto::Message& message, const proto::Hello& sender) {
    if (message.has_stop()) throw std::runtime_error(message.stop().failure());
    if (message.has_announcement() && sender.role() == proto::ROLE_SOURCE) {
      policy_.announced(sender.id(), decode(message.announcement()));
      return true;
    }
    if (message.has_built() && sender.role() == proto::ROLE_BUILDER) {
      return policy_.built(message.built().slice(), message.built().bytes());
    }
    if (message.has_committed() && sender.role() == proto::ROLE_STORE) {
      const proto::Committed& commit = message.committed();
      if (!policy_.committed(commit.slice(), commit.attempt())) return false;
      status_.set_tracks_done(status_.tracks_done() + commit.tracks());
      status_.set_windows_flagged(status_.windows_flagged() + commit.windows_flagged());
      return true;
    }
    return false;
  }

  void refuse(std::string_view cause) {
    status_.set_messages_refused(status_.messages_refused() + 1);
    log::refusal(status_.messages_refused(), cause);
  }

  // What goes out.

  void give_orders() {
    for (const scheduler::Order& order : policy_.take_orders()) {
      std::visit([this](const auto& each) { carry_out(each); }, order);
    }
  }

  void carry_out(const scheduler::ReadOrder& order) {
    proto::Message read = message();
    read.mutable_read()->set_hits(order.hits);
    send(proto::ROLE_SOURCE, order.source, read);
  }

  void carry_out(const scheduler::BuildOrder& order) {
    proto::Message build = message();
    *build.mutable_build()->mutable_slice() = encode(order.slice);
    send(proto::ROLE_BUILDER, order.builder, build);
  }

  void carry_out(const scheduler::ProcessOrder& order) {
    proto::Message process = message();
    *process.mutable_process()->mutable_slice() = encode(order.slice);
    process.mutable_process()->set_attempt(order.attempt);
    process.mutable_process()->set_builder(static_cast<std::uint32_t>(order.builder));
    send(*workers_[order.worker], process);
  }

  void carry_out(const scheduler::ReleaseOrder& order) {
    proto::Message release = message();
    release.mutable_release()->set_slice(order.slice.number);
    *release.mutable_release()->mutable_unneeded() = proto::encode(order.unneeded);
    send(proto::ROLE_BUILDER, order.builder, release);
    for (std::size_t source = 0; source < farm_.sources; ++source) send(proto::ROLE_SOURCE, source, release);
  }

  void tick() {
    proto::Message alive = message();
    alive.mutable_alive();
    for (auto& [key, entry] : roster_.entries()) {
      if (entry.report.last()) continue;
      if (started()) check_alive(entry);
      send(entry, alive);
    }
    if (!started()) roster_.forget_disconnected();
    publish(status_.state());
  }

  void check_alive(Entry& entry) const {
    // A broken link counts only a tick later, when the daemon's last words have been read.
    const bool gone = !entry.connected && entry.silent_ticks > 0;
    if (!gone && ++entry.silent_ticks <= farm_.timeout_s * kTicksPerSecond) return;
    const std::string name = name_of(entry.hello.role(), entry.hello.id());
    throw std::runtime_error(gone ? name + " has gone in mid-run"
                                  : fmt::format("{} has been silent for {} s", name, farm_.timeout_s));
  }

  void publish(proto::Status::State state) {
    if (status_.state() == proto::Status::STATE_RUNNING && !closing_) status_.set_run_seconds(watch_.seconds());
    status_.set_state(state);
    status_.set_slices_open(policy_.open_slices());
    status_.set_slices_done(policy_.ledger().slices_done());
    status_.set_hits_done(policy_.ledger().hits_done());
    proto::Message update = message();
    *update.mutable_status() = status_;
    for (const auto& [key, entry] : roster_.entries()) {
      proto::Status::Daemon& daemon = *update.mutable_status()->add_daemons();
      *daemon.mutable_report() = entry.report;
      *daemon.mutable_engine() = entry.hello.engine();
    }
    std::erase_if(observers_, [&](const Peer& observer) { return !socket_.send_to(observer, update); });
  }

  [[nodiscard]] proto::Message message() const {
    proto::Message message;
    message.set_run(run_);
    message.set_epoch(kEpoch);
    return message;
  }

  [[nodiscard]] proto::Message failure(const std::string& cause) const {
    proto::Message stop = message();
    stop.mutable_stop()->set_failure(cause);
    return stop;
  }

  void send(Entry& entry, const proto::Message& message) {
    if (!socket_.send_to(entry.peer, message) && std::exchange(entry.connected, false)) entry.silent_ticks = 0;
  }

  void send(proto::Role role, std::size_t id, const proto::Message& message) {
    send(*roster_.find(role, static_cast<std::uint32_t>(id)), message);
  }

  /// No scheduler takes over another's run.
  static constexpr std::uint32_t kEpoch = 1;

  Config::Farm farm_;
  Socket socket_;
  Roster roster_;
  scheduler::Policy policy_;
  std::uint64_t run_ = draw_run_id();
  std::vector<Entry*> workers_;  ///< By the policy's numbers. Its numbers for builders are their ids.
  std::set<Peer> observers_;
  proto::Status status_;
  bool closing_ = false;
  Stopwatch watch_;
  Ticker ticker_;
};

}  // namespace

void run_scheduler(const Config& config, std::optional<int> listening_descriptor) {
  log::open("scheduler", config.farm.log_level);
  const Setup setup = io::read_setup(config.input.setup);
  check_source_count(config, setup);
  defer_stop_signals();
  Socket socket =
      Socket::listen(config.farm.interface, config.scheduler.port, Socket::Intake::kControl, listening_descriptor);
  Scheduler(config, window_grid(setup), std::move(socket)).serve();
}

}  // namespace fles::farm
