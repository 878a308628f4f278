#include "calib/residuals.hpp"

#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <bit>

#include "calib/median.hpp"
#include "calib/normal_equations.hpp"
#include "reco/tracking/kalman/filter.hpp"

namespace fles::calib {
namespace {

using Reach = Eigen::Map<Eigen::Matrix<double, kMotions, kMotions>>;

/// Leaving a hit out of a linear fit needs no new fit: its residual's weight is its block of the reduced weight.
std::vector<Residual> unbiased_residuals(const Trajectory& track, const ReducedRecord& positions, bool timed) {
  constexpr double kLeastShare = 1e-4;  // Of the hit's own weight.
  const std::array<const Trajectory*, 1> alone{&track};
  const Record in_time = timed ? time_record_of(alone) : Record{};
  const ReducedRecord times = in_time.parts.empty() ? ReducedRecord{} : reduced(in_time);
  std::vector<Residual> residuals;
  Eigen::Index row = 0, time_row = 0;
  for (const TrajectoryHit& point : track.points) {
    Residual& residual = residuals.emplace_back(Residual{point.part, {}, {}});
    const Eigen::Matrix2d weight = positions.weight.block<2, 2>(row, row);
    if (weight.determinant() > kLeastShare * track.weight.block<2, 2>(row, row).determinant()) {
      const Eigen::Matrix2d covariance = weight.inverse();
      const Eigen::Vector2d value = covariance * positions.weighted_residuals.segment<2>(row);
      for (const int axis : {0, 1}) {
        residual.value[axis] = static_cast<float>(value[axis]);
        residual.error[axis] = static_cast<float>(std::sqrt(covariance(axis, axis)));
      }
    }
    row += 2;
    if (times.parts.empty() || !(point.hit.dt < kFrameTimeError)) continue;
    residual.value[2] = static_cast<float>(times.weighted_residuals[time_row] / times.weight(time_row, time_row));
    residual.error[2] = static_cast<float>(1 / std::sqrt(times.weight(time_row, time_row)));
    ++time_row;
  }
  return residuals;
}

}  // namespace

ResidualSums& ResidualSums::operator+=(const ResidualSums& other) {
  count += other.count;
  weight += other.weight;
  weighted += other.weighted;
  pull_squares += other.pull_squares;
  return *this;
}

ResidualSurvey::ResidualSurvey(const Geometry& given)
    : geometry(given),
      parts(given.parts.size()),
      kept(given.setup.stations.size()),
      least_stations_(std::min(most_stations_asked(given.setup), 5)),
      stations_(std::make_unique<NormalEquations>(static_cast<int>(kept.size()), kMotions)),
      reaches_(kept.size()) {}

ResidualSurvey::~ResidualSurvey() = default;
ResidualSurvey::ResidualSurvey(ResidualSurvey&& other) noexcept = default;

bool ResidualSurvey::suits(const Track& track) const {
  constexpr float kLeastMomentum = 0.7F;  // GeV
  return std::abs(track.first.qp) * kLeastMomentum < 1 && std::popcount(track.stations) >= least_stations_;
}

std::vector<Residual> ResidualSurvey::add(const Track& found, std::span<const Hit> hits, bool timed) {
  const std::size_t first = hits.front().station, last = hits.back().station;
  // A track that lacks several hits at one end has probably begun or ended there.
  const Trajectory track(geometry, found, hits, {}, first == 1 ? geometry.setup.z_of(0) : found.first.z);
  if (!std::isfinite(track.chi2) || track.ndf() < 1) return {};
  ReducedRecord record = reduced(record_of(track));
  std::vector<Residual> residuals = unbiased_residuals(track, record, timed);
  ++tracks;
  if (chi2s.size() < kMostKept) chi2s.push_back(track.chi2 / track.ndf());

  for (std::size_t i = 0; i < hits.size(); ++i) {
    const auto& [part, value, error] = residuals[i];
    const std::size_t station = hits[i].station;
    for (std::size_t axis = 0; axis < kAxes; ++axis) {
      if (!(error[axis] > 0)) continue;
      const double weight = 1 / square<double>(error[axis]);
      parts[part].residuals[axis] += {1, weight, weight * value[axis], weight * square<double>(value[axis])};
    }
    if (kept[station].size() < kMostKept) kept[station].push_back(residuals[i]);
    const auto derivative =
        track.points[i].derivative({hits[i].x, hits[i].y, hits[i].z - geometry.setup.z_of(station)});
    record.parts[i] = static_cast<int>(station);
    record.global.middleRows<2>(2 * static_cast<Eigen::Index>(i)) = derivative;
    Reach(reaches_[station].data()) += derivative.transpose() * derivative;
    ++reaches_[station].back();
  }
  stations_->add(record);

  for (const auto& [station, point, slope] : track.crossings) {
    const std::uint64_t others = found.stations & ~(std::uint64_t{1} << station);
    const bool is_at_end = station <= first || station >= last;
    if (std::popcount(others) < least_stations_ || (is_at_end && station != 0 && station + 1 != kept.size())) continue;
    const auto is_on = [&](int part) { return std::ranges::count(residuals, part, &Residual::part) > 0; };
    for (const int leaf : geometry.parts.leaves_of(station)) {
      if (!geometry.parts.is_crossed(leaf, point, slope)) continue;
      ++parts[leaf].crossings;
      parts[leaf].found += is_on(leaf) || is_on(static_cast<int>(station)) ? 1 : 0;
    }
  }
  return residuals;
}

void ResidualSurvey::count(const Hits& hits, TimeRange core) {
  for (std::size_t row = 0; row < hits.size(); ++row) {
    if (core.contains(hits.time_ns[row]) && hits.station[row] < kept.size()) ++parts[geometry.part_of(hits[row])].hits;
  }
}

void ResidualSurvey::count(std::span<const std::uint64_t> by_station) {
  for (std::size_t s = 0; s < kept.size() && s < by_station.size(); ++s) parts[s].hits += by_station[s];
}

std::vector<StationOffset> ResidualSurvey::station_offsets(double dispersion) const {
  constexpr double kLeastGain = 60;    // In chi2, for six constants.
  constexpr double kLeastShare = 0.1;  // Of the first station's gain.
  // These keep what the tracks cannot see, such as the z of a station across a beam, at zero.
  const Eigen::Matrix<double, kMotions, 1> survey(1e2, 1e2, 1e2, 1e4, 1e4, 1e3);
  Eigen::MatrixXd matrix = stations_->matrix().selfadjointView<Eigen::Lower>();
  matrix.diagonal() += survey.replicate(std::ssize(kept), 1);
  std::vector<Eigen::Index> chosen;
  const auto fit = [&](const std::vector<Eigen::Index>& constants) {
    return Eigen::VectorXd(
        Eigen::MatrixXd(matrix(constants, constants)).llt().solve(Eigen::VectorXd(stations_->vector(constants))));
  };
  double gain = 0, needed = kLeastGain * std::max(median_of(chi2s), dispersion);
  constexpr std::size_t kMostNamed = 6;
  while (chosen.size() < kMotions * kMostNamed) {
    std::vector<Eigen::Index> best;
    double best_gain = gain + needed;
    for (Eigen::Index first = 0; first < matrix.rows(); first += kMotions) {
      if (std::ranges::count(chosen, first) > 0) continue;
      std::vector<Eigen::Index> tried = chosen;
      for (int kind = 0; kind < kMotions; ++kind) tried.push_back(first + kind);
      const double tried_gain = fit(tried).dot(Eigen::VectorXd(stations_->vector(tried)));
      if (tried_gain > best_gain) std::tie(best, best_gain) = std::pair(tried, tried_gain);
    }
    if (best.empty()) break;
    if (chosen.empty()) needed = std::max(needed, kLeastShare * best_gain);
    std::tie(chosen, gain) = std::pair(best, best_gain);
  }
  std::vector<StationOffset> offsets;
  if (chosen.empty()) return offsets;
  const Eigen::VectorXd motions = fit(chosen);
  for (Eigen::Index first = 0; first < motions.size(); first += kMotions) {
    const auto station = static_cast<std::size_t>(chosen[first] / kMotions);
    auto sums = reaches_[station];
    const auto motion = motions.segment<kMotions>(first);
    offsets.push_back({station, std::sqrt(motion.dot(Reach(sums.data()) * motion) / sums.back())});
  }
  return offsets;
}

}  // namespace fles::calib
