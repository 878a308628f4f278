#include "reco/tracking/ckf/own_seeds.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>

#include "reco/detector/hit_limits.hpp"
#include "reco/tracking/kalman/factoring.hpp"

namespace fles {
namespace {

[[noreturn]] void reject(std::size_t number, const std::string& cause) {
  throw std::invalid_argument("seed " + std::to_string(number) + ": " + cause);
}

Filter<double> filter_of(const TrackState& seed, std::size_t number) {
  const Filter<double> filter = factored<double>(
      seed, seed.time_fraction, [&](Parameter a, Parameter b) -> double { return seed.covariance(a, b); });
  if (!is_positive_definite(filter)) reject(number, "its covariance is not positive definite");
  return filter;
}

void check(const TrackState& seed, std::size_t number, const WindowGrid& grid) {
  if (!HitLimits::is_coordinate(seed.x) || !HitLimits::is_coordinate(seed.y) || !HitLimits::is_coordinate(seed.z) ||
      !HitLimits::is_time(seed.time()) ||
      !std::ranges::all_of(seed.covariances, [](float value) { return std::isfinite(value); })) {
    reject(number, "its position, time or covariance is not a number within range");
  }
  if (!(std::abs(seed.tx) <= kMaxSlope && std::abs(seed.ty) <= kMaxSlope && std::abs(seed.qp) <= kMaxQp)) {
    reject(number, "its slopes must be within " + std::to_string(static_cast<int>(kMaxSlope)) +
                       " of zero, and its q/p within " + std::to_string(static_cast<int>(kMaxQp)) + "/GeV");
  }
  // A window sees only the seeds within its borders and margins.
  constexpr int kSigmas = 4;
  if (kSigmas * std::sqrt(seed.covariance(kT, kT)) > static_cast<float>(grid.margin_ns())) {
    reject(number, "its time error is above " + std::to_string(grid.margin_ns() / kSigmas) +
                       " ns, a quarter of the windows' margin");
  }
}

/// A seed on one of a station's staggered sensors may be just past the station's plane.
int first_station(const Setup& setup, const TrackState& seed, std::size_t number, Direction direction) {
  constexpr float kShareOfZone = 0.1F;
  const int step = static_cast<int>(direction);
  const auto count = static_cast<int>(setup.stations.size());
  for (int s = step > 0 ? 0 : count - 1; s >= 0 && s < count; s += step) {
    const HitLimits zone = HitLimits::of(setup, s);
    const double z = setup.stations[s].z;
    if ((seed.z - z) * step <= 2 * kShareOfZone * std::min(z - zone.z_low, zone.z_high - z)) return s;
  }
  reject(number, "no station lies ahead of it");
}

Vec3<double> field_at(const Setup& setup, const Vec2<double>& position, double z) {
  const auto [x, y, along] = setup.field.at(position.x, position.y, z);
  return {x, y, along};
}

/// Through the field map, and through no material.
void move(Filter<double>& filter, double z, const Setup& setup, float mass) {
  constexpr double kLongestStep = 5;
  constexpr double kShortestStep = 1e-5;
  constexpr double kMostSteps = 64;
  const double distance = z - filter.z;
  const int steps = std::abs(distance) < kShortestStep
                        ? 0
                        : static_cast<int>(std::min(std::ceil(std::abs(distance) / kLongestStep), kMostSteps));
  const auto particle = Particle<double>::with(filter.qp, 0, mass);
  for (int i = 0; i < steps; ++i) {
    const double dz = distance / steps;
    const auto field = [&](double share) {
      return field_at(setup, filter.position + limited(filter.slope) * (share * dz), filter.z + share * dz);
    };
    propagate(filter, step_through<double>({field(0), field(0.5), field(1)}, filter.slope, filter.qp, dz),
              filter.z + dz, particle);
  }
  filter.z = z;
}

}  // namespace

OwnSeeds::OwnSeeds(const Setup& setup, const Settings& settings, const WindowGrid& grid,
                   std::span<const TrackState> seeds, const SeedOptions& how)
    : options(how) {
  constexpr std::size_t kMostSeeds = 1 << 28;
  if (seeds.size() > kMostSeeds) {
    throw std::invalid_argument(std::to_string(seeds.size()) + " seeds are too many for one call");
  }
  seeds_.reserve(seeds.size());
  for (std::size_t number = 0; number < seeds.size(); ++number) {
    const TrackState& seed = seeds[number];
    check(seed, number, grid);
    const int station = first_station(setup, seed, number, options.direction);
    Filter<double> filter = filter_of(seed, number);
    move(filter, setup.stations[station].z, setup, settings.finder.mass);
    const float qp_variance = seed.covariance(kQp, kQp);
    const BranchState<float> state{converted<float>(filter),
                                   converted<float>(field_at(setup, filter.position, filter.z)), 0, qp_variance, 0};
    seeds_.push_back({seed.time_ns, {state, {0, station, static_cast<int>(number), qp_variance}}});
  }
  std::ranges::stable_sort(seeds_, {}, &Timed::time_ns);
}

std::span<const OwnSeeds::Timed> OwnSeeds::within(TimeRange range) const {
  const auto first_from = [&](std::int64_t ns) { return std::ranges::lower_bound(seeds_, ns, {}, &Timed::time_ns); };
  return {first_from(range.begin_ns), first_from(range.end_ns)};
}

}  // namespace fles
