#include "benchmarks/raw_farm_bench.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <set>
#include <thread>

#include "services/runtime/signals.hpp"
#include "services/store/stored_run.hpp"

namespace fles::bench {
namespace {

double cpu_seconds_of_ended_children() {
  rusage usage{};
  ::getrusage(RUSAGE_CHILDREN, &usage);
  return static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         1e-6 * static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

/// Workers that are started meanwhile sleep for each slice.
class WorkerSleep {
 public:
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads the environment.
  explicit WorkerSleep(int ms) { ::setenv("FLES_DRILL", ("delay_ms=" + std::to_string(ms)).c_str(), 1); }
  ~WorkerSleep() { ::unsetenv("FLES_DRILL"); }
  // NOLINTEND(concurrency-mt-unsafe)
  WorkerSleep(const WorkerSleep&) = delete;
  WorkerSleep& operator=(const WorkerSleep&) = delete;
};

void read_stores(const std::filesystem::path& folder, FarmRun& run) {
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(folder))
    run.stored_bytes += entry.is_regular_file() ? static_cast<double>(entry.file_size()) : 0;
  farm::StoredRun stored(folder, false);
  while (const proto::Record* const record = stored.next()) run.is_done.push_back(record->has_result());
  run.slices = static_cast<double>(run.is_done.size());
}

}  // namespace

RawFarm::RawFarm(const Input& input, const Options& options, std::size_t module_step, double least_collisions)
    : short_{{input, options}}, long_{{input, options}} {
  const std::set<std::uint32_t> all(input.digis.address.begin(), input.digis.address.end());
  std::set<std::uint32_t> chosen;
  for (std::size_t number = 0; const std::uint32_t address : all) {
    if (number++ % module_step == 0) chosen.insert(address);
  }
  Input part{.name = {}, .setup = {}, .hits = {}, .collisions = input.collisions};
  for (std::size_t row = 0; row < input.digis.size(); ++row) {
    if (chosen.contains(input.digis.address[row])) part.digis.push_back(input.digis[row]);
  }
  constexpr double kShortShare = 0.1;
  // Even a tiny one must have more slices than the short one.
  constexpr double kLeastMore = 512;
  short_.collisions = short_.testbed.write_archive(part, kShortShare * least_collisions);
  long_.collisions = long_.testbed.write_archive(part, std::max(least_collisions, short_.collisions + kLeastMore));
  const auto each = static_cast<double>(input.collisions);
  digis_per_collision_ = static_cast<double>(part.digis.size()) / each;
  // As write_copies() lays them out.
  ns_per_collision_ =
      (static_cast<double>(part.digis.time_ns.back() - part.digis.time_ns.front()) * (1 + 1 / each) + 1) / each;
}

FarmRun RawFarm::run_further(const FarmShape& shape) {
  const FarmRun less = run_on(short_, shape);
  FarmRun run = run_on(long_, shape);
  run.collisions -= less.collisions;
  run.slices -= less.slices;
  run.stored_bytes -= less.stored_bytes;
  for (std::size_t role = 0; role < kRoleNames.size(); ++role) run.cpu_seconds.at(role) -= less.cpu_seconds.at(role);
  return run;
}

FarmRun RawFarm::run_on(Archive& archive, const FarmShape& shape) const {
  Testbed& testbed = archive.testbed;
  farm::Config& config = testbed.config;
  config.farm.shared_memory = false;
  config.farm.sources = shape.daemons[kSource];
  config.farm.builders = shape.daemons[kBuilder];
  config.farm.workers = shape.daemons[kWorker];
  config.farm.stores = shape.daemons[kStore];
  const double slice_ns = shape.slice_collisions * ns_per_collision_;
  config.farm.slice_ns = std::llround(slice_ns);
  config.worker.reconstruct = shape.keep.has_value();
  config.worker.room.slots = shape.slots;
  config.selection.keep = shape.keep.value_or(Keep::kSelected);
  config.source = {};
  if (shape.slices_per_s > 0) {
    config.source.pace = 1e-9 * slice_ns * shape.slices_per_s;
    config.source.buffer_mb = kLiveBufferMb;
    config.source.timeout_s = config.farm.timeout_s;
  }

  const WorkerSleep sleep(shape.sleep_ms);
  Testbed::Process& scheduler = testbed.start_daemon("scheduler");
  std::vector<std::pair<std::size_t, Testbed::Process*>> running;
  FarmRun run{.collisions = archive.collisions};
  for (std::size_t role = 0; role < kRoleNames.size(); ++role) {
    for (int id = 0; id < shape.daemons.at(role); ++id)
      running.emplace_back(role, &testbed.start_daemon(kRoleNames.at(role), {"--id", std::to_string(id)}));
  }
  for (; !running.empty(); std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
    farm::check_stop_signals();
    std::erase_if(running, [&](const auto& daemon) {
      const double before = cpu_seconds_of_ended_children();
      if (!daemon.second->child.has_ended()) return false;
      run.cpu_seconds.at(daemon.first) += cpu_seconds_of_ended_children() - before;
      if (daemon.second->child.exit_code() != 0) testbed.check();
      return true;
    });
    if (scheduler.child.has_ended() && scheduler.child.exit_code() != 0) testbed.check();
  }
  testbed.wait_for_end(scheduler);
  read_stores(config.output.folder, run);
  std::filesystem::remove_all(config.output.folder);
  return run;
}

}  // namespace fles::bench
