#include "services/launcher/launcher.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <memory>
#include <thread>

#include "reco/exec/cpu_quota.hpp"
#include "services/launcher/child.hpp"
#include "services/launcher/exporter.hpp"
#include "services/launcher/port.hpp"
#include "services/launcher/progress.hpp"
#include "services/launcher/subcommand.hpp"
#include "services/runtime/run_failed.hpp"
#include "services/runtime/signals.hpp"
#include "services/store/earlier_runs.hpp"
#include "services/transport/member.hpp"
#include "services/transport/observer.hpp"

namespace fles::farm {
namespace {

/// How soon the end of a child is noticed. In mid-run that is in no hurry, and each look interrupts a worker.
constexpr std::chrono::milliseconds kPollInterval{5};
constexpr std::chrono::milliseconds kPollIntervalInMidRun{50};
/// A daemon that dies more often, while no slice gets done, fails the run. Each poison slice may kill it three times.
constexpr int kMostDeathsInVain = 12;
/// Longer than the end of a run takes, when all daemons leave.
constexpr double kSecondsUntilMissed = 3;

std::string device_path_of(const Descriptor& file) { return fmt::format("/dev/fd/{}", file.number()); }

class LocalFarm {
 public:
  /// The daemons get a copy of the menu, whose file may be a pipe, or be edited while they start.
  LocalFarm(Config config, const io::MenuFile& menu, EarlierRun earlier, Exporter& exporter)
      : config_(std::move(config)), earlier_(earlier), exporter_(exporter), menu_file_(memory_file(menu.text)) {
    config_.selection.file = device_path_of(menu_file_);
  }
  LocalFarm(const LocalFarm&) = delete;
  LocalFarm& operator=(const LocalFarm&) = delete;
  ~LocalFarm() {
    for (Daemon& daemon : daemons_) {
      if (daemon.process) daemon.process->ask_to_end();
    }
  }

  /// Gives the monitor, unless that has ended.
  std::unique_ptr<Child> run() {
    // It outlives each scheduler, so the next one is found at the same place.
    const LoopbackPort port;
    config_.scheduler.port = port.number;
    config_file_.emplace(memory_file(to_toml(config_)));

    // A scheduler that knows the run's name takes it over, even if no other daemon has survived.
    Child::Command scheduler =
        command("scheduler", {"--listen-fd", std::to_string(port.socket.number()),
                              earlier_ == EarlierRun::kResume ? "--resume" : fmt::format("--run={}", draw_name())});
    if (earlier_ == EarlierRun::kOverwrite) scheduler.arguments.emplace_back("--overwrite");
    if (earlier_ == EarlierRun::kMoveAside) aside_ = place_for_earlier_run(config_.output.folder);
    scheduler.inherited.push_back(port.socket.number());
    Daemon& head = start("scheduler", "the scheduler", scheduler);
    progress_.name_scheduler(config_.scheduler);
    Daemon& monitor = start("monitor", "the monitor", command("monitor", {}));
    start_all("source", config_.farm.sources);
    start_all("builder", config_.farm.builders);
    start_all("worker", config_.farm.workers);

    Observer observer(config_);
    // The run waits for the stores. Starting them last lets even the shortest run have its metrics.
    watch_until(observer, head, [&] { return !monitor.process || !observer.status().metrics_url().empty(); });
    start_all("store", config_.farm.stores);
    watch_until(observer, head, [&] { return !head.process; });
    follow(observer, kPollInterval);
    return std::move(monitor.process);
  }

 private:
  struct Daemon {
    std::string role;
    std::string name;
    Child::Command command;
    std::unique_ptr<Child> process{};  ///< Null once it has ended for good.
    int deaths = 0;                    ///< Since the last slice was done.
    Stopwatch absence{};
  };

  [[nodiscard]] Child::Command command(const std::string& role, std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {role, "--config", device_path_of(*config_file_)});
    Child::Command command = subcommand(std::move(arguments));
    command.output = STDERR_FILENO;
    command.inherited = {config_file_->number(), menu_file_.number()};
    command.own_group = endless_;
    // SIGTERM would only make them drain.
    command.last_signal = SIGKILL;
    return command;
  }

  Daemon& start(const std::string& role, const std::string& name, const Child::Command& command) {
    daemons_.push_back({role, name, command, std::make_unique<Child>(command)});
    return daemons_.back();
  }

  void start_all(const std::string& role, std::uint32_t count) {
    for (std::uint32_t id = 0; id < count; ++id) {
      start(role, fmt::format("{} {}", role, id), command(role, {"--id", std::to_string(id)}));
    }
  }

  template <class Condition>
  void watch_until(Observer& observer, Daemon& scheduler, const Condition& condition) {
    while (!condition()) {
      const bool is_in_mid_run = observer.status().state() == proto::Status::STATE_RUNNING;
      follow(observer, is_in_mid_run ? kPollIntervalInMidRun : kPollInterval);
      reap(observer);
      recall_missed();
      // Only daemons that have joined the run are ready for a signal.
      if (observer.status().state() != proto::Status::STATE_RUNNING) continue;
      exporter_.keep_up(observer.status());
      if (input_should_end()) end_input();
      if (drains_passed_on_ < drain_requests() && scheduler.process) {
        ++drains_passed_on_;
        scheduler.process->signal(SIGUSR1);
      }
    }
  }

