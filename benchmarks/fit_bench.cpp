#include "benchmarks/fit_bench.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "benchmarks/timing.hpp"
#include "reco/backends/choice.hpp"
#include "reco/backends/opencl/device_fit.hpp"
#include "reco/tracking/chain/list_fit.hpp"
#include "sim/gun.hpp"

namespace fles::bench {
namespace {

/// About what the chain fits at a time on a CPU.
constexpr std::size_t kCpuTracks = 1 << 10;
/// Enough to fill a GPU many times over.
constexpr std::size_t kDeviceTracks = 1 << 20;

struct Sample {
  Plan plan;
  Hits hits;
  std::vector<HitList> lists;
};

Sample shoot(const Setup& setup, const Settings& settings) {
  constexpr int kMostVolleys = 100;
  const auto stations = static_cast<std::size_t>(std::ranges::count(setup.stations, false, &Station::masked));
  sim::Gun gun(setup, 1);
  std::vector<HitList> lists;
  for (int volley = 0; lists.size() < kCpuTracks; ++volley) {
    if (volley == kMostVolleys) throw std::runtime_error("too few tracks from the target cross all of the stations");
    const std::size_t fired = gun.tracks().size();
    gun.collide(kCpuTracks, 0);
    for (std::size_t i = fired; i < gun.tracks().size() && lists.size() < kCpuTracks; ++i) {
      if (gun.tracks()[i].hit_ids.size() == stations) lists.push_back(gun.tracks()[i].hit_ids);
    }
  }
  return {Plan(setup, settings), gun.hits(), lists};
}

/// Tracks that lie ready in the memory of a back end. Those beyond the sample's are copies.
class LoadedFit {
 public:
  LoadedFit(const Sample& sample, std::size_t tracks, const Resources& resources,
            Precision precision = Precision::kSingle)
      : tracks_(tracks),
        choice_(choose_backend(sample.plan, resources, precision)),
        executor_(*choice_.slots.front().executor),
        fit_(sample.plan, executor_, precision) {
    std::vector<HitList> lists(tracks);
    for (std::size_t i = 0; i < tracks; ++i) lists[i] = sample.lists[i % sample.lists.size()];
    fit_.load(sample.hits, lists, 0, tracks);
    hit_ids_ = tracks * lists.front().size();
  }

  /// Returns the number of fits.
  double run(std::size_t times = 1) {
    for (std::size_t i = 0; i < times; ++i) fit_.start();
    executor_.wait();
    return static_cast<double>(times * tracks_);
  }

  [[nodiscard]] Tracks result() {
    Tracks all;
    all.tracks.resize(tracks_);
    all.tracks.front().first_hit = 0;
    all.hit_ids.resize(hit_ids_);
    fit_.collect(all);
    return all;
  }

  [[nodiscard]] const FitOwnTracks& stage() const { return fit_.stage(); }
  [[nodiscard]] const std::string& description() const { return choice_.description; }

 private:
  std::size_t tracks_;
  std::size_t hit_ids_ = 0;
  BackendChoice choice_;
  Executor& executor_;
  ListFit fit_;
};

double pinned_fit_rate(const Sample& sample, const Options& options, const Cores& cores, int threads,
                       std::size_t tracks) {
  return cores.pinned_rate(threads, options.seconds, [&] {
    const auto fit = std::make_shared<LoadedFit>(sample, tracks, options.on(Backend::kSimd, 1));
    // Reading the clock after every small batch would cost as much as the batch.
    return [fit, times = kCpuTracks / tracks + 1] { return fit->run(times); };
  });
}

class Ladder {
 public:
  Ladder(const Setup& setup, const Options& options)
      : options_(options),
        sample_(shoot(setup, options.settings)),
        table_{"fit",
               fmt::format("The fit of tracks with {} hits", sample_.lists.front().size()),
               {"rung", "backend", "ns_per_track", "tracks_per_s", "speed_up"}} {}

