#include "services/scheduler/scheduler.hpp"

#include <algorithm>
#include <csignal>
#include <functional>
#include <set>
#include <utility>

#include "proto/bytes.hpp"
#include "services/runtime/log.hpp"
#include "services/runtime/run_failed.hpp"
#include "services/runtime/signals.hpp"
#include "services/runtime/ticker.hpp"
#include "services/scheduler/control.hpp"
#include "services/scheduler/dispatcher.hpp"
#include "services/transport/roles.hpp"

namespace fles::farm {
namespace {

using Entry = Roster::Entry;
using State = Roster::State;

/// So many messages are taken in before orders go out.
constexpr int kBatch = 256;
/// A daemon that sends so many heartbeats after another has asked for its id is not the other's dead predecessor.
constexpr std::uint64_t kProofOfLife = 3;
/// The end of a run waits for the stores, and for the others' last reports no longer than this.
constexpr int kTicksForFarewells = 2 * kTicksPerSecond;

/// Takes a run from the first greeting to the last report, and keeps its observers informed.
class Scheduler {
 public:
  Scheduler(const Config& config, RunConfiguration& configuration, StatusBoard board, Socket socket)
      : config_(config),
        configuration_(configuration),
        socket_(std::move(socket)),
        outbox_(socket_),
        roster_(config.farm),
        board_(std::move(board)) {
    socket_.linger();
  }

  void serve() {
    log::info("Listening on {} for {}", socket_.endpoint(), roster_.missing());
    try {
      run_until([this] { return dispatcher_ || try_to_start(); });
      run_until([this] { return dispatcher_->policy().finished(); });
      closing_ = dispatcher_->closing();
      tick();
      run_until([this] { return all_have_left(); });
    } catch (const Interrupted& interruption) {
      fail(std::string("the scheduler was ") + interruption.what());
      throw;
    } catch (const std::exception& error) {
      fail(error.what());
      throw RunFailed(error.what());
    }
    publish(proto::Status::STATE_DONE);
    using scheduler::Outcome;
    const scheduler::Tally& tally = dispatcher_->policy().ledger().tally();
    log::info("Done: {} slices done, {} dropped, {} failed, {} retried, {:.3f} s", tally.of(Outcome::kDone),
              tally.of(Outcome::kDropped), tally.of(Outcome::kFailed), tally.retried, closing_.value().run_seconds());
    if (const std::string& fault = closing_.value().input().fault(); !fault.empty())
      throw RunFailed(fault + RunFailed::kAfterCutInput);
  }

 private:
  void run_until(const std::function<bool()>& condition) {
    while (!condition()) {
      socket_.wait(kTick / 2);
      check_stop_signals();
      if (dispatcher_) dispatcher_->advance();
      follow_signals();
      for (int count = 0; count < kBatch; ++count) {
        const std::optional<Received> received = socket_.receive();
        if (!received) break;
        handle(*received);
      }
      if (dispatcher_ && !closing_) dispatcher_->give_orders();
      if (ticker_.due()) tick();
    }
  }

  // The stages of a run.

  bool try_to_start() {
    if (!std::exchange(has_newcomers_, false)) return false;
    const std::optional<std::uint64_t> run = configuration_.choose_run(roster_);
    if (!run) return false;
    for (auto& [key, entry] : roster_.entries()) {
      if (entry.state == State::kLost || entry.hello.run() == 0 || entry.hello.run() == *run) continue;
      proto::Message stop = outbox_.failure(entry.name() + " is of another run");
      refuse(stop.stop().failure());
      outbox_.send(entry, stop);
      roster_.remove(entry);
      has_newcomers_ = true;
      return try_to_start();
    }
    scheduler::Ledger ledger = configuration_.open(*run, roster_);
    outbox_.set_run(*run);
    log::set_run(*run);
    const std::uint64_t settled = ledger.tally().slices();
    log::info("Starting run {:016x}{}", *run, settled == 0 ? "" : fmt::format(" again, after {} slices", settled));
    dispatcher_.emplace(config_, configuration_, std::move(ledger), roster_, outbox_, board_);
    publish(proto::Status::STATE_RUNNING);
    for (auto& [key, entry] : roster_.entries()) {
      if (entry.state == State::kWaiting) dispatcher_->enlist(entry);
    }
    dispatcher_->give_orders();
    return true;
  }

