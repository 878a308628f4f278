#include "services/scheduler/scheduler.hpp"

#include <algorithm>
#include <csignal>
#include <functional>
#include <utility>

#include "io/flesnet/mapping.hpp"
#include "proto/bytes.hpp"
#include "services/runtime/log.hpp"
#include "services/runtime/run_failed.hpp"
#include "services/runtime/signals.hpp"
#include "services/runtime/ticker.hpp"
#include "services/scheduler/calibration_loop.hpp"
#include "services/scheduler/control.hpp"
#include "services/scheduler/dispatcher.hpp"
#include "services/scheduler/front.hpp"
#include "services/scheduler/prepared_run.hpp"
#include "services/service/run_files.hpp"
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
  Scheduler(PreparedRun& run, Front& front)
      : config_(run.config),
        configuration_(run.configuration),
        files_(run.files),
        front_(front),
        socket_(front.socket()),
        outbox_(socket_),
        roster_(config_.farm),
        board_(run.setup, run.menu.menu) {}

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
    if (const std::string& text = configuration_.opening().mapping(); !text.empty())
      board_.mapping(io::flesnet::parse_mapping(text, "the run's mapping"));
    outbox_.set_run(*run);
    log::set_run(*run, config_.farm.service);
    const std::uint64_t settled = ledger.tally().slices();
    log::info("Starting run {}{}", name_of_run(configuration_.opening()),
              settled == 0 ? "" : fmt::format(" again, after {} slices", settled));
    dispatcher_.emplace(config_, configuration_, std::move(ledger), roster_, outbox_, board_);
    calibration_.emplace(config_.calibration, configuration_, roster_, dispatcher_->policy());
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
    log::record(fmt::format("Command \"{}\" from a signal: {}", words_of(control), command(control).text()));
  }

  [[nodiscard]] proto::Answer command(const proto::Control& control) {
    proto::Answer answer;
    if (control.command() == proto::Control::COMMAND_START) return refuse_start(control);
    const bool is_for_calibration =
        control.command() == proto::Control::COMMAND_CALIBRATE || control.command() == proto::Control::COMMAND_APPLY;
    if (calibration_ && !closing_ && is_for_calibration) return calibration_->obey(control);
    if (dispatcher_ && !closing_) {
      answer = obey(control, dispatcher_->policy());
      dispatcher_->hand_over();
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

  [[nodiscard]] proto::Answer refuse_start(const proto::Control& control) const {
    const std::optional<std::uint64_t> number = config_.farm.run_number;
    if (!number) return answer_of(false, "the farm takes a single run; farm.service = true lets it take others");
    // It may be a repeat of the command that has begun this run.
    return answer_of(control.number() == number, fmt::format("run {} is under way", *number));
  }

  // What comes in.

  void answer_query(const Received& received) {
    const proto::RunQuery& query = received.message.run_query();
    const std::optional<std::uint64_t> number = config_.farm.run_number;
    const std::string name =
        query.role() == proto::ROLE_OBSERVER ? "the calibrator" : name_of(query.role(), query.id());
    if (!number) return outbox_.reply(received, outbox_.failure(name + " and the scheduler differ in farm.service"));
    const bool is_fixed = query.role() == proto::ROLE_SOURCE || query.role() == proto::ROLE_STORE;
    if (query.has_failure() && received.message.epoch() == outbox_.epoch()) {
      if (!dispatcher_ && is_fixed) throw std::runtime_error(name + ": " + query.failure());
      log::warning("{} cannot take part: {}", name, query.failure());
    }
    proto::Message message = outbox_.message();
    // One that this run has no place for waits for the next.
    const bool is_spare = is_fixed && query.id() >= roster_.configured(query.role());
    *message.mutable_run_offer() = is_spare ? proto::RunOffer() : offer_for(query, *number, files_);
    if (query.has_calibration() && calibration_ && !closing_) {
      if (auto order = calibration_->answer(query.calibration()))
        *message.mutable_run_offer()->mutable_calibration() = std::move(*order);
    }
    outbox_.reply(received, message);
  }

  void handle(const Received& received) {
    const proto::Message& message = received.message;
    if (!front_.admits(received, outbox_)) {
      if (front_.take_new_observer()) publish(state_);
    } else if (message.has_control()) {
      proto::Answer answer = command(message.control());
      if (config_.farm.run_number) answer.set_number(*config_.farm.run_number);
      front_.answer(received, answer, outbox_);
    } else if (message.has_run_query()) {
      answer_query(received);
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

  void refuse(std::string_view cause) { front_.refuse(cause); }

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
    if (!front_.has_observers()) return;
    proto::Status status;
    status.set_state(state);
    status.set_run(outbox_.run());
    if (config_.farm.run_number) status.set_run_number(*config_.farm.run_number);
    status.set_failure(failure_);
    status.set_run_seconds(closing_ ? closing_->run_seconds() : configuration_.run_seconds());
    board_.fill(status, roster_, dispatcher_ ? &dispatcher_->policy() : nullptr);
    front_.publish(std::move(status), outbox_);
  }

  const Config& config_;
  RunConfiguration& configuration_;
  const std::string& files_;
  Front& front_;
  Socket& socket_;
  Outbox outbox_;
  Roster roster_;
  StatusBoard board_;
  std::optional<Dispatcher> dispatcher_;        ///< From the start of the run on.
  std::optional<CalibrationLoop> calibration_;  ///< Likewise.
  std::optional<proto::Closing> closing_;
  std::string failure_;
  proto::Status::State state_ = proto::Status::STATE_WAITING;
  bool has_newcomers_ = false;
  bool called_off_ = false;
  int signals_followed_ = 0;
  int lacking_ticks_ = 0;
  int closing_ticks_ = 0;
  Ticker ticker_;
};

}  // namespace

PreparedRun::PreparedRun(Config of_run, const SchedulerOptions& options)
    : config(std::move(of_run)),
      setup(setup_of(config.input)),
      menu(io::read_menu(config.selection)),
      configuration(config, setup, menu, options) {
  check_source_count(config, setup);
}

void PreparedRun::conduct(Front& front) { Scheduler(*this, front).serve(); }

Front open_front(const Config& config, const SchedulerOptions& options) {
  defer_stop_signals();
  drain_on(SIGTERM);
  drain_on(SIGUSR1);
  return {Socket::listen(config.farm.interface, config.scheduler.port, Socket::Intake::kControl,
                         options.listening_descriptor, config.access.control),
          config.access.control};
}

void run_scheduler(const Config& config, const SchedulerOptions& options) {
  log::open("scheduler", config.farm.log_level, config.farm.log_format);
  PreparedRun run(config, options);
  Front front = open_front(config, options);
  run.conduct(front);
}

}  // namespace fles::farm