  void climb_cpu(const Cores& cores) {
    LoadedFit scalar_double(sample_, kCpuTracks, options_.on(Backend::kScalar, 1), Precision::kDouble);
    LoadedFit simd_double(sample_, kCpuTracks, options_.on(Backend::kSimd, 1), Precision::kDouble);
    LoadedFit simd_float(sample_, kCpuTracks, options_.on(Backend::kSimd, 1));
    const std::vector<double> times = best_times(
        {[&] { scalar_double.run(); }, [&] { simd_double.run(); }, [&] { simd_float.run(); }}, options_.seconds);
    first_rate_ = kCpuTracks / times[0];
    add("scalar double", scalar_double.description(), first_rate_);
    add("simd double", simd_double.description(), kCpuTracks / times[1]);
    add("simd float", simd_float.description(), kCpuTracks / times[2]);
    reference_ = simd_float.result();

    const int threads = options_.resources.threads;
    add("threads", fmt::format("{} on {} threads", simd_float.description(), threads),
        pinned_fit_rate(sample_, options_, cores, threads, kCpuTracks));
  }

  /// Without the device there is a note in place of the rung.
  void climb_devices() {
    for (const auto climb : {&Ladder::climb_cuda, &Ladder::climb_opencl}) {
      try {
        (this->*climb)();
      } catch (const BackendError& error) {
        table_.notes.emplace_back(error.what());
      }
    }
  }

  [[nodiscard]] const Table& table() const { return table_; }

 private:
  void climb_cuda() {
    constexpr std::size_t kLaunchesPerWait = 16;
    LoadedFit fit(sample_, kDeviceTracks, options_.on(Backend::kCuda, 1));
    const double time = best_time([&] { fit.run(kLaunchesPerWait); }, options_.seconds);
    add_device("cuda", fit.description(), kDeviceTracks * kLaunchesPerWait / time, fit.result());
  }

  void climb_opencl() {
    const auto device =
        opencl::make_device_fit(sample_.plan.model, sample_.plan.settings.fit, options_.resources.opencl_device);
    const std::size_t tracks = device->is_gpu() ? kDeviceTracks : 16 * kCpuTracks;
    LoadedFit on_host(sample_, tracks, options_.on(Backend::kScalar, 1));
    device->load(on_host.stage(), static_cast<int>(tracks));
    const double time = best_time([&] { device->run(); }, options_.seconds);
    device->collect(on_host.stage());
    add_device("opencl", "opencl (" + device->device_name() + ")", static_cast<double>(tracks) / time,
               on_host.result());
  }

  void add_device(const std::string& rung, const std::string& backend, double rate, const Tracks& result) {
    add(rung, backend, rate);
    table_.notes.push_back(rung + (agrees(result) ? " gave the same tracks as" : " DIFFERS from") + " simd float");
  }

  void add(const std::string& rung, const std::string& backend, double rate) {
    table_.rows.push_back({rung, backend, 1e9 / rate, rate, rate / first_rate_});
  }

  [[nodiscard]] bool agrees(const Tracks& copies) const {
    return std::ranges::all_of(copies.tracks, [&](const Track& track) {
      const Track& expected = reference_.tracks[track.index % kCpuTracks];
      return track.first == expected.first && track.last == expected.last && track.chi2 == expected.chi2;
    });
  }

  const Options& options_;
  Sample sample_;
  Table table_;
  Tracks reference_;
  double first_rate_ = 0;
};

}  // namespace

Table fit_ladder(const Setup& setup, const Options& options, const Cores& cores) {
  Ladder ladder(setup, options);
  ladder.climb_cpu(cores);
  ladder.climb_devices();
  return ladder.table();
}

Table fit_batches(const Setup& setup, const Options& options, const Cores& cores) {
  const Sample sample = shoot(setup, options.settings);
  Table table{"fit_batches", "The fit on pinned threads, by batch size", {"threads", "batch_tracks", "tracks_per_s"}};
  for (const int threads : thread_counts(options.resources.threads)) {
    for (const int size : options.batch_sizes) {
      table.rows.push_back({threads, size, pinned_fit_rate(sample, options, cores, threads, size)});
    }
  }
  return table;
}

}  // namespace fles::bench