  [[nodiscard]] bool all_have_left() const {
    return std::ranges::all_of(roster_.entries(), [this](const auto& item) {
      const Entry& entry = item.second;
      if (entry.report.last()) return true;
      return entry.hello.role() != proto::ROLE_STORE &&
             (entry.state == State::kLost || closing_ticks_ > kTicksForFarewells);
    });
  }

  void fail(const std::string& cause) {
    failure_ = cause;
    proto::Message stop = outbox_.failure(cause);
    for (auto& [key, entry] : roster_.entries()) outbox_.send(entry, stop);
    publish(proto::Status::STATE_FAILED);
  }

  void follow_signals() {
    if (signals_followed_ == drain_requests()) return;
    signals_followed_ = drain_requests();
    proto::Control control;
    control.set_command(signals_followed_ == 1 ? proto::Control::COMMAND_DRAIN : proto::Control::COMMAND_STOP);
    if (!dispatcher_) throw Interrupted(SIGTERM);
    static_cast<void>(command(control));
  }

  [[nodiscard]] proto::Answer command(const proto::Control& control) {
    proto::Answer answer;
    if (dispatcher_ && !closing_) {
      answer = obey(control, dispatcher_->policy());
      dispatcher_->hand_over();
      if (answer.obeyed()) log::info("By command, {}", answer.text());
    } else if (closing_) {
      answer.set_obeyed(control.command() == proto::Control::COMMAND_DRAIN ||
                        control.command() == proto::Control::COMMAND_STOP);
      answer.set_text("the run has ended");
    } else {
      answer.set_obeyed(control.command() == proto::Control::COMMAND_STOP && !control.has_worker());
      answer.set_text(answer.obeyed() ? "the run will not start"
                                      : "the run has not started; it waits for " + roster_.missing());
      called_off_ |= answer.obeyed();
    }
    return answer;
  }

  // What comes in.

  void handle(const Received& received) {
    const proto::Message& message = received.message;
    if (!received.fault.empty()) {
      refuse(received.fault);
      // Any answer tells a peer of another version what is wrong. This one harms no other.
      outbox_.send(received.peer, outbox_.alive());
    } else if (message.has_control()) {
      proto::Message answer = outbox_.message();
      *answer.mutable_answer() = command(message.control());
      outbox_.reply(received, answer);
    } else if (message.has_hello() && message.hello().role() == proto::ROLE_OBSERVER) {
      if (!message.hello().endpoint().empty()) metrics_url_ = message.hello().endpoint();
      if (observers_.insert(received.peer).second) publish(state_);
    } else {
      try {
        hear_member(received);
      } catch (const proto::FormatError& error) {
        refuse(error.what());
      } catch (const std::invalid_argument& error) {
        refuse(error.what());
      }
    }
  }

  void hear_member(const Received& received) {
    const proto::Message& message = received.message;
    const bool of_this_epoch = message.epoch() == outbox_.epoch();
    Entry* const sender = of_this_epoch ? roster_.find(message.session()) : nullptr;
    if (sender == nullptr) {
      if (of_this_epoch && message.has_hello()) return greet(received);
      if (!of_this_epoch && !message.has_hello()) refuse("it is of another run or epoch");
      // Nobody listens where heartbeats come from.
      if (message.has_report()) return;
      proto::Message rejoin = outbox_.message();
      rejoin.mutable_rejoin();
      return outbox_.reply(received, rejoin);
    }
    sender->silent_ticks = 0;
    if (message.has_report()) return note(message.report(), *sender);
    if (message.has_links()) return board_.links(message.links());
    // A link that has been made anew has another name.
    sender->peer = received.peer;
    sender->connected = true;
    if (message.has_hello()) {
      if (sender->state == State::kActive) dispatcher_->send_start(*sender);
    } else if (message.has_stop()) {
      if (!is_replaceable(sender->hello.role())) throw std::runtime_error(message.stop().failure());
      lose(*sender, "has failed: " + message.stop().failure(), false);
    } else if (!message.has_alive() &&
               (sender->state != State::kActive || !dispatcher_->follow(message, sender->hello))) {
      refuse("the scheduler did not expect it");
    }
  }

