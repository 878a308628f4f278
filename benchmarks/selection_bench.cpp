#include "benchmarks/selection_bench.hpp"

#include <fmt/core.h>

#include <array>
#include <future>

#include "benchmarks/timing.hpp"
#include "reco/backends/cuda/executor.hpp"
#include "reco/pipeline.hpp"
#include "reco/selector.hpp"

namespace fles::bench {
namespace {

constexpr std::array kCodes{Backend::kScalar, Backend::kSimd};

std::string describe(const Events& found, double collisions) {
  return fmt::format("{:.0f} collisions, {} tracks, {} events, {} candidates, {} events selected, {} flagged",
                     collisions, found.counts.tracks, found.counts.events, found.decays.size(),
                     found.counts.events_selected, found.counts.events_flagged);
}

/// Scalar and SIMD selectors on the same tracks.
class Comparison {
 public:
  Comparison(const Setup& setup, const Options& options, const ChainBench& chain, int threads)
      : setup_(setup), options_(options), threads_(threads) {
    const Stream stream = chain.cpu_stream(threads);
    Reconstructor reconstructor = chain.on(Backend::kSimd, options.resources.threads);
    reconstruct(reconstructor, stream, tracks_);
    collisions_ = stream.collisions;
  }

  void add_stages(Table& table) const {
    std::array<Profile, kCodes.size()> profiles;
    std::array<std::vector<Profile::Entry>, kCodes.size()> stages;
    for (std::size_t code = 0; code < kCodes.size(); ++code) {
      Selector selector = selector_for(code, &profiles[code]);
      Events events;
      stages[code] = best_profile([&] { selector.run(tracks_, {}, events); }, profiles[code], options_.seconds, "host");
      // The total is measured without a profile, and with the two codes taking turns.
      stages[code].pop_back();
    }
    const auto& [scalar, simd] = stages;
    if (!std::ranges::equal(scalar, simd, {}, &Profile::Entry::name, &Profile::Entry::name)) {
      throw std::logic_error("the scalar and the SIMD selection ran different stages");
    }
    for (std::size_t i = 0; i < simd.size(); ++i) add_row(table, simd[i].name, scalar[i].seconds, simd[i].seconds);
  }

  void add_total(Table& table) const {
    std::array selectors{selector_for(0), selector_for(1)};
    std::array<Events, kCodes.size()> events;
    const auto job = [&](std::size_t code) { return [&, code] { selectors[code].run(tracks_, {}, events[code]); }; };
    const std::vector<double> times = best_times({job(0), job(1)}, options_.seconds);
    add_row(table, "total", times[0], times[1]);
    if (threads_ == 1) table.notes.push_back(selectors[1].description() + ", " + describe(events[1], collisions_));
    if (events[0] != events[1]) {
      table.notes.push_back(fmt::format("on {} threads, the SIMD result DIFFERS from the scalar one", threads_));
    }
  }

 private:
  [[nodiscard]] Selector selector_for(std::size_t code, Profile* profile = nullptr) const {
    Resources resources = options_.on(kCodes[code], threads_);
    resources.profile = profile;
    return {setup_, options_.menu, options_.settings, resources};
  }

  void add_row(Table& table, const std::string& stage, double scalar_seconds, double simd_seconds) const {
    table.rows.push_back({stage, threads_, 1e6 * scalar_seconds / collisions_, 1e6 * simd_seconds / collisions_,
                          scalar_seconds / simd_seconds});
  }

  const Setup& setup_;
  const Options& options_;
  int threads_;
  Tracks tracks_;
  double collisions_;
};

}  // namespace

Table selection(const Setup& setup, const Options& options, const ChainBench& chain) {
  Table table{"selection",
              "Events, vertices, decays and trigger lines",
              {"stage", "threads", "scalar_us_per_collision", "simd_us_per_collision", "speed_up"}};
  for (const int threads : thread_counts(options.resources.threads)) {
    const Comparison comparison(setup, options, chain, threads);
    if (threads == 1) comparison.add_stages(table);
    comparison.add_total(table);
  }
  return table;
}

Table tracking_with_selection(const Setup& setup, const Options& options, const ChainBench& chain, Backend backend) {
  const bool on_gpu = backend == Backend::kCuda;
  Table table{on_gpu ? "gpu_selection" : "cpu_selection",
              on_gpu ? "Tracking with selection on the GPU" : "Tracking with selection on the cores",
              {"work", "threads", "collisions_per_s"}};
  if (on_gpu) {
    const GpuSearch search = find_gpus(options.resources.gpus);
    if (search.gpus.empty()) {
      table.notes.push_back(search.why_none);
      return table;
    }
  }
  const int threads = options.resources.threads;
  const Resources resources = options.on(backend, threads);
  Stream stream;
  const auto measure = [&](const char* work, const Job& job) {
    table.rows.push_back({work, threads, stream.collisions / best_time(job, options.seconds)});
  };

  // Each class takes much of a GPU's memory, so only one exists at a time.
  Tracks tracks;
  {
    Reconstructor reconstructor = chain.on(backend, threads);
    stream = on_gpu ? chain.gpu_stream(reconstructor) : chain.cpu_stream(threads);
    measure("tracking", [&] { reconstruct(reconstructor, stream, tracks); });
  }
  Events events;
  {
    Selector selector(setup, options.menu, options.settings, resources);
    measure("selection", [&] { selector.run(tracks, {}, events); });
  }

  Menu menu = options.menu;
  menu.keep = Keep::kSelected;
  Pipeline pipeline(setup, menu, options.settings, resources);
  const WindowGrid& grid = pipeline.windows();
  const SliceInput slice{.core = {grid.core(grid.window_at(stream.hits.time_ns.front())).begin_ns,
                                  grid.core(grid.window_at(stream.hits.time_ns.back())).end_ns},
                         .hits = {view_of(stream.hits)}};
  SelectionCounts counts;
  measure("both", [&] { counts = pipeline.submit(slice).get().events.counts; });
  table.notes.push_back(pipeline.description());
  table.notes.push_back(describe(events, stream.collisions));
  // The pipeline also identifies tracks, which changes the candidates.
  if (setup.downstream.layers.empty() && counts != events.counts)
    table.notes.emplace_back("the result of both at once DIFFERS from that of each alone");
  return table;
}

}  // namespace fles::bench
