#include "qa/hit_matching.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "io/files/file_error.hpp"
#include "io/hits/hit_reader.hpp"
#include "io/results/result_folder.hpp"
#include "io/setup/setup_file.hpp"

namespace fles::qa {

bool is_calibrated_anew(const Truth& truth, const std::filesystem::path& result) {
  // The results of the first release have no field map to read their setup with.
  if (!std::filesystem::exists(result / io::result_file::kField) && !truth.setup.field.values.empty()) return false;
  const Setup used = io::read_setup(result / io::result_file::kSetup);
  const auto is_same = [](const ModuleConstants& a, const ModuleConstants& b) {
    return a.time_offset == b.time_offset;
  };
  return !used.alignment.empty() || !std::ranges::equal(used.modules, truth.setup.modules, is_same);
}

RowIndex nearest_hits(const Truth& truth, const std::filesystem::path& result) {
  constexpr float kReachCm = 0.1F;
  constexpr double kReachNs = 100;

  const Setup used = io::read_setup(result / io::result_file::kSetup);

  // By station, bin of time, and x.
  const auto key_of = [&](const Hit& hit, int bins_later, float further) {
    return std::tuple(hit.station, std::floor(truth.since_epoch(hit.time) / kReachNs) + bins_later, hit.x + further);
  };
  const auto key_of_row = [&](Index row) { return key_of(truth.hits[row], 0, 0); };
  List<Index> ordered(truth.hits.size());
  std::iota(ordered.begin(), ordered.end(), 0);
  std::ranges::sort(ordered, {}, key_of_row);

  List<std::pair<std::uint64_t, Index>> rows;
  std::size_t far = 0;
  io::HitReader reader(result / io::result_file::kTrackHits, used);
  for (Hits some; reader.read(some, 1 << 14) > 0; some = {}) {
    for (std::size_t i = 0; i < some.size(); ++i) {
      const Hit hit = some[i];
      const auto distance = [&](Index row) {
        const Hit& other = truth.hits[row];
        return std::hypot((other.x - hit.x) / hit.dx, (other.y - hit.y) / hit.dy,
                          (truth.since_epoch(other.time) - truth.since_epoch(hit.time)) / kReachNs) +
               (other.station == hit.station ? 0 : 1e9);
      };
      Index best = ordered[std::min<std::size_t>(
          std::ranges::lower_bound(ordered, key_of(hit, 0, 0), {}, key_of_row) - ordered.begin(), ordered.size() - 1)];
      for (const int bin : {-1, 0, 1}) {
        for (auto row = std::ranges::lower_bound(ordered, key_of(hit, bin, -kReachCm), {}, key_of_row);
             row != ordered.end() && key_of_row(*row) < key_of(hit, bin, kReachCm); ++row) {
          if (distance(*row) < distance(best)) best = *row;
        }
      }
      far += std::abs(truth.hits[best].x - hit.x) > kReachCm ? 1 : 0;
      rows.emplace_back(hit.id, best);
    }
  }
  if (2 * far > rows.size())
    throw io::FileError(result, "it was not made from this set: most of its hits are not there");
  return RowIndex(std::move(rows));
}

}  // namespace fles::qa