  void greet(const Received& received) {
    proto::Hello hello = received.message.hello();
    if (hello.role() == proto::ROLE_WORKER && hello.any_id()) {
      const Entry* const holder = roster_.find(hello.role(), hello.id());
      const bool keeps_id = hello.run() != 0 && (holder == nullptr || holder->hello.process() == hello.process());
      if (!keeps_id && !configuration_.objection_to(hello, roster_)) hello.set_id(roster_.fresh_worker_id());
    }
    std::optional<std::string> objection = configuration_.objection_to(hello, roster_);
    if (!objection && dispatcher_) objection = dispatcher_->objection_to(hello);
    if (Entry* const holder = roster_.find(hello.role(), hello.id()); holder != nullptr && !objection) {
      if (holder->hello.process() == hello.process()) {
        lose(*holder, "joins again", false);
      } else {
        // The newcomer keeps asking until the holder has shown that it lives, or is lost.
        if (holder->rival.first != hello.process()) holder->rival = {hello.process(), holder->heartbeats};
        if (holder->heartbeats < holder->rival.second + kProofOfLife) return outbox_.reply(received, outbox_.alive());
        objection = holder->name() + " has joined already; give each its own --id";
      }
    }
    if (objection) {
      refuse(*objection);
      return outbox_.reply(received, outbox_.failure(*objection));
    }
    Entry& entry = roster_.add(received.peer, received.message.session(), hello);
    has_newcomers_ = true;
    if (dispatcher_) dispatcher_->enlist(entry);
    const std::string missing = dispatcher_ ? "" : roster_.missing();
    log::info("{} has joined{}{}", entry.name(), missing.empty() ? "" : "; waiting for ", missing);
  }

  void note(const proto::Report& report, Entry& sender) {
    ++sender.heartbeats;
    // A heartbeat may be overtaken by the last report, which takes the other socket.
    if (sender.report.last()) return;
    sender.report = report;
    sender.report.set_role(sender.hello.role());
    sender.report.set_id(sender.hello.id());
    sender.report.set_last(report.last() && closing_);
    if (report.draining() && sender.hello.role() == proto::ROLE_WORKER && sender.state == State::kActive) {
      dispatcher_->policy().drain_worker(sender.hello.id());
    }
  }

  void lose(Entry& entry, const std::string& cause, bool died) {
    log::warning("{} {}", entry.name(), cause);
    board_.lost(entry.hello.role());
    if (entry.state == State::kActive) dispatcher_->lose(entry, died);
    roster_.mark_lost(entry);
  }

  void refuse(std::string_view cause) { log::refusal(++messages_refused_, cause); }

  // What goes out.

  void tick() {
    if (called_off_) throw std::runtime_error("the run was stopped before it had started");
    proto::Message beat = outbox_.message();
    if (closing_) {
      ++closing_ticks_;
      *beat.mutable_stop()->mutable_closing() = *closing_;
    } else {
      beat.mutable_alive()->set_settled_slices(dispatcher_ ? dispatcher_->policy().ledger().watermark().slices : 0);
    }
    // Only the stores need the closing's figures, which list every worker.
    proto::Message brief = beat;
    if (closing_) brief.mutable_stop()->mutable_closing()->Clear();
    for (auto& [key, entry] : roster_.entries()) {
      if (entry.report.last()) continue;
      // A lost one may only be frozen, and wake up after the end.
      const bool is_lost = entry.state == State::kLost;
      const bool is_store = key.first == proto::ROLE_STORE;
      if (!is_lost || (closing_ticks_ == 1 && !is_store)) outbox_.send(entry, is_store ? beat : brief);
      if (is_lost) continue;
      if (const std::optional<std::string> cause = roster_.count_silence(entry)) lose(entry, *cause, true);
    }
    if (dispatcher_ && !closing_) dispatcher_->hand_over(true);
    if (dispatcher_) check_needs();
    publish(state_);
  }

