#include "benchmarks/pipeline_bench.hpp"

#include <fmt/format.h>

#include "benchmarks/testbed.hpp"
#include "benchmarks/timing.hpp"
#include "reco/backends/cuda/executor.hpp"
#include "services/runtime/replay.hpp"

namespace fles::bench {
namespace {

std::vector<Profile::Entry> profile_of(const farm::InputChoice& choice, const Setup& setup, const Options& options,
                                       Resources resources) {
  Profile profile;
  resources.profile = &profile;
  Menu menu = options.menu;
  menu.keep = Keep::kSelected;
  const farm::InputForm form = farm::form_of(choice, setup);
  Pipeline stages(setup, menu, options.settings, resources, form.mapping);
  const auto replay = [&] {
    io::Stream stream = farm::open_input(choice, setup);
    farm::replay(stream, form, std::nullopt, stages, [](const SliceInput& /*input*/, const SliceOutput& /*output*/) {});
  };
  return best_profile(replay, profile, options.seconds, "host: reading, steering, collecting");
}

}  // namespace

Table pipeline(const Input& input, const Options& options) {
  // Long enough that the start of a command does not spoil the difference between two runs.
  constexpr std::int64_t kCpuLength = 10;
  constexpr std::int64_t kGpuCollisions = 200'000;
  constexpr double kShortShare = 0.1;

  Table table{"pipeline",
              "From raw data to stored decisions",
              {"backend", "threads", "work", "us_per_collision", "collisions_per_s"}};
  if (!fits_an_archive(input.digis)) {
    table.notes.emplace_back("this section needs an input of STS digis or raw data");
    return table;
  }
  const int threads = options.resources.threads;
  const GpuSearch search = find_gpus(options.resources.gpus);
  for (const Backend backend : {Backend::kSimd, Backend::kCuda}) {
    const bool on_gpu = backend == Backend::kCuda;
    if (on_gpu && search.gpus.empty()) continue;
    const std::int64_t gpu_collisions = options.gpu_collisions > 0 ? options.gpu_collisions : kGpuCollisions;
    const auto wanted = static_cast<double>(on_gpu ? gpu_collisions : kCpuLength * options.cpu_collisions * threads);
    Testbed brief(input, options);
    Testbed full(input, options);
    const double few = brief.write_archive(input, kShortShare * wanted);
    const double many = full.write_archive(input, std::max(wanted, few + 1));
    const std::string name(name_of(backend));
    for (const CommandTimes& times : time_commands(brief, full, name, options)) {
      table.rows.push_back(
          {name, threads, "fles " + times.command, 1e6 / times.rate(many - few), times.rate(many - few)});
    }
    Resources one = options.on(backend, 1);
    if (on_gpu) one.gpus = {search.gpus.front().number};
    for (const Profile::Entry& stage : profile_of(brief.config.input, input.setup, options, one)) {
      if (stage.seconds > 0)
        table.rows.push_back({name, 1, stage.name, 1e6 * stage.seconds / few, few / stage.seconds});
    }
    table.notes.push_back(
        fmt::format("{}: {:.0f} collisions less {:.0f}", on_gpu ? search.gpus.front().name : name, many, few));
  }
  if (search.gpus.empty()) table.notes.push_back(search.why_none);
  return table;
}

}  // namespace fles::bench
