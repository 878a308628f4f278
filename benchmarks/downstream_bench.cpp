#include "benchmarks/downstream_bench.hpp"

#include <fmt/core.h>

#include <array>

#include "benchmarks/timing.hpp"
#include "benchmarks/yardstick.hpp"
#include "io/setup/setup_file.hpp"
#include "reco/identifier.hpp"
#include "sim/hit_simulation.hpp"

namespace fles::bench {
namespace {

constexpr std::array kFollowerCodes{Backend::kScalar, Backend::kSimd};
constexpr std::int64_t kMostCollisions = 20;

std::string describe(const std::string& name, const Setup& setup, const Stream& stream, const Tracks& tracks) {
  std::array<double, kDetectorNames.size()> hits{};
  for (const std::uint8_t station : stream.hits.station) {
    if (const DownstreamLayer* const layer = setup.layer_at(station))
      ++hits.at(static_cast<std::size_t>(layer->detector));
  }
  std::string text = fmt::format("{}: {:.0f} collisions, each with {:.0f} tracks", name, stream.collisions,
                                 static_cast<double>(tracks.tracks.size()) / stream.collisions);
  for (std::size_t i = 0; i < hits.size(); ++i) {
    if (hits.at(i) > 0) text += fmt::format(", {:.0f} {} hits", hits.at(i) / stream.collisions, kDetectorNames.at(i));
  }
  return text;
}

void add_rows(Table& table, const std::string& name, const Setup& setup, const Stream& stream, const Options& options,
              double yardstick) {
  const Tracks tracks =
      Reconstructor(setup, options.settings, options.on(Backend::kSimd, options.resources.threads)).run(stream.hits);
  std::array<std::vector<Profile::Entry>, kFollowerCodes.size()> stages;
  std::array<Identities, kFollowerCodes.size()> found;
  for (std::size_t code = 0; code < kFollowerCodes.size(); ++code) {
    Profile profile;
    Resources resources = options.on(kFollowerCodes.at(code), 1);
    resources.profile = &profile;
    Identifier identifier(setup, options.menu, options.settings, resources);
    const Job job = [&] { found.at(code) = identifier.run(stream.hits, tracks); };
    stages.at(code) = best_profile(job, profile, options.seconds, "host");
  }
  const auto& [scalar, simd] = stages;
  for (std::size_t i = 0; i < simd.size(); ++i) {
    const double seconds = simd[i].seconds / stream.collisions;
    table.rows.push_back({name, simd[i].name, 1e6 * scalar.at(i).seconds / stream.collisions, 1e6 * seconds,
                          scalar[i].seconds / simd[i].seconds, seconds / yardstick,
                          100 * seconds / (kPeerYardsticks * yardstick)});
  }
  table.notes.push_back(describe(name, setup, stream, tracks));
  if (found[0] != found[1]) table.notes.push_back(name + ": the SIMD result DIFFERS from the scalar one");
}

}  // namespace

Table downstream(const Setup& setup, const Stream& stream, const Options& options) {
  Table table{"downstream",
              "The detectors behind the tracker, on one core",
              {"setup", "stage", "scalar_us_per_collision", "simd_us_per_collision", "speed_up", "yardsticks",
               "percent_of_peer"}};
  const double yardstick = best_time(run_yardstick, options.seconds);
  table.notes.push_back(
      fmt::format("a yardstick run takes {:.1f} ms here, so the peer tracks a central collision in {:.1f} ms",
                  1e3 * yardstick, 1e3 * kPeerYardsticks * yardstick));
  if (!setup.downstream.layers.empty()) {
    add_rows(table, "input", setup, stream, options, yardstick);
    return table;
  }
  for (const std::string name : {"cbm-muon", "cbm-electron"}) {
    const std::filesystem::path file = options.shipped_folder / (name + ".toml");
    if (!std::filesystem::exists(file)) {
      table.notes.push_back(file.string() + " is missing");
      continue;
    }
    const Setup shipped = io::read_setup(file);
    const std::int64_t collisions = std::min(options.cpu_collisions, kMostCollisions);
    sim::HitSet set = sim::simulate_hits(
        shipped, {.events = collisions, .collisions = {.source = "central"}, .threads = options.resources.threads});
    add_rows(table, name, shipped, {std::move(set.hits), static_cast<double>(collisions)}, options, yardstick);
  }
  return table;
}

}  // namespace fles::bench