  /// Fails the run if it has long been without a daemon that it cannot do without.
  void check_needs() {
    const bool is_ending = closing_ || dispatcher_->policy().course() == scheduler::Course::kStopping;
    std::string lacking;
    for (const auto role : {proto::ROLE_WORKER, proto::ROLE_BUILDER, proto::ROLE_SOURCE}) {
      if (!is_ending && roster_.present(role) == 0) lacking = "a " + name_of(role);
    }
    for (std::uint32_t store = 0; store < config_.farm.stores; ++store) {
      if (roster_.find(proto::ROLE_STORE, store) == nullptr) lacking = name_of(proto::ROLE_STORE, store);
    }
    lacking_ticks_ = lacking.empty() ? 0 : lacking_ticks_ + 1;
    const int limit_s = is_ending ? std::min(config_.farm.timeout_s, config_.farm.give_up_s) : config_.farm.give_up_s;
    if (lacking_ticks_ > limit_s * kTicksPerSecond) {
      throw std::runtime_error(
          fmt::format("the run has been without {} for {} s; --resume goes on with it", lacking, limit_s));
    }
  }

  void publish(proto::Status::State state) {
    state_ = state;
    if (observers_.empty()) return;
    proto::Message update = outbox_.message();
    proto::Status& status = *update.mutable_status();
    status.set_state(state);
    status.set_run(outbox_.run());
    status.set_failure(failure_);
    status.set_run_seconds(closing_ ? closing_->run_seconds() : configuration_.run_seconds());
    status.set_messages_refused(messages_refused_ + socket_.refusals());
    status.set_metrics_url(metrics_url_);
    board_.fill(status, roster_, dispatcher_ ? &dispatcher_->policy() : nullptr);
    std::erase_if(observers_, [&](const Peer& observer) { return !outbox_.send(observer, update); });
  }

  const Config& config_;
  RunConfiguration& configuration_;
  Socket socket_;
  Outbox outbox_;
  Roster roster_;
  StatusBoard board_;
  std::optional<Dispatcher> dispatcher_;  ///< From the start of the run on.
  std::optional<proto::Closing> closing_;
  std::set<Peer> observers_;
  std::string metrics_url_;
  std::string failure_;
  proto::Status::State state_ = proto::Status::STATE_WAITING;
  std::uint64_t messages_refused_ = 0;
  bool has_newcomers_ = false;
  bool called_off_ = false;
  int signals_followed_ = 0;
  int lacking_ticks_ = 0;
  int closing_ticks_ = 0;
  Ticker ticker_;
};

}  // namespace

void run_scheduler(const Config& config, const SchedulerOptions& options) {
  log::open("scheduler", config.farm.log_level, config.farm.log_format);
  const Setup setup = setup_of(config.input);
  check_source_count(config, setup);
  const io::MenuFile menu = io::read_menu(config.selection);
  RunConfiguration configuration(config, setup, menu, options);
  defer_stop_signals();
  drain_on(SIGTERM);
  drain_on(SIGUSR1);
  Socket socket = Socket::listen(config.farm.interface, config.scheduler.port, Socket::Intake::kControl,
                                 options.listening_descriptor, config.access.control);
  Scheduler(config, configuration, StatusBoard(setup, menu.menu), std::move(socket)).serve();
}

}  // namespace fles::farm