  void follow(Observer& observer, std::chrono::milliseconds timeout) {
    observer.update(timeout);
    const proto::Status& status = observer.status();
    progress_.show(status);
    has_started_ |= status.state() == proto::Status::STATE_RUNNING;
    if (aside_ && status.run() != 0 && io::is_taken(*aside_)) {
      fmt::print("The store files of the earlier run are now in {}\n", aside_->string());
      std::fflush(stdout);
      aside_.reset();
    }
    if (status.slices_done() <= slices_done_) return;
    slices_done_ = status.slices_done();
    for (Daemon& daemon : daemons_) daemon.deaths = 0;
  }

  /// One that has left in good order is missed if its scheduler died while it was closing the run, or if it was the
  /// last worker and has drained.
  void recall_missed() {
    const bool has_worker =
        std::ranges::any_of(daemons_, [](const Daemon& daemon) { return daemon.role == "worker" && daemon.process; });
    for (Daemon& daemon : daemons_) {
      if (daemon.process || daemon.role == "scheduler" || daemon.role == "monitor" ||
          (daemon.role == "worker" && has_worker)) {
        daemon.absence = {};
      } else if (daemon.absence.seconds() > kSecondsUntilMissed) {
        daemon.process = std::make_unique<Child>(daemon.command);
      }
    }
  }

  void end_input() {
    if (std::exchange(input_ended_, true)) return;
    for (Daemon& daemon : daemons_) {
      if (daemon.role == "source" && daemon.process) daemon.process->signal(SIGINT);
    }
  }

  void reap(Observer& observer) {
    for (Daemon& daemon : daemons_) {
      const bool has_ended = daemon.process && daemon.process->has_ended();
      // Ctrl-C reaches the children too, and is then the reason for their end.
      check_stop_signals();
      if (!has_ended) continue;
      const std::unique_ptr<Child> ended = std::move(daemon.process);
      if (ended->exit_code() == 0) continue;
      const std::string cause = cause_of_death(daemon.name, *ended);
      // The news of the start may be behind that of the death.
      if (!has_started_) follow(observer, kTick);
      // Its input was cut off, which the export reports once it has written the rest.
      if (daemon.role == "scheduler" && cause.ends_with(RunFailed::kAfterCutInput)) continue;
      const bool is_hopeless = ended->exit_code() == RunFailed::kExitStatus || (ended->exit_code() && !has_started_) ||
                               ++daemon.deaths > kMostDeathsInVain;
      if (!is_hopeless) {
        restart(daemon, cause);
      } else if (daemon.role == "monitor") {
        fmt::print(stderr, "fles: going on without metrics: {}\n", cause);
      } else {
        throw std::runtime_error(cause);
      }
    }
  }

  void restart(Daemon& daemon, const std::string& cause) {
    fmt::print(stderr, "fles: restarting {}: {}\n", daemon.name, cause);
    if (daemon.role == "store") exporter_.put_off();
    daemon.process = std::make_unique<Child>(daemon.command);
    // It has not heard the Ctrl-C.
    if (daemon.role == "source" && input_ended_) --drains_passed_on_;
  }

  Config config_;
  EarlierRun earlier_;
  std::optional<std::filesystem::path> aside_;  ///< Where the stores will move their files, until that has been said.
  Exporter& exporter_;
  bool endless_ = is_endless(config_.input);
  bool input_ended_ = false;
  bool has_started_ = false;
  int drains_passed_on_ = 0;
  std::uint64_t slices_done_ = 0;
  Descriptor menu_file_;
  std::optional<Descriptor> config_file_;
  Progress progress_;
  std::list<Daemon> daemons_;
};

/// The result is complete by then, so Ctrl-C is no failure.
void linger(Child& monitor, int seconds) {
  if (monitor.has_ended()) return;
  fmt::print("The live page stays up for {} s, or until Ctrl-C\n", seconds);
  std::fflush(stdout);
  try {
    for (; !monitor.has_ended(); std::this_thread::sleep_for(kTick)) check_stop_signals();
  } catch (const Interrupted&) {
    monitor.ask_to_end();
  }
}

/// Finds what can be found wrong before a dozen processes find it.
void check_input(const Config& config, const io::MenuFile& menu) {
  const Setup setup = setup_of(config.input);
  check_source_count(config, setup);
  for (const std::string& name : config.input.from) {
    if (std::error_code ignored; !std::filesystem::is_other(name, ignored)) continue;
    throw io::FileError(name, "each source reads the input for itself, so it must be a regular file");
  }
  const bool from_digis = form_of(config.input, setup).digi_halo_ns.has_value();
  check_result_folder(config.input, setup, {config.output.folder, config.output.formats, from_digis, menu.text});
  check_no_farm_writes(config.output.folder);
}

}  // namespace

void run_local_farm(Config config, EarlierRun earlier, const Config::Monitor& monitor) {
  const io::MenuFile menu = io::read_menu(config.selection);
  check_input(config, menu);
  config.farm.log_level = "warning";
  config.worker.per_host = static_cast<int>(config.farm.workers);
  config.monitor = monitor;
  if (int& threads = config.worker.resources.threads; threads == 0) {
    threads = std::max(1, default_threads() / static_cast<int>(config.farm.workers));
  }
  defer_stop_signals();
  drain_on(SIGUSR1);
  offer_ctrl_c(config.input);

  Exporter exporter(config, earlier == EarlierRun::kResume);
  const std::unique_ptr<Child> page = LocalFarm(config, menu, earlier, exporter).run();
  exporter.finish();
  if (page && monitor.linger_s > 0) linger(*page, monitor.linger_s);
}

}  // namespace fles::farm
