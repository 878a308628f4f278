#include "services/runtime/unit_check.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include <vector>

#include "io/files/file_error.hpp"
#include "io/hits/hit_reader.hpp"
#include "reco/data/time_after.hpp"
#include "reco/data/units.hpp"
#include "reco/detector/layout.hpp"
#include "reco/reconstructor.hpp"

namespace fles::farm {
namespace {

constexpr std::size_t kSampleRows = 12'000;
constexpr std::size_t kLeastTracks = 20;

/// The factors that would mend a table.
struct Mistake {
  double t, dt, errors;
  std::string_view cause;
};

constexpr std::array kMistakes{
    Mistake{1, 1, 0.1, "dx and dy are about ten times too large, as if they were in mm; they must be in cm"},
    Mistake{1, 1, 1e-4, "dx and dy seem to be in micrometres; they must be in cm"},
    Mistake{1, 1, 100,
            "dx and dy are about a hundred times too small, as if they were in m or were variances; they must be "
            "standard deviations in cm, and include how far the sensors may be out of place"},
    Mistake{1e-3, 1, 1, "t seems to be in ps, or the stations' clocks are far apart; t and dt must be in ns"},
    Mistake{1, 1e3, 1, "dt seems to be in microseconds; t and dt must be in ns"},
    Mistake{1, 1e9, 1, "dt seems to be in seconds; t and dt must be in ns"},
    Mistake{1e3, 1e3, 1, "t and dt seem to be in microseconds; they must be in ns"},
    Mistake{1e6, 1e6, 1, "t and dt seem to be in ms; they must be in ns"},
    Mistake{1e9, 1e9, 1, "t and dt seem to be in seconds; they must be in ns"}};

/// Of the tracks that are too long to be chance.
struct Yield {
  std::size_t tracks = 0, hits = 0;
  double chi2 = 0;  ///< The median, for a degree of freedom.
  /// Those whose hits differ in time, but by far less than both their errors and the flight of light.
  std::size_t too_fast = 0;

  [[nodiscard]] bool is_sound(double least_chi2, double most_chi2) const {
    return tracks >= kLeastTracks && chi2 > least_chi2 && chi2 < most_chi2;
  }
};

/// Their ids become their rows.
Hits mended(const Hits& sample, const Mistake& mistake, const Setup& setup) {
  Hits hits;
  const Time zero = sample[0].time;
  for (std::size_t row = 0; row < sample.size(); ++row) {
    Hit hit = sample[row];
    const double ns = mistake.t * (static_cast<double>(hit.time.ns - zero.ns) + hit.time.fraction - zero.fraction);
    if (hit.station >= setup.stations.size() || !(std::abs(ns) < static_cast<double>(kMaxTimeNs) / 2)) continue;
    hit.id = hits.size();
    hit.time = time_after(static_cast<std::int64_t>(std::floor(ns)), static_cast<float>(ns - std::floor(ns)));
    hit.dt *= static_cast<float>(mistake.dt);
    hit.dx *= static_cast<float>(mistake.errors);
    hit.dy *= static_cast<float>(mistake.errors);
    hit.dxy *= static_cast<float>(mistake.errors * mistake.errors);
    if (!find_fault(setup, hit)) hits.push_back(hit);
  }
  return hits;
}

Yield yield_of(const Hits& hits, const Setup& setup, Reconstructor& reconstructor) {
  constexpr double kFarLess = 0.02;
  constexpr std::size_t kSurelyLong = 6;
  const auto live = static_cast<std::size_t>(std::ranges::count(setup.stations, false, &Station::masked));
  const Tracks found = reconstructor.run(hits);
  Yield yield;
  std::vector<double> chi2s;
  for (const Track& track : found.tracks) {
    if (track.hit_count < std::min(kSurelyLong, live) || track.ndf < 1) continue;
    yield.hits += track.hit_count;
    const Hit first = hits[found.hits_of(track).front()];
    const Hit last = hits[found.hits_of(track).back()];
    const double apart =
        std::abs(static_cast<double>(last.time.ns - first.time.ns) + last.time.fraction - first.time.fraction);
    // Hits that share one time, as those of a table without times do, add nothing to the chi2 by it.
    chi2s.push_back(double{track.chi2} / std::max(track.ndf - (apart == 0 ? track.hit_count - 1 : 0), 1));
    yield.too_fast += apart > 0 && apart < kFarLess * std::min((last.z - first.z) / kLightSpeed, last.dt) ? 1 : 0;
  }
  yield.tracks = chi2s.size();
  std::ranges::sort(chi2s);
  if (!chi2s.empty()) yield.chi2 = chi2s[chi2s.size() / 2];
  return yield;
}

}  // namespace

void check_units(const InputChoice& choice, const Setup& given_setup) {
  constexpr std::size_t kUsualRowsForHit = 8;
  constexpr std::size_t kFarMore = 3;
  constexpr double kFarLarger = 1.6;
  if (kind_of(choice) != InputKind::kHitTable) return;
  const Setup setup = with_whole_tracker(given_setup);
  const std::string file = input_names(choice, setup).front();
  if (!std::filesystem::is_regular_file(file)) return;
  io::HitReader reader(file, setup);
  Hits sample;
  if (reader.read(sample, kSampleRows) == 0) return;

  // A wrong reading can make every hit fit every other.
  Settings settings;
  settings.budget = {.hits_per_search = 1 << 10, .partners = 1 << 6, .combinations = 1 << 18};
  Reconstructor reconstructor(setup, settings, {.backend = Backend::kSimd, .threads = 1});
  const Yield given = yield_of(mended(sample, {1, 1, 1, ""}, setup), setup, reconstructor);
  if (given.too_fast >= kLeastTracks && 2 * given.too_fast > given.tracks)
    throw io::FileError(file, "its tracks are far faster than light, so t is in a larger unit; it must be in ns");
  if (given.is_sound(0.75, 1.5) && given.hits * kUsualRowsForHit > sample.size()) return;

  // Scattering that is taken for too large lowers the chi2 too.
  constexpr double kFarTooGood = 0.1;
  const bool knows_momenta = setup.momentum || !setup.field.values.empty();
  std::string_view cause;
  std::size_t most_hits = 0;
  for (const Mistake& mistake : kMistakes) {
    if (reader.packer() != nullptr && mistake.errors == 1) continue;
    const Yield tried = yield_of(mended(sample, mistake, setup), setup, reconstructor);
    const bool finds_more = tried.is_sound(mistake.errors > 1 ? 0.6 : 0.1, 2) && tried.hits > kFarMore * given.hits;
    const double chi2_gain = mistake.errors < 1 ? tried.chi2 / given.chi2 : given.chi2 / tried.chi2;
    const bool fits_better = mistake.errors != 1 && (knows_momenta || mistake.errors > 1 || given.chi2 < kFarTooGood) &&
                             tried.is_sound(0.6, 1.4) && chi2_gain > kFarLarger && 5 * tried.hits > 4 * given.hits;
    if (!(finds_more || fits_better) || tried.hits <= most_hits) continue;
    cause = mistake.cause;
    most_hits = tried.hits;
  }
  if (!cause.empty()) throw io::FileError(file, std::string(cause));
}

}  // namespace fles::farm
