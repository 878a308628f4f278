#include "services/launcher/launcher.hpp"

#include <fmt/core.h>
#include <tbb/info.h>

#include <algorithm>
#include <cstring>
#include <list>
#include <thread>

#include "io/result_writer.hpp"
#include "services/launcher/child.hpp"
#include "services/launcher/port.hpp"
#include "services/launcher/progress.hpp"
#include "services/transport/observer.hpp"
#include "services/transport/signals.hpp"

namespace fles::farm {
namespace {

constexpr std::chrono::milliseconds kPollInterval{10};

/// A subcommand of this very program.
Child::Command fles(std::vector<std::string> arguments) {
  static const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe");
  arguments.insert(arguments.begin(), program.string());
  return {program, std::move(arguments)};
}

std::string path_of(const Descriptor& file) { return fmt::format("/dev/fd/{}", file.number()); }

/// Why a child that has ended has failed: its own last words if it had any.
std::string cause_of_death(const std::string& name, const Child& child) {
  constexpr std::string_view kPrefix = "fles: ";
  std::string words = child.errors();
  while (words.ends_with('\n')) words.pop_back();
  if (child.exit_code() && words.starts_with(kPrefix)) return words.substr(kPrefix.size());
  const std::string how = child.exit_code() ? fmt::format("ended with status {}", *child.exit_code())
                                            : fmt::format("was killed by signal {} ({})", *child.fatal_signal(),
                                                          ::sigdescr_np(*child.fatal_signal()));
  return fmt::format("{} (process {}) {}{}{}", name, child.pid(), how, words.empty() ? "" : ": ", words);
}

class LocalFarm {
 public:
  /// The daemons get a copy of the menu, whose file may be a pipe, or be edited while they start.
  LocalFarm(Config config, const io::MenuFile& menu) : config_(std::move(config)), menu_file_(memory_file(menu.text)) {
    config_.selection.file = path_of(menu_file_);
  }
  LocalFarm(const LocalFarm&) = delete;
  LocalFarm& operator=(const LocalFarm&) = delete;
  ~LocalFarm() {
    for (Daemon& daemon : daemons_) daemon.process.ask_to_end();
  }

  void run() {
    const LoopbackPort port;
    config_.scheduler.port = port.number;
    config_file_.emplace(memory_file(to_toml(config_)));

    Child::Command scheduler = command("scheduler", {"--listen-fd", std::to_string(port.socket.number())});
    scheduler.inherited.push_back(port.socket.number());
    daemons_.emplace_back("the scheduler", scheduler);
    monitor_.emplace(command("monitor", {}));
    start("source", config_.farm.sources);
    start("builder", config_.farm.builders);
    start("worker", config_.farm.workers);

    Observer observer(config_);
    // The run waits for the stores. Starting them last lets even the shortest run have its metrics.
    watch_until(observer, [&] { return !monitor_ || !observer.status().metrics_url().empty(); });
    start("store", config_.farm.stores);
    watch_until(observer, [&] { return daemons_.empty(); });
  }

 private:
  struct Daemon {
    Daemon(std::string its_name, Child::Command command) : name(std::move(its_name)), process(std::move(command)) {}
    std::string name;
    Child process;
  };

  [[nodiscard]] Child::Command command(const std::string& role, std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {role, "--config", path_of(*config_file_)});
    Child::Command command = fles(std::move(arguments));
    command.output = STDERR_FILENO;
    command.inherited = {config_file_->number(), menu_file_.number()};
    command.own_group = endless_;
    return command;
  }

  void start(const std::string& role, std::uint32_t count) {
    for (std::uint32_t id = 0; id < count; ++id) {
      daemons_.emplace_back(fmt::format("{} {}", role, id), command(role, {"--id", std::to_string(id)}));
    }
  }

  template <class Condition>
  void watch_until(Observer& observer, const Condition& condition) {
    while (!condition()) {
      reap();
      observer.update(kPollInterval);
      progress_.show(observer.status());
      // Only a source that has joined the run is ready for it.
      if (input_should_end() && observer.status().state() == proto::Status::STATE_RUNNING) end_input();
    }
  }

  void end_input() {
    if (std::exchange(input_ended_, true)) return;
    for (Daemon& daemon : daemons_) {
      if (daemon.name.starts_with("source")) daemon.process.interrupt();
    }
  }

  void reap() {
    std::list<Daemon> ended;
    for (auto daemon = daemons_.begin(); daemon != daemons_.end();) {
      const auto current = daemon++;
      if (current->process.has_ended()) ended.splice(ended.end(), daemons_, current);
    }
    const bool monitor_ended = monitor_ && monitor_->has_ended();
    // Ctrl-C reaches the children too, and is then the reason for their end.
    check_stop_signals();

    // One that was killed takes the others with it, so it is the one to name.
    ended.remove_if([](const Daemon& daemon) { return daemon.process.exit_code() == 0; });
    const auto first = std::ranges::max_element(
        ended, {}, [](const Daemon& daemon) { return daemon.process.fatal_signal().has_value(); });
    if (first != ended.end()) throw std::runtime_error(cause_of_death(first->name, first->process));

    if (monitor_ended) {
      if (monitor_->exit_code() != 0) {
        fmt::print(stderr, "fles: going on without metrics: {}\n", cause_of_death("the monitor", *monitor_));
      }
      monitor_.reset();
    }
  }

  Config config_;
  bool endless_ = is_endless(config_.input);
  bool input_ended_ = false;
  Descriptor menu_file_;
  std::optional<Descriptor> config_file_;
  Progress progress_;
  std::list<Daemon> daemons_;
  std::optional<Child> monitor_;
};

/// In a child, because that still removes its unfinished files if the launcher is killed.
void run_export(const std::filesystem::path& folder) {
  Child child(fles({"export", "--", folder.string()}));
  while (!child.has_ended()) {
    check_stop_signals();
    std::this_thread::sleep_for(kPollInterval);
  }
  if (child.exit_code() == 0) return;
  check_stop_signals();
  throw std::runtime_error(cause_of_death("the export", child));
}

/// Finds what can be found wrong before a dozen processes find it.
void check_input(const Config& config) {
  const Setup setup = setup_of(config.input);
  check_source_count(config, setup);
  for (const std::string& name : config.input.from) {
    if (std::error_code ignored; !std::filesystem::is_other(name, ignored)) continue;
    throw io::FileError(name, "each source reads the input for itself, so it must be a regular file");
  }
  if (digi_halo_of(config.input, setup)) io::check_folder_for_digis(config.output.folder);
}

}  // namespace

void run_local_farm(Config config) {
  check_input(config);
  const io::MenuFile menu = io::read_menu(config.selection);
  config.farm.log_level = "warning";
  config.monitor.port = 0;
  if (int& threads = config.worker.resources.threads; threads == 0) {
    threads = std::max(1, tbb::info::default_concurrency() / static_cast<int>(config.farm.workers));
  }
  defer_stop_signals();
  offer_ctrl_c(config.input);

  // Most files are in time order, and checking that first would read them twice.
  config.input.order = io::Ordering::kAssume;
  try {
    LocalFarm(config, menu).run();
  } catch (const std::runtime_error& error) {
    if (!std::string_view(error.what()).ends_with(io::UnorderedHits("").what())) throw;
    fmt::print("The hits are not in time order: starting again, and sorting them in memory\n");
    std::fflush(stdout);
    config.input.order = io::Ordering::kSort;
    LocalFarm(config, menu).run();
  }
  run_export(config.output.folder);
}

}  // namespace fles::farm
