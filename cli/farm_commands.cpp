#include "cli/farm_commands.hpp"

#include <poll.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <functional>
#include <iostream>
#include <memory>
#include <optional>
#include <string>

#include "cli/shipped_setup.hpp"
#include "cli/simulation_options.hpp"
#include "services/builder/builder.hpp"
#include "services/launcher/launcher.hpp"
#include "services/monitor/monitor.hpp"
#include "services/runtime/run_failed.hpp"
#include "services/runtime/signals.hpp"
#include "services/scheduler/scheduler.hpp"
#include "services/service/calibrator.hpp"
#include "services/service/daemon.hpp"
#include "services/service/service.hpp"
#include "services/source/source.hpp"
#include "services/store/export.hpp"
#include "services/store/store.hpp"
#include "services/transport/roles.hpp"
#include "services/worker/worker.hpp"

namespace fles::cli {
namespace {

/// Keeps one machine's processes within the usual limit of 1024 open files each.
constexpr std::uint32_t kMaxLocalDaemons = 128;

/// A few seconds of work at the full rate of CBM.
constexpr std::uint64_t kDemoCollisions = 200;
/// On a terminal there is somebody to open the live page, and to watch the peaks grow.
constexpr std::uint64_t kWatchedDemoCollisions = 500;
constexpr int kWatchedDemoLingerS = 600;
constexpr double kDemoRateHz = 1e7;
/// So that every daemon gets some slices.
constexpr std::int64_t kDemoSliceNs = 2000;

/// Shells expect a program that was interrupted to die of the signal, once it has tidied up.
void run_interruptible(const std::function<void()>& job) {
  try {
    job();
  } catch (const farm::Interrupted& interruption) {
    std::cout << std::flush;
    std::cerr << "fles: " << interruption.what() << '\n';
    std::signal(interruption.signal(), SIG_DFL);
    std::raise(interruption.signal());
    throw;
  }
}

/// `config` has what only a farm takes.
void launch(const JobOptions& job, farm::Config config, bool resume = false) {
  config.input = job.input;
  config.output = {job.out, job.formats};
  config.selection = job.menu;
  farm::embed_from(job.menu, config.input);
  config.farm.slice_ns = job.slice_ns;
  config.worker.resources = job.resources;
  config.worker.settings = job.settings;
  farm::EarlierRun earlier = job.overwrite ? farm::EarlierRun::kOverwrite : farm::EarlierRun::kMoveAside;
  if (resume) earlier = farm::EarlierRun::kResume;
  run_interruptible([&] { farm::run_local_farm(config, earlier, config.monitor); });
}

void add_monitor_options(CLI::App& command, farm::Config::Monitor& monitor, int linger_s) {
  constexpr int kMostPort = 65'535;
  constexpr int kMostLingerS = 86'400;
  monitor = {.port = 0, .linger_s = linger_s};
  command.add_option("--monitor-port", monitor.port, "The port of the live page and the metrics; unset: a free one")
      ->check(CLI::Range(0, kMostPort).description(""))
      ->type_name("PORT");
  command.add_option("--linger", monitor.linger_s, "How long they stay up after the run")
      ->check(CLI::Range(0, kMostLingerS).description(""))
      ->type_name("SECONDS")
      ->default_str(std::to_string(linger_s));
}

void add_live_options(CLI::App& command, farm::Config::Source& source) {
  constexpr std::int64_t kMostBufferMb = 1'000'000'000;
  command.add_flag("--live", source.live, "Drop the slices that the farm cannot take, instead of waiting for it");
  command.add_option("--pace", source.pace, "Replay the input live, at so many seconds of beam a second")
      ->check(CLI::Validator(CLI::PositiveNumber).description(""));
  command.add_option("--buffer-mb", source.buffer_mb, "How much each live source holds")
      ->check(CLI::Range(farm::Config::Source::kLeastBufferMb, kMostBufferMb).description(""))
      ->default_str(std::to_string(source.buffer_mb));
}

void add_farm_command(CLI::App& program) {
  const auto job = std::make_shared<JobOptions>();
  const auto config = std::make_shared<farm::Config>();
  const auto resume = std::make_shared<bool>(false);
  CLI::App& command = *program.add_subcommand("farm", "Run an input through a whole farm on this machine");
  add_job_options(command, *job);
  command.get_option("--threads")->description("CPU threads of each worker; 0 or unset: the workers share the cores");
  const auto add_count = [&](const std::string& name, std::uint32_t& count, const std::string& help) {
    command.add_option(name, count, help)->check(CLI::Range(1U, kMaxLocalDaemons).description(""))->default_str("1");
  };
  add_count("--sources", config->farm.sources, "Processes that each send a part of the links or stations");
  add_count("--builders", config->farm.builders, "Processes that join the parts into time slices");
  add_count("--workers", config->farm.workers, "Processes that reconstruct and select");
  add_count("--stores", config->farm.stores, "Processes that write the results");
  command.add_flag("--resume", *resume, "Finish the run whose store files are in the output folder")
      ->excludes("--overwrite");
  add_live_options(command, config->source);
  add_monitor_options(command, config->monitor, 0);
  command.footer(
      "Example:\n  fles farm --setup setup.toml hits.csv --out out --format csv --sources 3 --workers 2\n"
      "  fles farm --simulate --events 1000 --rate 1e7 --out out --workers 2");
  command.callback([job, config, resume] { launch(*job, *config, *resume); });
}

void add_demo_command(CLI::App& program) {
  const auto job = std::make_shared<JobOptions>();
  const auto config = std::make_shared<farm::Config>();
  const bool is_watched = ::isatty(STDOUT_FILENO) != 0;
  job->out = "fles-demo";
  job->slice_ns = kDemoSliceNs;
  job->input = {.setup = shipped_setup(),
                .simulation = sim::SimulationOptions{.events = is_watched ? kWatchedDemoCollisions : kDemoCollisions,
                                                     .beam = {.rate_hz = kDemoRateHz}}};
  CLI::App& command = *program.add_subcommand("demo", "Run a small farm on simulated collisions");
  command.add_option("--out", job->out, "The folder for the result")->type_name("DIR")->default_str(job->out.string());
  add_overwrite_option(command, job->overwrite);
  add_format_option(command, job->formats);
  add_finder_options(command, job->settings);
  add_menu_options(command, job->menu);
  add_simulation_options(command, *job->input.simulation);
  add_monitor_options(command, config->monitor, is_watched ? kWatchedDemoLingerS : 0);
  command.footer("Example:\n  fles demo");
  command.callback([job, config] {
    const farm::Config::Farm& size = config->farm = {.sources = 2, .builders = 2, .workers = 2};
    std::cout << "A farm of " << size.sources << " sources, " << size.builders << " builders and " << size.workers
              << " workers, on " << job->input.simulation->events.value() << " collisions simulated in "
              << job->input.setup.string() << std::endl;
    launch(*job, *config);
  });
}

/// Waits a little for it.
bool is_readable(int descriptor) {
  constexpr int kWaitMs = 50;
  pollfd item{.fd = descriptor, .events = POLLIN, .revents = 0};
  return ::poll(&item, 1, kWaitMs) > 0;
}

void add_export_command(CLI::App& program) {
  struct Options {
    std::filesystem::path folder;
    std::filesystem::path out;
    farm::ExportOptions how;
  };
  const auto options = std::make_shared<Options>();
  CLI::App& command = *program.add_subcommand("export", "Turn the files of a farm's stores into tables");
  command.add_option("FOLDER", options->folder, "The folder with store-0.fles")->required()->type_name("DIR");
  command.add_option("--out", options->out, "The folder for the tables; unset: FOLDER")->type_name("DIR");
  add_format_option(command, options->how.formats);
  command.add_flag("--partial", options->how.partial, "Also take an unfinished run, up to its first missing slice");
  command.add_flag("--overwrite", options->how.overwrite, "Also replace the result of a later run");
  const auto follow = [options](int end) { options->how.may_grow = [end] { return !is_readable(end); }; };
  // It is hidden: only the launcher knows when the files are safe to follow.
  command.add_option_function<int>("--follow-until-fd", follow)->check(CLI::NonNegativeNumber)->group("");
  command.footer("Example:\n  fles export out --format csv,hdf5");
  command.callback([options] {
    farm::defer_stop_signals();
    run_interruptible([&] {
      farm::export_results(options->folder, options->out.empty() ? options->folder : options->out, options->how);
    });
  });
}

/// What a daemon's command line puts in place of the file's values.
struct DaemonOptions {
  std::filesystem::path file;
  std::optional<std::string> scheduler;
  std::optional<std::string> interface;
  std::optional<std::string> sub_farm;

