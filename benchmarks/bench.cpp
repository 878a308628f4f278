#include "benchmarks/bench.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "benchmarks/chain_bench.hpp"
#include "benchmarks/downstream_bench.hpp"
#include "benchmarks/farm_bench.hpp"
#include "benchmarks/fit_bench.hpp"
#include "benchmarks/pipeline_bench.hpp"
#include "benchmarks/plan_bench.hpp"
#include "benchmarks/ring_bench.hpp"
#include "benchmarks/selection_bench.hpp"
#include "io/setup/settings_file.hpp"

namespace fles::bench {
namespace {

struct Context {
  const Input& input;
  const Setup& setup;
  const Options& options;
  const Cores& cores;
  const Recording& recording;
  ChainBench chain;
};

struct Section {
  std::string name;
  Table (*measure)(Context&);
  bool only_if_named = false;
};

const std::vector<Section> kSections{
    {"pipeline", [](Context& c) { return pipeline(c.input, c.options); }},
    {"daemons", [](Context& c) { return daemon_rates(c.input, c.options); }, true},
    {"plan", [](Context& c) { return plan_check(c.input, c.options); }, true},
    {"fit", [](Context& c) { return fit_ladder(c.setup, c.options, c.cores); }},
    {"fit_batches", [](Context& c) { return fit_batches(c.setup, c.options, c.cores); }},
    {"cpu_stages", [](Context& c) { return c.chain.stages(Backend::kSimd); }},
    {"threads", [](Context& c) { return c.chain.threads(); }},
    {"chain_batches", [](Context& c) { return c.chain.batches(c.cores); }},
    {"rate", [](Context& c) { return c.chain.rates(); }},
    {"length", [](Context& c) { return c.chain.lengths(); }},
    {"finders", [](Context& c) { return c.chain.finders(); }},
    {"selection", [](Context& c) { return selection(c.setup, c.options, c.chain); }},
    {"cpu_selection", [](Context& c) { return tracking_with_selection(c.setup, c.options, c.chain, Backend::kSimd); }},
    {"downstream", [](Context& c) { return downstream(c.setup, c.recording.stream(), c.options); }},
    {"rings", [](Context& c) { return rings(c.options); }},
    {"gpu_stages", [](Context& c) { return c.chain.stages(Backend::kCuda); }},
    {"gpu", [](Context& c) { return c.chain.gpu(); }},
    {"gpu_ckf", [](Context& c) { return c.chain.gpu_ckf(); }},
    {"gpu_selection", [](Context& c) { return tracking_with_selection(c.setup, c.options, c.chain, Backend::kCuda); }},
    {"farm", [](Context& c) { return c.chain.farm_size(); }},
    {"local_farm", [](Context& c) { return local_farm(c.input, c.recording, c.options); }},
    {"transport", [](Context& c) { return transport(c.input, c.recording, c.options); }},
    {"scheduler", [](Context& c) { return scheduler_rate(c.input, c.recording, c.options); }},
    {"beam", [](Context& c) { return scheduler_at_beam(c.input, c.options); }}};

void require_between(const char* name, double value, double low, double high) {
  if (!(value >= low && value <= high)) {
    throw std::invalid_argument(fmt::format("{}: {} is not between {} and {}", name, value, low, high));
  }
}

void check(const Options& options, const Cores& cores) {
  for (const std::string& name : options.sections) {
    if (std::ranges::count(kSections, name, &Section::name) == 0) {
      throw std::invalid_argument("there is no section '" + name + "'");
    }
  }
  validate(options.menu);
  require_between("threads (one a logical core)", options.resources.threads, 1, cores.count());
  require_between("seconds", options.seconds, 0, 3600);
  for (const int size : options.batch_sizes) require_between("batch size", size, 1, 1e5);
  for (const double mhz : options.rates_mhz) require_between("rate in MHz", mhz, 1e-3, 1e3);
  require_between("CPU collisions", static_cast<double>(options.cpu_collisions), 1, 1e5);
  require_between("GPU collisions", static_cast<double>(options.gpu_collisions), 0, 1e6);
}

}  // namespace

std::vector<std::string> section_names() {
  std::vector<std::string> names(kSections.size());
  std::ranges::transform(kSections, names.begin(), &Section::name);
  return names;
}

Report run(const Input& input, Options options, const std::function<void(const std::string&)>& print) {
  const Cores cores;
  if (options.resources.threads == 0) options.resources.threads = cores.count();
  check(options, cores);
  const Recording recording(input.setup, input.hits, input.collisions);
  Context context{input, input.setup, options, cores, recording, {input.setup, recording, options}};

  Report report{cores.processor(), cores.count(),
                input.name,        static_cast<std::int64_t>(input.hits.size()),
                input.collisions,  io::describe_finder(options.settings)};
  print(heading_text(report));
  for (const auto& [name, measure, only_if_named] : kSections) {
    if (options.sections.empty() ? only_if_named : std::ranges::count(options.sections, name) == 0) continue;
    print('\n' + to_text(report.tables.emplace_back(measure(context))));
  }
  return report;
}

}  // namespace fles::bench
