#include "benchmarks/selection_bench.hpp"

#include <fmt/core.h>

#include <array>
#include <future>

#include "benchmarks/timing.hpp"
#include "reco/backends/cuda/executor.hpp"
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
              on_gpu ? "Tracking on the GPU with selection on the cores" : "Tracking with selection on the cores",
              {"work", "threads", "collisions_per_s"}};
  if (on_gpu) {
    const GpuSearch search = find_gpus(options.resources.gpus);
    if (search.gpus.empty()) {
      table.notes.push_back(search.why_none);
      return table;
    }
  }
  const int threads = options.resources.threads;
  Reconstructor reconstructor = chain.on(backend, threads);
  Selector selector(setup, options.menu, options.settings, options.on(Backend::kSimd, threads));
  const Stream stream = on_gpu ? chain.gpu_stream(reconstructor) : chain.cpu_stream(threads);
  const auto measure = [&](const char* work, const Job& job) {
    table.rows.push_back({work, threads, stream.collisions / best_time(job, options.seconds)});
  };

  Tracks next;
  const auto track = [&] { reconstruct(reconstructor, stream, next); };
  measure("tracking", track);

  Tracks ready = next;
  Events events;
  const auto select = [&] { selector.run(ready, {}, events); };
  measure("selection", select);
  const Events expected = events;

  // A worker in its steady state: one thread selects a slice while another tracks the next.
  measure("both", [&] {
    std::future<void> selecting = std::async(std::launch::async, select);
    track();
    selecting.get();
    std::swap(next, ready);
  });
  table.notes.push_back(
      fmt::format("tracking: {}; selection: {}", reconstructor.description(), selector.description()));
  table.notes.push_back(describe(events, stream.collisions));
  if (events != expected) table.notes.emplace_back("the result of both at once DIFFERS from that of each alone");
  return table;
}

}  // namespace fles::bench
