#include "services/monitor/occupancy_reference.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "io/files/file_error.hpp"
#include "services/monitor/histogram.hpp"
#include "services/store/stored_run.hpp"

namespace fles::farm {
namespace {

/// For the average module. With fewer, hardly a dead one could be told.
constexpr std::uint64_t kLeastSamplesOfReference = 10;
/// A module with a fortieth of the average is then known to a tenth.
constexpr std::uint64_t kMostSamplesOfReference = 4000;
/// A run that has no samples after so many digis will have none, and may be terabytes long.
constexpr std::uint64_t kMostDigisWithoutSamples = 200'000'000;

std::uint64_t samples_per_module(const proto::Occupancy& occupancy) {
  const auto& digis = occupancy.digis();
  return std::accumulate(digis.begin(), digis.end(), std::uint64_t{0}) / std::max(digis.size(), 1);
}

proto::Occupancy sum_samples(StoredRun& run) {
  proto::Occupancy sum;
  std::uint64_t digis_without_samples = 0;
  while (samples_per_module(sum) < kMostSamplesOfReference && digis_without_samples < kMostDigisWithoutSamples) {
    const proto::Record* const record = run.next();
    if (record == nullptr) break;
    const proto::SliceResult& result = record->result();
    if (!result.slice().missing_sources().empty() || result.counts().tracks() == 0) continue;
    proto::Quality quality;
    if (!quality.ParseFromString(result.quality())) run.place().fail("the summary of its quality is damaged");
    digis_without_samples = quality.has_occupancy() ? 0 : digis_without_samples + result.hit_finding().digis();
    if (!quality.has_occupancy()) continue;
    sum.set_layout(quality.occupancy().layout());
    add(*sum.mutable_digis(), quality.occupancy().digis());
  }
  return sum;
}

proto::Occupancy read_samples(const std::filesystem::path& folder) {
  if (std::error_code ignored; !std::filesystem::is_directory(folder, ignored))
    throw io::FileError(folder, "there is no such folder");
  StoredRun run(folder, false);
  if (!run.opening().has_digi_halo_ns()) throw io::FileError(folder, "the run's input was hits, which name no module");
  proto::Occupancy sum = sum_samples(run);
  if (sum.digis().empty())
    throw io::FileError(folder, "the run holds no occupancy; it is too short, had no beam, or is of an earlier fles");
  if (samples_per_module(sum) < kLeastSamplesOfReference) {
    throw io::FileError(folder, fmt::format("the run is too short: it has {} samples a module, and {} are needed",
                                            samples_per_module(sum), kLeastSamplesOfReference));
  }
  return sum;
}

}  // namespace

proto::Occupancy read_reference(const std::filesystem::path& folder) {
  try {
    return read_samples(folder);
  } catch (const io::FileError& error) {
    throw io::FileError(
        fmt::format("monitor.reference must name a folder with a farm's store files: {}", error.what()));
  }
}

}  // namespace fles::farm
