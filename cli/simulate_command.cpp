#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <memory>
#include <optional>

#include "cli/progress_line.hpp"
#include "cli/simulation_options.hpp"
#include "io/files/own_files.hpp"
#include "io/flesnet/replay.hpp"
#include "io/setup/setup_file.hpp"
#include "io/setup/setup_writer.hpp"
#include "services/runtime/signals.hpp"
#include "sim/option_table.hpp"
#include "sim/output/set_folder.hpp"
#include "sim/simulation.hpp"

namespace fles::cli {
namespace {

struct SimulateJob {
  std::filesystem::path setup, out;
  std::vector<std::string> format_names{"csv"};
  sim::SetFormats formats;
  sim::SimulationOptions options;
  std::optional<std::string> publish;
  std::optional<double> publish_hz;
};

void publish_set(io::flesnet::Replay& replay, const SimulateJob& job) {
  // A buffer in shared memory must be removed, whatever the signal.
  farm::defer_stop_signals();
  farm::end_input_on_interrupt();
  const auto stop = [] {
    farm::check_stop_signals();
    return farm::input_should_end();
  };
  std::cout << "Publishing, once each address has a consumer:";
  for (const std::string& address : replay.addresses()) std::cout << ' ' << address;
  std::cout << '\n' << std::flush;
  const std::uint64_t records =
      replay.run(sim::archives_of_set(job.out, job.formats), {.rate_hz = job.publish_hz, .stop = stop});
  std::cout << "Published " << records << " timeslices\n";
}

void add_archive_options(CLI::App& command, SimulateJob& job) {
  using Into = io::flesnet::Split::Into;
  const auto add_split = [&](const char* name, Into into, const char* meaning) {
    const auto set = [&job, into](std::uint32_t parts) { job.formats.split_tsa = {into, parts}; };
    return command.add_option_function<std::uint32_t>(name, set, meaning)
        ->type_name("N")
        ->check(CLI::Range(1U, io::flesnet::kMaxArchiveParts));
  };
  command.add_flag("--legacy-tsa", job.formats.legacy_tsa, "Write the form of archive that CbmRoot reads");
  command.add_flag("--zstd-tsa", job.formats.zstd_tsa, "Compress the archive")->excludes("--legacy-tsa");
  add_split("--link-groups", Into::kLinkGroups, "Write N archives, each with every N-th link");
  add_split("--build-nodes", Into::kBuildNodes, "Write N archives, each with every N-th timeslice")
      ->excludes("--link-groups");
  command.add_option("--publish", job.publish, "Then offer the archives live, at tcp://HOST:PORT or shm://NAME")
      ->type_name("ADDRESS");
  command.add_option("--publish-hz", job.publish_hz, "Timeslices a second; unset: as fast as they are taken")
      ->type_name("RATE")
      ->needs("--publish");
}

void run_simulate(SimulateJob& job) {
  const auto wants = [&](const char* format) { return std::ranges::count(job.format_names, format) > 0; };
  job.formats.csv = wants("csv");
  job.formats.slices = wants("slices");
  job.formats.tsa = wants("tsa");
  const bool is_split = job.formats.split_tsa.into != io::flesnet::Split::Into::kOneArchive;
  if (!job.formats.tsa && (job.formats.legacy_tsa || job.formats.zstd_tsa)) {
    throw CLI::ValidationError("--legacy-tsa and --zstd-tsa need --format tsa");
  }
  if (!job.formats.tsa && (is_split || job.publish))
    throw CLI::ValidationError("--link-groups, --build-nodes and --publish need --format tsa");
  if (job.publish_hz && !(*job.publish_hz > 0)) throw CLI::ValidationError("--publish-hz must be above 0");
  if (!job.options.events && job.options.collisions.is_built_in()) throw CLI::RequiredError("--events");
  const Setup setup = io::read_setup(job.setup);
  // A set can be made again from its own setup, unless that adds constants to it.
  if (std::filesystem::exists(job.out / "setup.toml") &&
      io::setup_text(sim::Simulation(setup, job.options).setup(), "") != io::setup_text(setup, ""))
    io::check_spares(job.out / "setup.toml", std::array{job.setup.string()});
  // A bad address is found before the work.
  std::optional<io::flesnet::Replay> replay;
  if (job.publish) replay.emplace(*job.publish, job.formats.split_tsa.parts);
  ProgressLine progress;
  const std::string of_all = job.options.events ? " of " + std::to_string(*job.options.events) : "";
  const auto show = [&](const sim::SetCounts& so_far) {
    progress.show(std::to_string(so_far.collisions) + of_all + " collisions");
  };
  const sim::SetCounts counts = sim::write_set(job.out, setup, job.options, job.formats, show);
  progress.wipe();
  std::cout << job.out.string() << ": " << counts.collisions << " collisions, " << counts.digis << " digis";
  if (counts.has_hits) std::cout << ", " << counts.hits << " hits, " << counts.fake_hits << " of them fake";
  if (counts.hits_dropped > 0) std::cout << "; " << counts.hits_dropped << " more were beyond the hit finder's budget";
  for (std::size_t detector = 0; detector < kDetectorNames.size(); ++detector) {
    const std::uint64_t hits = counts.layer_hits[detector];
    if (hits > 0) std::cout << "; " << hits << ' ' << kDetectorNames[detector] << " hits";
  }
  std::cout << '\n';
  if (replay) publish_set(*replay, job);
}

}  // namespace

void add_simulation_options(CLI::App& command, sim::SimulationOptions& options) {
  for (const sim::NamedOption& named : sim::named_options()) {
    const auto set = [&options, &named](const std::string& text) {
      try {
        named.set(options, text);
        sim::validate(options);
      } catch (const std::invalid_argument& error) {
        throw CLI::ValidationError(error.what());
      }
    };
    const std::string name = "--" + std::string(named.name);
    CLI::Option* option = nullptr;
    if (named.value.empty()) {
      option = command.add_flag_callback(
          name, [set] { set("true"); }, named.meaning);
    } else {
      option = command.add_option_function<std::string>(name, set, named.meaning);
      option->type_name(std::string(named.value))->default_str(named.get(options));
      if (named.is_list()) option->delimiter(',')->multi_option_policy(CLI::MultiOptionPolicy::Join);
    }
    option->group(std::string(named.group));
  }
}

void add_simulate_command(CLI::App& program) {
  const auto job = std::make_shared<SimulateJob>();
  CLI::App& command = *program.add_subcommand("simulate", "Simulate collisions in a detector, with their truth");
  command.add_option("--setup", job->setup, "The detector's setup.toml")->type_name("FILE")->required();
  command.add_option("--out", job->out, "The folder to write, which `fles reco` takes")->type_name("DIR")->required();
  command
      .add_option(
          "--format", job->format_names,
          "Hits as csv; digis as slices, or as flesnet's tsa. With detectors behind the tracker, slices hold hits")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember({"csv", "slices", "tsa"}))
      ->capture_default_str();
  add_archive_options(command, *job);
  command.add_option("--threads", job->options.threads, "CPU threads; 0 or unset: one for each core");
  command
      .add_option_function<std::string>(
          "--menu", [job](const std::string& name) { job->options.collisions.menu = name; },
          "A menu whose channels --embed may name too")
      ->type_name("FILE");
  add_simulation_options(command, job->options);
  command.footer(
      "Examples:\n"
      "  fles simulate --setup config/setup.toml --events 400 --rate 1e7 --embed xi:0.1 --out set\n"
      "  fles simulate --setup config/cbm-muon.toml --collisions central --events 40 --embed jpsi-mumu --out set\n"
      "  fles simulate --setup config/setup.toml --collisions urqmd.f14 --format csv,tsa --out set");
  command.callback([job] { run_simulate(*job); });
}

}  // namespace fles::cli
