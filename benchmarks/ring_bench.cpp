#include "benchmarks/ring_bench.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "benchmarks/cores.hpp"
#include "benchmarks/timing.hpp"
#include "benchmarks/yardstick.hpp"
#include "io/hits/ring_events.hpp"
#include "io/setup/setup_file.hpp"
#include "reco/ring_finder.hpp"
#include "sim/hit_simulation.hpp"

namespace fles::bench {
namespace {

constexpr std::int64_t kMostRingCollisions = 20;

struct Camera {
  std::string name;
  DownstreamLayer layer{.detector = Detector::kRich};
  Hits hits{};
  std::int64_t collisions = 0;
};

Camera from_file(const Options& options) {
  Camera camera{options.ring_events.string()};
  io::RingEventReader reader(options.ring_events, RingFinder(camera.layer, options.menu.rings).windows());
  while (reader.read(camera.hits)) ++camera.collisions;
  return camera;
}

Camera simulated(const std::filesystem::path& file, const Options& options) {
  const Setup setup = io::read_setup(file);
  Camera camera{"cbm-electron", {}, {}, std::min(options.cpu_collisions, kMostRingCollisions)};
  const sim::HitSet set = sim::simulate_hits(
      setup, {.events = camera.collisions, .collisions = {.source = "central"}, .threads = options.resources.threads});
  for (std::size_t row = 0; row < set.hits.size(); ++row) {
    const DownstreamLayer* const layer = setup.layer_at(set.hits.station[row]);
    if (layer == nullptr || layer->detector != Detector::kRich) continue;
    camera.layer = *layer;
    camera.hits.push_back(set.hits[row]);
  }
  return camera;
}

}  // namespace

Table rings(const Options& options) {
  Table table{
      "rings",
      "Finding and fitting the RICH's rings",
      {"threads", "scalar_us_per_collision", "simd_us_per_collision", "speed_up", "yardsticks", "percent_of_peer"}};
  const std::filesystem::path shipped = options.shipped_folder / "cbm-electron.toml";
  if (options.ring_events.empty() && !std::filesystem::exists(shipped)) {
    table.notes.push_back(shipped.string() + " is missing");
    return table;
  }
  const Camera camera = options.ring_events.empty() ? simulated(shipped, options) : from_file(options);
  const auto collisions = static_cast<double>(camera.collisions);
  const double yardstick = best_time(run_yardstick, options.seconds);
  for (const int threads : thread_counts(options.resources.threads)) {
    RingFinder scalar(camera.layer, options.menu.rings, options.on(Backend::kScalar, threads));
    RingFinder simd(camera.layer, options.menu.rings, options.on(Backend::kSimd, threads));
    FoundRings expected;
    FoundRings found;
    const std::vector<double> times = best_times(
        {[&] { expected = scalar.run(camera.hits); }, [&] { found = simd.run(camera.hits); }}, options.seconds);
    const double seconds = times[1] / collisions;
    table.rows.push_back({threads, 1e6 * times[0] / collisions, 1e6 * seconds, times[0] / times[1], seconds / yardstick,
                          100 * seconds / (kPeerYardsticks * yardstick)});
    if (threads == 1) {
      table.notes.push_back(fmt::format("{}, {}: {} collisions, each with {:.0f} hits and {:.1f} rings",
                                        simd.description(), camera.name, camera.collisions,
                                        static_cast<double>(camera.hits.size()) / collisions,
                                        static_cast<double>(found.rings.size()) / collisions));
    }
    if (found != expected) {
      table.notes.push_back(fmt::format("on {} threads, the SIMD result DIFFERS from the scalar one", threads));
    }
  }
  return table;
}

}  // namespace fles::bench
