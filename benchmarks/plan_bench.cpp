#include "benchmarks/plan_bench.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "benchmarks/raw_farm_bench.hpp"
#include "io/flesnet/sts_words.hpp"
#include "scheduler/model/simulation.hpp"

namespace fles::bench {
namespace {

namespace model = scheduler::model;

constexpr const char* kNeedsDigis = "this section needs an input of STS digis or raw data";

/// The archives, and the costs that runs on them have shown.
class Calibration {
 public:
  Calibration(const Input& input, const Options& options)
      : whole(input, options, 1, 200 * static_cast<double>(options.cpu_collisions)),
        thin(input, options, kThinning, 1500 * static_cast<double>(options.cpu_collisions)),
        brief(input, options, 1, 20 * static_cast<double>(options.cpu_collisions)) {
    const FarmRun bulk = whole.run_further({{1, 1, 1, 1}, 256});
    const FarmRun chatter = thin.run_further({{kChatterSources, 1, 1, 1}, 64});
    const FarmRun all_kept = brief.run_further({{1, 1, 1, 1}, 256, Keep::kAll});
    for (std::size_t role = 0; role < kRoleNames.size(); ++role) {
      const Work large = role == kStore ? work_of(role, brief, all_kept, 1) : work_of(role, whole, bulk, 1);
      daemons.*model::kThroughputOfRole.at(role) = solve(large, work_of(role, thin, chatter, kChatterSources));
    }
  }

  RawFarm whole;
  RawFarm thin;   ///< It has few links, so its slices cost little but their messages.
  RawFarm brief;  ///< For workers that reconstruct.
  model::Daemons daemons;

 private:
  static constexpr std::size_t kThinning = 32;
  static constexpr int kChatterSources = 4;

  struct Work {
    double bytes, messages, cpu_seconds;
  };

  static Work work_of(std::size_t role, const RawFarm& farm, const FarmRun& run, int sources) {
    const double collisions = run.collisions + run.slices * model::Design().halo_ns / farm.ns_per_collision();
    const double messages = role == kSource ? sources : role == kBuilder ? model::messages_of_a_builder(sources) : 1;
    return {role == kStore ? run.stored_bytes : collisions * farm.digis_per_collision() * sizeof(Word),
            run.slices * messages, run.cpu_seconds.at(role)};
  }

