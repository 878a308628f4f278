#include "benchmarks/chain_bench.hpp"

#include <fmt/core.h>

#include <cmath>

#include "benchmarks/timing.hpp"
#include "reco/backends/cuda/executor.hpp"
#include "reco/profile.hpp"

namespace fles::bench {
namespace {

/// Collisions a second.
double best_rate(Reconstructor& reconstructor, const Stream& stream, Tracks& result, double seconds) {
  return stream.collisions / best_time([&] { reconstruct(reconstructor, stream, result); }, seconds);
}

std::int64_t whole(double number) { return std::llround(number); }

}  // namespace

void reconstruct(Reconstructor& reconstructor, const Stream& stream, Tracks& result) {
  const WindowGrid& grid = reconstructor.windows();
  const TimeRange all{grid.core(grid.window_at(stream.hits.time_ns.front())).begin_ns,
                      grid.core(grid.window_at(stream.hits.time_ns.back())).end_ns};
  reconstructor.run(stream.hits, all, result);
}

Reconstructor ChainBench::on(Backend backend, int threads) const {
  return Reconstructor(setup_, options_.settings, options_.on(backend, threads));
}

Stream ChainBench::cpu_stream(int threads) const {
  return recording_.repeated(static_cast<double>(options_.cpu_collisions * threads));
}

Stream ChainBench::gpu_stream(const Reconstructor& reconstructor) const {
  const double filling = 2 * static_cast<double>(reconstructor.preferred_hits()) / recording_.hits_per_collision();
  return recording_.repeated(options_.gpu_collisions > 0 ? static_cast<double>(options_.gpu_collisions) : filling);
}

std::vector<double> ChainBench::costs(const std::vector<Stream>& streams, std::vector<Tracks>& results) const {
  Reconstructor reconstructor = on(Backend::kSimd, 1);
  results.resize(streams.size());
  std::vector<Job> jobs;
  for (std::size_t i = 0; i < streams.size(); ++i) {
    jobs.emplace_back([&, i] { reconstruct(reconstructor, streams[i], results[i]); });
  }
  std::vector<double> times = best_times(jobs, options_.seconds);
  for (std::size_t i = 0; i < streams.size(); ++i) times[i] *= 1e3 / streams[i].collisions;
  return times;
}

Table ChainBench::stages(Backend backend) const {
  const bool on_gpu = backend == Backend::kCuda;
  Table table{on_gpu ? "gpu_stages" : "cpu_stages",
              on_gpu ? "The stages on one GPU stream" : "The stages on one core",
              {"stage", "calls", "us_per_collision", "percent"}};
  Profile profile;
  Resources resources = options_.on(backend, 1);
  resources.profile = &profile;
  if (on_gpu) {
    const GpuSearch search = find_gpus(resources.gpus);
    if (search.gpus.empty()) {
      table.notes.push_back(search.why_none);
      return table;
    }
    resources.gpus = {search.gpus.front().number};
  }
  Reconstructor reconstructor(setup_, options_.settings, resources);
  const Stream stream = on_gpu ? gpu_stream(reconstructor) : cpu_stream(1);

  Tracks result;
  const std::vector<Profile::Entry> entries = best_profile([&] { reconstruct(reconstructor, stream, result); }, profile,
                                                           options_.seconds, "host: checking, loading, collecting");
  const double total = entries.back().seconds;
  for (const auto& [name, calls, seconds] : entries) {
    table.rows.push_back(
        {name, static_cast<std::int64_t>(calls), 1e6 * seconds / stream.collisions, 100 * seconds / total});
  }
  table.notes.push_back(fmt::format("{}, {} collisions", reconstructor.description(), whole(stream.collisions)));
  return table;
}

Table ChainBench::threads() {
  Table table{"threads", "The chain against threads", {"threads", "collisions_per_s", "speed_up", "efficiency"}};
  double alone = 0;
  for (const int threads : thread_counts(options_.resources.threads)) {
    Reconstructor reconstructor = on(Backend::kSimd, threads);
    Tracks result;
    const double rate = best_rate(reconstructor, cpu_stream(threads), result, options_.seconds);
    if (threads == 1) alone = rate;
    table.rows.push_back({threads, rate, rate / alone, rate / alone / threads});
    core_ = {fmt::format("logical core, {} of them busy: {}", threads, reconstructor.description()), rate / threads};
  }
  return table;
}

Table ChainBench::batches(const Cores& cores) const {
  Table table{"chain_batches",
              "The chain on pinned threads, by batch size",
              {"threads", "batch_collisions", "mean_collisions", "collisions_per_s"}};
  for (const int size : options_.batch_sizes) {
    const std::vector<Stream> batches = recording_.in_batches(size);
    double collisions = 0;
    for (const Stream& batch : batches) collisions += batch.collisions;
    const auto prepare = [&]() -> Round {
      const auto reconstructor = std::make_shared<Reconstructor>(on(Backend::kSimd, 1));
      return [&batches, reconstructor, result = Tracks{}, next = std::size_t{0}]() mutable {
        const Stream& batch = batches[next++ % batches.size()];
        reconstruct(*reconstructor, batch, result);
        return batch.collisions;
      };
    };
    for (const int threads : thread_counts(options_.resources.threads)) {
      table.rows.push_back({threads, size, collisions / static_cast<double>(batches.size()),
                            cores.pinned_rate(threads, options_.seconds, prepare)});
    }
  }
  return table;
}

Table ChainBench::rates() const {
  Table table{"rate",
              "The cost on one core against the collision rate",
              {"rate_mhz", "ms_per_collision", "tracks_per_collision", "windows_flagged"}};
  std::vector<Stream> streams;
  for (const double mhz : options_.rates_mhz) {
    streams.push_back(recording_.at_rate(static_cast<double>(options_.cpu_collisions), mhz * 1e6));
  }
  std::vector<Tracks> results;
  const std::vector<double> ms = costs(streams, results);
  for (std::size_t i = 0; i < streams.size(); ++i) {
    table.rows.push_back({options_.rates_mhz[i], ms[i],
                          static_cast<double>(results[i].tracks.size()) / streams[i].collisions,
                          static_cast<std::int64_t>(results[i].flagged.size())});
  }
  table.notes.push_back(fmt::format("the {} collisions came as {} bursts of hits, and a burst stays whole at any rate",
                                    whole(recording_.stream().collisions), recording_.bursts()));
  return table;
}

Table ChainBench::lengths() const {
  Table table{
      "length", "The cost on one core against the stream's length", {"collisions", "ms_per_collision", "ratio"}};
  std::vector<Stream> streams;
  streams.push_back(cpu_stream(1));
  streams.push_back(recording_.repeated(10 * streams.front().collisions));
  std::vector<Tracks> results;
  const std::vector<double> ms = costs(streams, results);
  for (std::size_t i = 0; i < streams.size(); ++i) {
    table.rows.push_back({whole(streams[i].collisions), ms[i], ms[i] / ms[0]});
  }
  return table;
}

Table ChainBench::finders() const {
  Table table{"finders", "The two finders on one core", {"finder", "ms_per_collision", "tracks_per_collision"}};
  const std::vector<Stream> streams{cpu_stream(1)};
  Options options = options_;
  for (const Finder finder : {Finder::kCa, Finder::kCkf}) {
    options.settings.method = finder;
    std::vector<Tracks> results;
    const double ms = ChainBench(setup_, recording_, options).costs(streams, results).front();
    table.rows.push_back({std::string(name_of(finder)), ms,
                          static_cast<double>(results.front().tracks.size()) / streams.front().collisions});
  }
  return table;
}

Table ChainBench::gpu_ckf() const {
  Options options = options_;
  options.settings.method = Finder::kCkf;
  Table table = ChainBench(setup_, recording_, options).gpu();
  table.key = "gpu_ckf";
  table.title = "The combinatorial Kalman filter on the GPU, with transfers";
  return table;
}

Table ChainBench::gpu() {
  Table table{"gpu",
              "The chain on the GPU, with transfers",
              {"backend", "threads", "collisions_per_s", "speed_up", "same_tracks"}};
  const GpuSearch search = find_gpus(options_.resources.gpus);
  if (search.gpus.empty()) {
    why_no_gpu_ = table.notes.emplace_back(search.why_none);
    return table;
  }
  const int threads = options_.resources.threads;
  const Stream stream = gpu_stream(on(Backend::kCuda, threads));
  Tracks expected;
  double cpu_rate = 0;
  for (const Backend backend : {Backend::kSimd, Backend::kCuda, Backend::kAuto}) {
    Reconstructor reconstructor = on(backend, threads);
    Tracks result;
    const double rate = best_rate(reconstructor, stream, result, options_.seconds);
    if (backend == Backend::kSimd) {
      expected = result;
      cpu_rate = rate;
    } else if (backend == Backend::kCuda) {
      gpu_ = {"GPU: " + search.gpus.front().name, rate / static_cast<double>(search.gpus.size())};
    }
    table.rows.push_back({reconstructor.description(), threads, rate, rate / cpu_rate, result == expected});
  }
  table.notes.push_back(fmt::format("{} collisions, {} hits, {} tracks", whole(stream.collisions), stream.hits.size(),
                                    expected.tracks.size()));
  return table;
}

Table ChainBench::farm_size() {
  constexpr double kCollisionsPerSecond = 1e7;
  if (!core_) threads();
  if (!gpu_ && !why_no_gpu_) gpu();
  Table table{"farm", "What 10^7 collisions a second would need", {"unit", "collisions_per_s", "units"}};
  for (const std::optional<Unit>& unit : {core_, gpu_}) {
    if (unit) table.rows.push_back({unit->name, unit->rate, whole(std::ceil(kCollisionsPerSecond / unit->rate))});
  }
  if (why_no_gpu_) table.notes.push_back(*why_no_gpu_);
  return table;
}

}  // namespace fles::bench
