#include "services/cli/farm_commands.hpp"

#include <CLI/CLI.hpp>
#include <csignal>
#include <functional>
#include <iostream>
#include <memory>
#include <optional>
#include <string>

#include "services/builder/builder.hpp"
#include "services/cli/shipped_setup.hpp"
#include "services/cli/simulation_options.hpp"
#include "services/launcher/launcher.hpp"
#include "services/monitor/monitor.hpp"
#include "services/scheduler/scheduler.hpp"
#include "services/source/source.hpp"
#include "services/store/export.hpp"
#include "services/store/store.hpp"
#include "services/transport/signals.hpp"
#include "services/worker/worker.hpp"

namespace fles::cli {
namespace {

/// Keeps one machine's processes within the usual limit of 1024 open files each.
constexpr std::uint32_t kMaxLocalDaemons = 128;

/// A few seconds of work at the full rate of CBM.
constexpr std::uint64_t kDemoCollisions = 200;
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

void launch(const JobOptions& job, const farm::Config::Farm& size) {
  farm::Config config;
  config.input = job.input;
  config.output = {job.out, job.formats};
  config.selection = job.menu;
  config.farm = size;
  config.farm.slice_ns = job.slice_ns;
  config.worker.resources = job.resources;
  config.worker.settings = job.settings;
  run_interruptible([&] { farm::run_local_farm(config); });
}

void add_farm_command(CLI::App& program) {
  const auto job = std::make_shared<JobOptions>();
  const auto size = std::make_shared<farm::Config::Farm>();
  CLI::App& command = *program.add_subcommand("farm", "Run an input through a whole farm on this machine");
  add_job_options(command, *job);
  command.get_option("--threads")->description("CPU threads of each worker; 0 or unset: the workers share the cores");
  const auto add_count = [&](const std::string& name, std::uint32_t& count, const std::string& help) {
    command.add_option(name, count, help)->check(CLI::Range(1U, kMaxLocalDaemons).description(""))->default_str("1");
  };
  add_count("--sources", size->sources, "Processes that each send a part of the stations");
  add_count("--builders", size->builders, "Processes that join the parts into time slices");
  add_count("--workers", size->workers, "Processes that reconstruct and select");
  command.footer(
      "Example:\n  fles farm --setup setup.toml hits.csv --out out --format csv --sources 3 --workers 2\n"
      "  fles farm --simulate --events 1000 --rate 1e7 --out out --workers 2");
  command.callback([job, size] { launch(*job, *size); });
}

void add_demo_command(CLI::App& program) {
  const auto job = std::make_shared<JobOptions>();
  job->out = "fles-demo";
  job->slice_ns = kDemoSliceNs;
  job->input = {.setup = shipped_setup(),
                .simulation = sim::SimulationOptions{.events = kDemoCollisions, .beam = {.rate_hz = kDemoRateHz}}};
  CLI::App& command = *program.add_subcommand("demo", "Run a small farm on simulated collisions");
  command.add_option("--out", job->out, "The folder for the result")->type_name("DIR")->default_str(job->out.string());
  add_format_option(command, job->formats);
  add_finder_options(command, job->settings);
  add_menu_options(command, job->menu);
  add_simulation_options(command, *job->input.simulation);
  command.footer("Example:\n  fles demo");
  command.callback([job] {
    const farm::Config::Farm size{.sources = 2, .builders = 2, .workers = 2};
    std::cout << "A farm of " << size.sources << " sources, " << size.builders << " builders and " << size.workers
              << " workers, on " << job->input.simulation->events.value() << " collisions simulated in "
              << job->input.setup.string() << std::endl;
    launch(*job, size);
  });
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
  command.footer("Example:\n  fles export out --format csv,hdf5");
  command.callback([options] {
    farm::defer_stop_signals();
    run_interruptible([&] {
      farm::export_results(options->folder, options->out.empty() ? options->folder : options->out, options->how);
    });
  });
}

CLI::App& add_daemon(CLI::App& program, const std::string& name, const std::string& job,
                     const std::function<void(const farm::Config&)>& run) {
  const auto path = std::make_shared<std::filesystem::path>();
  CLI::App& command = *program.add_subcommand(name, job)->group("Daemons");
  command.add_option("--config", *path, "The farm's TOML file")->required()->type_name("FILE");
  command.footer("Example:\n  fles " + name + " --config config/farm.toml");
  command.callback([path, run] { run(farm::read_config(*path)); });
  return command;
}

void add_numbered_daemon(CLI::App& program, const std::string& name, const std::string& job,
                         void (*run)(const farm::Config&, std::uint32_t)) {
  const auto id = std::make_shared<std::uint32_t>(0);
  add_daemon(program, name, job, [id, run](const farm::Config& config) { run(config, *id); })
      .add_option("--id", *id, "Its number among the " + name + "s, from 0")
      ->check(CLI::Range(0U, farm::kMaxDaemons - 1).description(""))
      ->default_str("0");
}

void add_scheduler(CLI::App& program) {
  const auto descriptor = std::make_shared<std::optional<int>>();
  add_daemon(program, "scheduler", "Cut time into slices and hand them out by credit",
             [descriptor](const farm::Config& config) { farm::run_scheduler(config, *descriptor); })
      .add_option("--listen-fd", *descriptor, "An inherited, listening TCP socket to use instead of binding the port");
}

}  // namespace

void add_farm_commands(CLI::App& program) {
  add_farm_command(program);
  add_demo_command(program);
  add_export_command(program);
  add_numbered_daemon(program, "source", "Send the hits or digis of some stations as microslices", farm::run_source);
  add_numbered_daemon(program, "builder", "Join microslices into overlapping time slices", farm::run_builder);
  add_scheduler(program);
  add_numbered_daemon(program, "worker", "Reconstruct and select the collisions of time slices", farm::run_worker);
  add_numbered_daemon(program, "store", "Commit results to disk", farm::run_store);
  add_daemon(program, "monitor", "Serve the farm's figures at /metrics", farm::run_monitor);
}

}  // namespace fles::cli