  [[nodiscard]] farm::Config read() const {
    farm::Config config = farm::read_config(file);
    if (scheduler) farm::set_address(config.scheduler, *scheduler);
    if (interface == "0.0.0.0") throw std::invalid_argument("peers cannot connect to 0.0.0.0; name one interface");
    if (interface) config.farm.interface = *interface;
    if (sub_farm) config.builder.sub_farm = config.worker.room.sub_farm = *sub_farm;
    return config;
  }
};

CLI::App& add_daemon(CLI::App& program, const std::string& name, const std::string& job,
                     const std::function<void(const DaemonOptions&)>& run) {
  const auto options = std::make_shared<DaemonOptions>();
  CLI::App& command = *program.add_subcommand(name, job)->group("Daemons");
  command.add_option("--config", options->file, "The farm's TOML file")->required()->type_name("FILE");
  command.add_option("--scheduler", options->scheduler, "The scheduler's address, in place of the file's")
      ->type_name("HOST:PORT");
  command
      .add_option("--interface", options->interface, "The address or interface to listen on, in place of the file's")
      ->type_name("NAME");
  if (name == "builder" || name == "worker") {
    command.add_option("--sub-farm", options->sub_farm, "Its sub-farm, in place of the file's")->type_name("NAME");
  }
  command.footer("Example:\n  fles " + name + " --config config/farm.toml");
  command.callback([options, run] { run(*options); });
  return command;
}

template <class Id>
CLI::Option& add_id(CLI::App& command, Id& id, const std::string& help) {
  return *command.add_option("--id", id, help)->check(CLI::Range(0U, farm::kMaxDaemons - 1).description(""));
}

void add_numbered_daemon(CLI::App& program, proto::Role role, const std::string& job,
                         void (*run)(const farm::Config&, std::uint32_t)) {
  const std::string name = farm::name_of(role);
  const auto id = std::make_shared<std::uint32_t>(0);
  CLI::App& command = add_daemon(program, name, job, [role, id, run](const DaemonOptions& options) {
    farm::run_daemon(options.read(), role, *id, [&](const farm::Config& config) { run(config, *id); });
  });
  add_id(command, *id, "Its number among the " + name + "s, from 0").default_str("0");
}

void add_worker(CLI::App& program) {
  const auto id = std::make_shared<std::optional<std::uint32_t>>();
  const auto threads = std::make_shared<std::optional<int>>();
  const auto run = [id, threads](const DaemonOptions& options) {
    farm::Config config = options.read();
    if (*threads) config.worker.resources.threads = **threads;
    farm::run_daemon(config, proto::ROLE_WORKER, *id,
                     [&](const farm::Config& of_run) { farm::run_worker(of_run, *id); });
  };
  CLI::App& command = add_daemon(program, "worker", "Reconstruct and select the collisions of time slices", run);
  command.add_option("--threads", *threads, "CPU threads, in place of the file's")
      ->check(CLI::Validator(CLI::NonNegativeNumber).description(""));
  add_id(command, *id, "Its number among the workers, from 0; unset: the scheduler gives one");
}

void add_scheduler(CLI::App& program) {
  const auto options = std::make_shared<farm::SchedulerOptions>();
  CLI::App& command = add_daemon(program, "scheduler", "Cut time into slices and hand them out by credit",
                                 [options](const DaemonOptions& daemon) {
                                   const farm::Config config = daemon.read();
                                   if (!config.farm.service) return farm::run_scheduler(config, *options);
                                   farm::run_service(
                                       config, [&] { return daemon.read(); }, *options);
                                 });
  add_overwrite_option(command, options->overwrite);
  CLI::Option* resume = command.add_flag("--resume", options->resume, "Finish the run that is in the stores' files")
                            ->excludes("--overwrite");
  command
      .add_option("--run", options->run, "A number that names the run; if the stores' files have it, go on with them")
      ->check(CLI::Validator(CLI::PositiveNumber).description(""))
      ->excludes(resume);
  command.add_option("--listen-fd", options->listening_descriptor,
                     "An inherited, listening TCP socket to use instead of binding the port");
}

}  // namespace

void add_farm_commands(CLI::App& program) {
  add_farm_command(program);
  add_demo_command(program);
  add_export_command(program);
  add_numbered_daemon(program, proto::ROLE_SOURCE, "Send the data of some links or stations as microslices",
                      farm::run_source);
  add_numbered_daemon(program, proto::ROLE_BUILDER, "Join microslices into overlapping time slices", farm::run_builder);
  add_scheduler(program);
  add_worker(program);
  add_numbered_daemon(program, proto::ROLE_STORE, "Commit results to disk", farm::run_store);
  add_daemon(program, "calibrator", "Propose new conditions from a service's running data",
             [](const DaemonOptions& options) {
               farm::run_daemon(options.read(), proto::ROLE_OBSERVER, std::nullopt, farm::run_calibrator);
             });
  add_daemon(program, "monitor", "Serve the farm's live page and metrics",
             [](const DaemonOptions& options) { farm::run_monitor(options.read()); });
}

}  // namespace fles::cli
