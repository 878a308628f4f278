#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "cli/convert_job.hpp"
#include "cli/reco_job.hpp"
#include "cli/shipped_setup.hpp"
#include "cli/simulation_options.hpp"
#include "io/files/file_error.hpp"
#include "io/setup/menu_file.hpp"
#include "io/setup/settings_file.hpp"
#include "io/setup/setup_file.hpp"
#include "io/text/numbers.hpp"
#include "reco/data/time.hpp"
#include "reco/tracking/chain/defaults.hpp"
#include "reco/tracking/ckf/limits.hpp"

namespace fles::cli {
namespace {

constexpr int kMaxThreads = 4096;
constexpr int kMaxTimeslices = 1'000'000'000;
constexpr double kShortestDurationS = 0.001;
constexpr double kLongestDurationS = 1e9;
/// Leaves room to round a slice up and add it to any time.
constexpr std::int64_t kMaxSliceNs = kMaxTimeNs / 2;

/// Unlike CLI11, this takes "1e6", and does not read "0100" as octal.
std::int64_t parse_slice_ns(const std::string& text) {
  std::int64_t ns = 0;
  if (!io::parse_number(text, ns) || ns < 1 || ns > kMaxSliceNs) {
    throw CLI::ValidationError("--slice-ns", text + " is not a whole number from 1 to 2^61");
  }
  return ns;
}

std::string refuse_empty_name(const std::string& name) { return name.empty() ? "the name is empty" : ""; }

void print_all(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    throw io::FileError::from_errno("standard output", "write");
}

void add_limit_option(CLI::App& command, const CkfLimit& limit, Settings& settings) {
  std::string option = "--ckf-" + std::string(limit.name);
  std::ranges::replace(option, '_', '-');
  const auto set = [option, &limit, &settings](const std::string& text) {
    if (settings.method != Finder::kCkf) throw CLI::ValidationError(option, "it needs --finder ckf");
    double value = 0;
    if (!io::parse_number(text, value)) throw CLI::ValidationError(option, text + " is not a number");
    try {
      limit.set(settings.ckf, value);
    } catch (const std::invalid_argument& error) {
      throw CLI::ValidationError(option, error.what() + (", not " + text));
    }
  };
  command.add_option_function<std::string>(option, set, std::string(limit.meaning))
      ->type_name("NUMBER")
      ->default_str(limit.text_in(settings.ckf))
      ->group("Limits for --finder ckf");
}

void add_simulator_as_input(CLI::App& command, farm::InputChoice& input) {
  const auto options = std::make_shared<sim::SimulationOptions>();
  const std::size_t earlier = command.get_options().size();
  add_simulation_options(command, *options);
  const std::vector<CLI::Option*> all = command.get_options();
  // Declared last, so that it is called back when the options and the setup are known.
  CLI::Option* const simulate = command.add_flag_callback(
      "--simulate",
      [&input, options] {
        input.simulation = *options;
        if (input.setup.empty()) input.setup = shipped_setup();
      },
      "Take digis from the simulator in place of INPUT; without --events, until Ctrl-C");
  simulate->excludes("INPUT");
  for (CLI::Option* option : std::span(all).subspan(earlier)) option->needs(simulate);
}

}  // namespace

void add_finder_options(CLI::App& command, Settings& settings) {
  // CLI11 calls back in the order of declaration, so the limits see the finder wherever it stands on the line.
  command
      .add_option_function<std::string>(
          "--finder", [&settings](const std::string& name) { settings.method = finder_named(name).value(); },
          "The cellular automaton, or the combinatorial Kalman filter")
      ->check(CLI::IsMember(finder_names()))
      ->default_str(std::string(name_of(settings.method)));
  command
      .add_option_function<std::string>(
          "--settings",
          [&settings](const std::string& name) { io::read_settings(std::filesystem::path(name), settings); },
          "The finder's passes and cuts; unset: those that `fles settings` prints")
      ->check(refuse_empty_name)
      ->type_name("FILE");
  for (const CkfLimit& limit : kCkfLimits) add_limit_option(command, limit, settings);
}

void add_menu_options(CLI::App& command, io::MenuChoice& menu) {
  command
      .add_option_function<std::string>(
          "--menu", [&menu](const std::string& name) { menu.file = name; },
          "The decays and trigger lines; unset: those that `fles menu` prints")
      ->check(refuse_empty_name)
      ->type_name("FILE");
  command
      .add_option_function<std::string>(
          "--keep", [&menu](const std::string& name) { menu.keep = io::keep_named(name).value(); },
          "Store everything, or only the selected events; unset: as the menu says")
      ->check(CLI::IsMember(std::vector<std::string>(io::kKeepNames.begin(), io::kKeepNames.end())));
}

void add_overwrite_option(CLI::App& command, bool& overwrite) {
  command.add_flag("--overwrite", overwrite, "Remove the store files of an earlier run, instead of moving them aside");
}

void add_format_option(CLI::App& command, io::ResultFormats& formats) {
  const auto choose = [&formats](const std::vector<std::string>& names) {
    formats = {.csv = std::ranges::count(names, "csv") > 0, .hdf5 = std::ranges::count(names, "hdf5") > 0};
  };
  command.add_option_function<std::vector<std::string>>("--format", choose, "The tables' formats, such as csv,hdf5")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->transform(CLI::IsMember({"csv", "hdf5"}, CLI::ignore_case))
      ->type_name("TEXT")
      ->default_str("csv");
}

void add_out_option(CLI::App& command, std::filesystem::path& out, const std::string& help) {
  command.add_option("--out", out, help)->required()->check(refuse_empty_name)->type_name("DIR");
}

void add_threads_option(CLI::App& command, int& threads) {
  command.add_option("--threads", threads, "CPU threads; 0 or unset: one for each core")
      ->check(CLI::Range(0, kMaxThreads).description(""));
}

void add_resource_options(CLI::App& command, Resources& resources) {
  add_threads_option(command, resources.threads);
  command.add_option("--instruction-set", resources.instruction_set,
                     "For simd: sse2, avx2 or avx512; unset: the widest that the CPU has");
  command.add_option("--gpus", resources.gpus, "For cuda: GPU numbers, such as 0,2; unset: all")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("--opencl-device", resources.opencl_device,
                     "For opencl: a device's number, or a part of its name; unset: a GPU if there is one");
}

void add_input_options(CLI::App& command, farm::InputChoice& input) {
  command
      .add_option("INPUT", input.from,
                  "A table of hits, a slice file, a folder from `fles simulate`, flesnet's .tsa or .msa files (%n "
                  "stands for a number), or live data at tcp://HOST:PORT or shm://NAME")
      ->check(refuse_empty_name)
      ->type_name("");
  command
      .add_option("--setup", input.setup,
                  "The detector's setup.toml; unset: the folder's, or with --simulate the shipped one")
      ->check(refuse_empty_name)
      ->type_name("FILE");
  command.add_option("--mapping", input.mapping, "The cabling of flesnet's data; unset: mapping.toml beside them")
      ->type_name("FILE");
  command
      .add_option("--downstream", input.downstream,
                  "Hits of the detectors behind the tracker, beside digis; unset: downstream.slices beside those")
      ->type_name("FILE");
  command.add_option("--timeslices", input.timeslices, "End flesnet's data after so many")
      ->check(CLI::Range(1, kMaxTimeslices).description(""));
  command.add_option("--duration", input.duration_s, "End a publisher's data, or an endless simulation, after so long")
      ->check(CLI::Range(kShortestDurationS, kLongestDurationS).description(""))
      ->type_name("SECONDS");
  add_simulator_as_input(command, input);
  command.parse_complete_callback([&input] {
    if (input.from.empty() && !input.simulation) throw CLI::RequiredError("INPUT or --simulate");
  });
}

void add_job_options(CLI::App& command, JobOptions& options) {
  add_input_options(command, options.input);
  command.add_option("--conditions", options.input.conditions, "Setups and mappings that hold for ranges of time")
      ->check(refuse_empty_name)
      ->type_name("FILE");
  add_out_option(command, options.out, "The folder for the result");
  add_overwrite_option(command, options.overwrite);
  add_format_option(command, options.formats);
  command
      .add_option_function<std::string>(
          "--backend", [&options](const std::string& name) { options.resources.backend = backend_named(name).value(); },
          "Where the work runs; auto takes a GPU if there is one")
      ->check(CLI::IsMember(backend_names()))
      ->default_str("auto");
  add_resource_options(command, options.resources);
  command.add_flag_callback(
      "--no-pin", [&options] { options.resources.pin = false; }, "Let the system move threads between all cores");
  add_finder_options(command, options.settings);
  add_menu_options(command, options.menu);
  command
      .add_option_function<std::string>(
          "--slice-ns", [&options](const std::string& text) { options.slice_ns = parse_slice_ns(text); },
          "The length of a time slice, rounded up to whole windows; it changes no table")
      ->type_name("NS");
}

void add_reco_command(CLI::App& program) {
  const auto options = std::make_shared<JobOptions>();
  CLI::App& command = *program.add_subcommand("reco", "Reconstruct and select collisions in one process");
  add_job_options(command, *options);
  command.footer(
      "Example:\n  fles reco --setup setup.toml hits.csv --out out --format csv\n"
      "  fles reco --simulate --events 100 --rate 1e7 --out out");
  command.callback([options] { run_reco_job(*options); });
}

void add_convert_command(CLI::App& program) {
  const auto options = std::make_shared<ConvertOptions>();
  CLI::App& command = *program.add_subcommand("convert", "Turn any input into a slice file, or into a table of hits");
  add_input_options(command, options->input);
  command.add_option("--out", options->out, "A table of hits if it ends in .csv, and otherwise a slice file")
      ->required()
      ->check(refuse_empty_name)
      ->type_name("FILE");
  command.add_flag("--hits", options->find_hits, "Put the hits of the digis into the slice file, and not the digis");
  command.footer(
      "Example:\n  fles convert --setup setup.toml hits.csv --out hits.slices\n"
      "  fles convert --simulate --events 100 --out digis.slices");
  command.callback([options] { run_convert_job(*options); });
}

void add_menu_command(CLI::App& program) {
  CLI::App& command = *program.add_subcommand("menu", "Print the default menu of decays and trigger lines");
  command.footer("Example:\n  fles menu > my-menu.toml");
  command.callback([] { print_all(io::default_menu_text()); });
}

void add_settings_command(CLI::App& program) {
  const auto setup = std::make_shared<std::filesystem::path>();
  CLI::App& command = *program.add_subcommand("settings", "Print the finder's default passes and cuts");
  command.add_option("--setup", *setup, "The detector that they are for; unset: any with a target and a field")
      ->type_name("FILE");
  command.footer("Example:\n  fles settings --setup setup.toml > my-settings.toml");
  command.callback([setup] {
    Settings settings;
    if (!setup->empty()) settings.passes = default_passes(io::read_setup(*setup));
    print_all(io::settings_text(settings));
  });
}

}  // namespace fles::cli
