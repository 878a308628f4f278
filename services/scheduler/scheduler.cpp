#include "services/scheduler/scheduler.hpp"

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

#include "proto/bytes.hpp"
#include "services/scheduler/dispatcher.hpp"
#include "services/transport/log.hpp"
#include "services/transport/roles.hpp"
#include "services/transport/signals.hpp"
#include "services/transport/ticker.hpp"

namespace fles::farm {
namespace {

using Entry = Roster::Entry;

/// Takes a run from the first greeting to the last report, and keeps its observers informed.
class Scheduler {
 public:
  Scheduler(const Config& config, const Setup& setup, const io::MenuFile& menu, Socket socket)
      : farm_(config.farm),
        socket_(std::move(socket)),
        outbox_(socket_),
        roster_(config, setup, menu),
        dispatcher_(config, window_grid(setup), roster_, outbox_) {
    socket_.linger();
  }

  void serve() {
    log::info("Listening on {} for {}", socket_.endpoint(), roster_.missing());
    try {
      run_until([this] { return roster_.missing().empty(); });
      start();
      run_until([this] { return dispatcher_.finished(); });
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
    log::info("Done: {} slices, {} tracks, {} events, {} selected, {:.3f} s", status_.slices_done(),
              status_.tracks_done(), status_.events_done(), status_.events_selected(), status_.run_seconds());
  }

 private:
  [[nodiscard]] bool started() const { return status_.state() != proto::Status::STATE_WAITING; }

  void run_until(const std::function<bool()>& condition) {
    while (!condition()) {
      socket_.wait(kTick);
      check_stop_signals();
      while (const auto received = socket_.receive()) handle(*received);
      dispatcher_.give_orders();
      if (ticker_.due()) tick();
    }
  }

  // The stages of a run.

  void start() {
    log::info("Starting run {:016x}", outbox_.run());
    watch_ = {};
    dispatcher_.begin_run();
    for (auto& [key, entry] : roster_.entries()) dispatcher_.enlist(entry);
    publish(proto::Status::STATE_RUNNING);
    dispatcher_.give_orders();
  }

  void close() {
    closing_ = true;
    status_.set_run_seconds(watch_.seconds());
    proto::Message stop = outbox_.message();
    proto::Closing& closing = *stop.mutable_stop()->mutable_closing();
    dispatcher_.report(closing);
    closing.set_run_seconds(status_.run_seconds());
    closing.set_sources(farm_.sources);
    closing.set_builders(farm_.builders);
    for (auto& [key, entry] : roster_.entries()) outbox_.send(entry, stop);
  }

  void fail(const std::string& cause) {
    for (auto& [key, entry] : roster_.entries()) outbox_.send(entry, outbox_.failure(cause));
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
      outbox_.send(received.peer, outbox_.failure(received.fault));
    } else if (message.has_hello()) {
      if (sender == nullptr) greet(received.peer, message.hello());
    } else if (!started() || !outbox_.is_of_this_run(message)) {
      refuse("it is of another run or epoch");
    } else if (message.has_report()) {
      note(message.report());
    } else if (sender != nullptr && message.has_stop()) {
      throw std::runtime_error(message.stop().failure());
    } else if (sender == nullptr || !dispatcher_.follow(message, sender->hello)) {
      refuse("the scheduler did not expect it");
    }
  }

  void greet(const Peer& peer, const proto::Hello& hello) {
    if (hello.role() == proto::ROLE_OBSERVER) {
      if (!hello.endpoint().empty()) status_.set_metrics_url(hello.endpoint());
      if (observers_.insert(peer).second) publish(status_.state());
    } else if (const auto objection = closing_ ? "the run has ended" : roster_.objection_to(hello)) {
      refuse(*objection);
      outbox_.send(peer, outbox_.failure(*objection));
    } else {
      Entry& entry = roster_.add(peer, hello);
      if (started()) dispatcher_.enlist(entry);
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

  void refuse(std::string_view cause) {
    status_.set_messages_refused(status_.messages_refused() + 1);
    log::refusal(status_.messages_refused(), cause);
  }

  // What goes out.

  void tick() {
    proto::Message alive = outbox_.message();
    alive.mutable_alive();
    for (auto& [key, entry] : roster_.entries()) {
      if (entry.report.last()) continue;
      if (started()) roster_.count_silence(entry);
      outbox_.send(entry, alive);
    }
    if (!started()) roster_.forget_disconnected();
    publish(status_.state());
  }

  void publish(proto::Status::State state) {
    if (status_.state() == proto::Status::STATE_RUNNING && !closing_) status_.set_run_seconds(watch_.seconds());
    status_.set_state(state);
    dispatcher_.report(status_);
    proto::Message update = outbox_.message();
    *update.mutable_status() = status_;
    for (const auto& [key, entry] : roster_.entries()) {
      proto::Status::Daemon& daemon = *update.mutable_status()->add_daemons();
      *daemon.mutable_report() = entry.report;
      *daemon.mutable_engine() = entry.hello.engine();
    }
    std::erase_if(observers_, [&](const Peer& observer) { return !outbox_.send(observer, update); });
  }

  Config::Farm farm_;
  Socket socket_;
  Outbox outbox_;
  Roster roster_;
  Dispatcher dispatcher_;
  std::set<Peer> observers_;
  proto::Status status_;
  bool closing_ = false;
  Stopwatch watch_;
  Ticker ticker_;
};

}  // namespace

void run_scheduler(const Config& config, std::optional<int> listening_descriptor) {
  log::open("scheduler", config.farm.log_level);
  const Setup setup = setup_of(config.input);
  check_source_count(config, setup);
  const io::MenuFile menu = io::read_menu(config.selection);
  defer_stop_signals();
  Socket socket =
      Socket::listen(config.farm.interface, config.scheduler.port, Socket::Intake::kControl, listening_descriptor);
  Scheduler(config, setup, menu, std::move(socket)).serve();
}

}  // namespace fles::farm
