#include <CLI/CLI.hpp>
#include <iostream>
#include <memory>

#include "benchmarks/bench.hpp"
#include "cli/commands.hpp"
#include "cli/shipped_setup.hpp"
#include "io/files/output_file.hpp"
#include "io/files/own_files.hpp"
#include "io/setup/menu_file.hpp"
#include "reco/hit_finder.hpp"

namespace fles::cli {
namespace {

constexpr std::int64_t kSimulatedCollisions = 32;

struct BenchJob {
  farm::InputChoice input;
  std::int64_t collisions = kSimulatedCollisions;
  io::MenuChoice menu;
  std::filesystem::path json;
  bench::Options options;
};

void read_all(const farm::InputChoice& choice, bench::Input& all) {
  if (farm::is_endless(choice)) throw std::invalid_argument("the input of a benchmark must have an end");
  const auto drain = []<class Table>(io::Feed<Table>& feed) {
    Table rows;
    feed.read_before(io::Feed<Table>::kEnd, rows);
    if (!feed.fault().empty()) throw std::runtime_error(feed.fault());
    return rows;
  };
  io::Stream input = farm::open_input(choice, all.setup, {.unpack = true});
  if (auto* const hits = std::get_if<io::Feed<Hits>>(&input.main())) {
    all.hits = drain(*hits);
  } else {
    all.digis = drain(std::get<io::Feed<Digis>>(input.main()));
    all.hits = HitFinder(all.setup).run(all.digis);
  }
}

void run_bench(const BenchJob& job) {
  // A file that cannot be written should not cost a whole run.
  std::optional<io::OutputFile> json;
  if (!job.json.empty()) {
    io::check_replaceable(job.json, "\"logical_cores\"");
    json.emplace(job.json);
  }
  const Setup setup = farm::setup_of(job.input);
  bench::Options options = job.options;
  const io::MenuFile menu = io::read_menu(job.menu);
  options.menu = menu.menu;
  options.shipped_folder = shipped_setup().parent_path();
  const std::string name = job.input.simulation ? "a simulation at 10 MHz" : job.input.from.front();
  bench::Input input{name, setup, {}, job.collisions, std::filesystem::read_symlink("/proc/self/exe"), menu.text};
  read_all(job.input, input);
  const bench::Report report =
      bench::run(input, options, [](const std::string& text) { std::cout << text << std::flush; });
  if (!json) return;
  json->write(bench::to_json(report));
  json->sync();
  json->publish();
}

}  // namespace

void add_bench_command(CLI::App& program) {
  const auto job = std::make_shared<BenchJob>();
  bench::Options& options = job->options;
  CLI::App& command =
      *program.add_subcommand("bench", "Measure the speed of whole commands and of their stages on this machine");
  const auto add_list = [&](const char* name, auto& values, const char* help) {
    return command.add_option(name, values, help)->delimiter(',')->allow_extra_args(false);
  };
  auto* const hits =
      command.add_option("INPUT", job->input.from, "A file of hits or digis; unset: 32 simulated collisions")
          ->type_name("FILE");
  hits->needs(command.add_option("--setup", job->input.setup, "Its setup.toml")->type_name("FILE")->needs(hits));
  hits->needs(command.add_option("--collisions", job->collisions, "How many collisions it holds")->needs(hits));
  add_list("--sections", options.sections, "What to measure; unset: all")->check(CLI::IsMember(bench::section_names()));
  add_finder_options(command, options.settings);
  command
      .add_option_function<std::string>(
          "--menu", [&menu = job->menu](const std::string& name) { menu.file = name; },
          "The decays and trigger lines; unset: those that `fles menu` prints")
      ->type_name("FILE");
  command
      .add_option("--ring-events", options.ring_events, "A file of RICH events for the section rings; unset: simulated")
      ->type_name("FILE")
      ->check(CLI::ExistingFile);
  command.add_option("--json", job->json, "Also write the report to this file")->type_name("FILE");
  command.add_option("--seconds", options.seconds, "How long to repeat each measurement")->capture_default_str();
  add_list("--batch-sizes", options.batch_sizes, "Tracks or collisions a thread")->capture_default_str();
  add_list("--rates", options.rates_mhz, "Collision rates in MHz")->capture_default_str();
  command.add_option("--cpu-collisions", options.cpu_collisions, "Repeat the input to so many for each thread")
      ->capture_default_str();
  command.add_option("--gpu-collisions", options.gpu_collisions, "The same for the GPU; unset: what fills it twice");
  add_resource_options(command, options.resources);
  command.footer("Example:\n  fles bench --sections fit,cpu_stages --json bench.json");
  command.callback([job, hits] {
    if (hits->empty()) {
      job->input.setup = shipped_setup();
      job->input.simulation = sim::SimulationOptions{.events = kSimulatedCollisions, .beam = {.rate_hz = 1e7}};
    }
    run_bench(*job);
  });
}

}  // namespace fles::cli