  /// On a tiny input, chance may leave one of the two costs with no time.
  static model::Throughput solve(const Work& large, const Work& many) {
    const double determinant = large.bytes * many.messages - many.bytes * large.messages;
    const double s_per_byte = (large.cpu_seconds * many.messages - many.cpu_seconds * large.messages) / determinant;
    const double s_per_message = (many.cpu_seconds * large.bytes - large.cpu_seconds * many.bytes) / determinant;
    return {1e-9 / std::max(1e-12, s_per_byte), 1e6 * std::max(0.0, s_per_message)};
  }
};

/// The model's beam is as slow as the real one is paced.
model::Design design_of(const FarmShape& shape, const RawFarm& farm, const FarmRun& run, const model::Daemons& daemons,
                        double rate_hz) {
  model::Design design{.costs = {.hits = farm.digis_per_collision(), .bytes_per_hit = sizeof(Word)},
                       .daemons = daemons,
                       .beam = {.rate_hz = rate_hz, .fluctuates = false},
                       .nodes = {.cpu = shape.daemons[kWorker]},
                       .cores_per_node = 1,
                       .slots = shape.slots,
                       .network = {.sources = shape.daemons[kSource],
                                   .builders = shape.daemons[kBuilder],
                                   .stores = shape.daemons[kStore]},
                       .failures = {.mtbf_h = 1e12},
                       // The daemons round a slice up to whole windows.
                       .slice_collisions = run.collisions / run.slices};
  design.halo_ns *= 1e9 / rate_hz / farm.ns_per_collision();
  design.costs.result_bytes = shape.keep ? run.stored_bytes / run.collisions : 0;
  return design;
}

void add_comparison(Table& table, const FarmShape& shape, const std::string& input, const std::string& figure,
                    double forecast, double measured) {
  table.rows.push_back(
      {fmt::format("{} {}", fmt::join(shape.daemons, "-"), input), figure, forecast, measured, forecast / measured});
}

/// A replay, against a live beam that is too slow to make anything wait.
void compare_cpu_seconds(const FarmShape& shape, RawFarm& farm, const std::string& input, const model::Daemons& daemons,
                         double core_ms, Table& table) {
  constexpr double kSlowHz = 100;
  const FarmRun run = farm.run_further(shape);
  model::Design design = design_of(shape, farm, run, daemons, kSlowHz);
  design.costs.core_ms = core_ms;
  const model::Forecast forecast = model::simulate(design);
  const std::array loads{forecast.source_load, forecast.builder_load, forecast.worker_intake_load + forecast.load,
                         forecast.store_load};
  for (std::size_t role = 0; role < kRoleNames.size(); ++role) {
    // Too little to tell from the daemon's heartbeats and its end.
    if (shape.keep.has_value() ? role != kWorker : role == kStore && input == "whole") continue;
    add_comparison(table, shape, input, fmt::format("CPU seconds of the {}s", kRoleNames.at(role)),
                   loads.at(role) * shape.daemons.at(role) * run.collisions / kSlowHz, run.cpu_seconds.at(role));
  }
}

/// Without the start, in which the backlog grows, and the end, at which it is worked off.
double share_done(const std::vector<bool>& is_done) {
  const auto first = is_done.begin() + std::ssize(is_done) / 4;
  const auto end = is_done.end() - std::ssize(is_done) / 10;
  return static_cast<double>(std::count(first, end, true)) / static_cast<double>(end - first);
}

void compare_live(const FarmShape& shape, RawFarm& farm, const model::Daemons& daemons, Table& table) {
  const FarmRun run = farm.run(shape);
  const double rate_hz = shape.slices_per_s * shape.slice_collisions;
  model::Design design = design_of(shape, farm, run, daemons, rate_hz);
  design.costs.core_ms = shape.sleep_ms / design.slice_collisions.value();
  design.buffer_gb = 1e-3 * kLiveBufferMb;
  add_comparison(table, shape, fmt::format("live, {} slots", shape.slots),
                 fmt::format("collisions a second, of {:.0f}", rate_hz), model::simulate(design).collisions_per_s,
                 rate_hz * share_done(run.is_done));
}

}  // namespace

Table daemon_rates(const Input& input, const Options& options) {
  Table table{"daemons", "What one daemon moves in a second of CPU time", {"role", "gb_per_s", "message_us"}};
  if (!fits_an_archive(input.digis)) {
    table.notes.emplace_back(kNeedsDigis);
    return table;
  }
  const model::Daemons daemons = Calibration(input, options).daemons;
  for (std::size_t role = 0; role < kRoleNames.size(); ++role) {
    const model::Throughput& daemon = daemons.*model::kThroughputOfRole.at(role);
    table.rows.push_back({kRoleNames.at(role), daemon.gb_per_s, daemon.message_us});
  }
  return table;
}

Table plan_check(const Input& input, const Options& options) {
  Table table{"plan", "The model of fles plan beside real farms", {"shape", "figure", "forecast", "measured", "ratio"}};
  if (!fits_an_archive(input.digis)) {
    table.notes.emplace_back(kNeedsDigis);
    return table;
  }
  Calibration costs(input, options);
  const model::Daemons& daemons = costs.daemons;
  constexpr double kNoComputing = 1e-6;
  compare_cpu_seconds({{4, 2, 2, 1}, 256}, costs.whole, "whole", daemons, kNoComputing, table);
  compare_cpu_seconds({{2, 1, 1, 1}, 128}, costs.whole, "whole", daemons, kNoComputing, table);
  compare_cpu_seconds({{6, 2, 3, 2}, 128}, costs.thin, "thin", daemons, kNoComputing, table);
  const FarmRun alone = costs.brief.run_further({{1, 1, 1, 1}, 256, Keep::kSelected});
  const double core_ms = 1000 * alone.cpu_seconds[kWorker] / alone.collisions;
  compare_cpu_seconds({{3, 2, 2, 1}, 128, Keep::kSelected}, costs.brief, "reconstructed", daemons, core_ms, table);
  compare_live({.daemons = {4, 1, 4, 1}, .slice_collisions = 256, .slices_per_s = 60, .sleep_ms = 50}, costs.thin,
               daemons, table);
  compare_live({.daemons = {4, 2, 3, 1}, .slice_collisions = 256, .slices_per_s = 60, .sleep_ms = 100}, costs.thin,
               daemons, table);
  compare_live({.daemons = {4, 1, 6, 2}, .slice_collisions = 256, .slots = 1, .slices_per_s = 60, .sleep_ms = 150},
               costs.thin, daemons, table);
  table.notes.push_back(fmt::format("a collision takes a worker {:.3g} ms, and leaves {:.0f} bytes in the store",
                                    core_ms, alone.stored_bytes / alone.collisions));
  table.notes.emplace_back("a shape gives the sources, builders, workers and stores");
  return table;
}

}  // namespace fles::bench
