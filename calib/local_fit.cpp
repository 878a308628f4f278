#include "calib/local_fit.hpp"

#include <tbb/parallel_for.h>

#include <Eigen/Cholesky>
#include <Eigen/LU>

#include "reco/tracking/kalman/filter.hpp"

namespace fles::calib {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using Group = std::span<const Trajectory* const>;

constexpr double kLeastMomentum = 0.2;  // GeV
constexpr std::size_t kLeastTracksAtOnce = 2000;
/// A record's cost grows with the square of this, and five tracks keep 70% of what a vertex tells.
constexpr std::size_t kTracksAtVertex = 5;
constexpr double kPrimaryChi2 = 9;
constexpr double kV0Chi2 = 9;
constexpr std::size_t kMostWaitingV0s = 2000;

void add_hits(const Trajectory& track, Record& record) {
  Index row = record.global.rows();
  record.global.conservativeResize(row + track.residuals.size(), kMotions);
  for (const TrajectoryHit& point : track.points) {
    record.parts.push_back(point.part);
    record.global.middleRows<2>(std::exchange(row, row + 2)) = point.derivative(point.lever);
  }
}

/// The local parameters are the vertex, and each track's slopes and q/p there.
Record vertex_record_of(Group tracks, const Eigen::Vector2d& vertex) {
  Index columns = 3;
  for (const Trajectory* track : tracks) columns += track->parameters() - 2;
  Record record;
  Index column = 3;
  for (const Trajectory* track : tracks) {
    const auto by_position = track->derivatives.leftCols<2>();
    const Index own = track->parameters() - 2;
    MatrixXd local = MatrixXd::Zero(track->residuals.size(), columns);
    local.leftCols<2>() = by_position;
    local.col(2) = -by_position * track->start.segment<2>(kTx);
    local.middleCols(std::exchange(column, column + own), own) = track->derivatives.rightCols(own);
    record.blocks.push_back(
        {track->weight, std::move(local), track->residuals - by_position * (vertex - track->start.head<2>())});
    add_hits(*track, record);
  }
  return record;
}

/// Tracks that have to be looked at together.
struct Job {
  std::vector<std::size_t> tracks;
  const Event* event = nullptr;
  std::vector<const Decay*> decays{};
};

struct JobRecords : Records {
  std::vector<V0> candidates;
};

class RecordMaker {
 public:
  RecordMaker(const Geometry& geometry, const Sample& sample, const RecordSettings& settings)
      : geometry_(geometry), sample_(sample), settings_(settings) {}

  JobRecords run(const Job& job) {
    std::vector<std::size_t> left = job.tracks;
    for (const Decay* decay : job.decays) take_decay(*decay, left);
    std::vector<Trajectory> primaries;
    for (const std::size_t row : left) {
      std::optional<Trajectory> track = fit(row, job.event == nullptr ? kNowhere : job.event->z, kElectronLossError);
      if (!track) continue;
      if (job.event != nullptr && is_primary(*track, *job.event)) {
        primaries.push_back(std::move(*track));
      } else {
        take(record_of(*track), std::array<const Trajectory*, 1>{&*track});
      }
    }
    // Neighbours in the list are neighbours in the detector, and a vertex is to link distant sensors.
    const std::size_t groups = (primaries.size() + kTracksAtVertex - 1) / kTracksAtVertex;
    for (std::size_t first = 0; first < groups; ++first) {
      std::vector<const Trajectory*> group;
      for (std::size_t i = first; i < primaries.size(); i += groups) group.push_back(&primaries[i]);
      take(group.size() > 1 ? vertex_record_of(group, {job.event->x, job.event->y}) : record_of(*group[0]), group);
    }
    records_.vertices += primaries.size() > 1 ? 1 : 0;
    return std::move(records_);
  }

 private:
  static constexpr double kNowhere = std::numeric_limits<double>::max();

  std::optional<Trajectory> fit(std::size_t row, double start_z, double loss_error) {
    const Track& found = sample_.found.tracks.tracks[row];
    if (std::abs(found.first.qp) * kLeastMomentum > 1) return std::nullopt;
    Trajectory track(geometry_, found, sample_.hits_of(found), settings_.widening,
                     std::min<double>(start_z, found.first.z), loss_error);
    const double ndf = track.ndf();
    if (!(std::isfinite(track.chi2) && ndf > 0)) return std::nullopt;
    records_.chi2s.push_back(track.chi2 / ndf);
    if (track.chi2 > settings_.chi2_scale * (ndf + 4 * std::sqrt(2 * ndf))) return std::nullopt;
    return track;
  }

  [[nodiscard]] bool is_primary(const Trajectory& track, const Event& event) const {
    const auto [xx, xy, yy, xz, yz, zz] = event.covariances;
    const Eigen::Vector2d slope = track.start.segment<2>(kTx);
    const Eigen::Vector2d miss = track.start.head<2>() + track.change.head<2>() - Eigen::Vector2d(event.x, event.y);
    const Eigen::Matrix2d covariance = track.change_covariance.topLeftCorner<2, 2>() +
                                       Eigen::Matrix2d{{xx, xy}, {xy, yy}} + slope * slope.transpose() * zz;
    return track.z == event.z && miss.dot(covariance.inverse() * miss) < kPrimaryChi2 * settings_.chi2_scale;
  }

  void take_decay(const Decay& decay, std::vector<std::size_t>& left) {
    std::vector<std::size_t> rows;
    std::vector<Trajectory> daughters;
    for (const std::uint32_t index : sample_.found.events.tracks_of(decay)) {
      const std::size_t row = rows.emplace_back(sample_.row_of_track(decay.window, index));
      if (std::ranges::count(left, row) == 0) return;
      std::optional<Trajectory> daughter = fit(row, decay.z, kHadronLossError);
      if (!daughter || daughter->z != decay.z || daughter->parameters() != 5) return;
      daughters.push_back(std::move(*daughter));
    }
    std::array<const Trajectory*, 2> pair{&daughters.at(0), &daughters.at(1)};
    if (pair[0]->start[kQp] < 0) std::swap(pair[0], pair[1]);
    std::optional<V0> v0 = fit_v0(*v0_species_of(decay.pdg), pair, vertex_record_of(pair, {decay.x, decay.y}),
                                  kV0Chi2 * settings_.chi2_scale);
    if (!v0) return;
    records_.candidates.push_back(std::move(*v0));
    take_times(pair);
    for (const std::size_t row : rows) std::erase(left, row);
  }

  void take(Record record, Group tracks) {
    records_.positions.push_back(std::move(record));
    records_.tracks += tracks.size();
    take_times(tracks);
  }

  void take_times(Group tracks) {
    if (!settings_.with_times) return;
    if (Record times = time_record_of(tracks); !times.parts.empty()) records_.times.push_back(std::move(times));
  }

  const Geometry& geometry_;
  const Sample& sample_;
  const RecordSettings& settings_;
  JobRecords records_;
};

std::vector<Job> jobs_of(const Sample& sample) {
  constexpr std::size_t kLoneTracksInJob = 64;
  const Events& events = sample.found.events;
  std::vector<Job> jobs;
  for (std::vector<std::size_t>& tracks : sample.tracks_by_event())
    jobs.push_back({std::move(tracks), &events.events[jobs.size()]});
  for (const Decay& decay : events.decays)
    jobs[sample.row_of_event(decay.window, decay.event)].decays.push_back(&decay);
  for (std::size_t row = 0; row < events.event_of_track.size(); ++row) {
    if (events.event_of_track[row] != kNoEvent) continue;
    if (jobs.empty() || jobs.back().event != nullptr || jobs.back().tracks.size() == kLoneTracksInJob)
      jobs.emplace_back();
    jobs.back().tracks.push_back(row);
  }
  return jobs;
}

}  // namespace

ReducedRecord reduced(const Record& record) {
  const Index rows = record.global.rows();
  const Index locals = record.blocks.front().local.cols();
  ReducedRecord result{record.parts, record.global, MatrixXd::Zero(rows, rows), VectorXd(rows)};
  MatrixXd coupling(locals, rows);
  MatrixXd information = MatrixXd::Zero(locals, locals);
  VectorXd residuals(rows);
  Index row = 0;
  for (const Record::Block& block : record.blocks) {
    const Index size = block.residuals.size();
    result.weight.block(row, row, size, size) = block.weight;
    coupling.middleCols(row, size).noalias() = block.local.transpose() * block.weight;
    information.noalias() += coupling.middleCols(row, size) * block.local;
    residuals.segment(std::exchange(row, row + size), size) = block.residuals;
  }
  // Parallel tracks do not fix their vertex's z.
  information.diagonal().array() += 1e-9;
  information.llt().matrixL().solveInPlace(coupling);
  result.weight.noalias() -= coupling.transpose() * coupling;
  result.weighted_residuals.noalias() = result.weight * residuals;
  return result;
}

Record record_of(const Trajectory& track) {
  Record record{{{track.weight, track.derivatives, track.residuals}}, {}, {}};
  add_hits(track, record);
  return record;
}

Record time_record_of(Group tracks) {
  // The local parameter is the common start. Each track's speed is uncertain, which correlates its hits.
  const Time zero = tracks.front()->points.front().hit.time;
  Record record;
  for (const Trajectory* track : tracks) {
    std::vector<const TrajectoryHit*> timed;
    for (const TrajectoryHit& point : track->points) {
      if (point.hit.dt < kFrameTimeError) timed.push_back(&point);
    }
    const Index size = std::ssize(timed);
    VectorXd residuals(size), paths(size), variances(size);
    for (Index i = 0; i < size; ++i) {
      const Hit& hit = timed[i]->hit;
      paths[i] = timed[i]->path;
      residuals[i] = static_cast<double>(hit.time.ns - zero.ns) + hit.time.fraction - track->pace * paths[i];
      variances[i] = square<double>(hit.dt);
      record.parts.push_back(timed[i]->part);
    }
    const MatrixXd covariance = MatrixXd(variances.asDiagonal()) + paths * paths.transpose() * track->pace_variance;
    if (size > 0)
      record.blocks.push_back(
          {covariance.llt().solve(MatrixXd::Identity(size, size)), VectorXd::Ones(size), residuals});
  }
  if (record.parts.size() < 2) return {};
  record.global = -VectorXd::Ones(std::ssize(record.parts));
  return record;
}

void RecordStream::add(const Sample& sample) {
  const std::vector<Job> jobs = jobs_of(sample);
  for (std::size_t first = 0, end = 0; first < jobs.size(); first = end) {
    for (std::size_t tracks = 0; end < jobs.size() && tracks < kLeastTracksAtOnce;) tracks += jobs[end++].tracks.size();
    std::vector<JobRecords> made(end - first);
    tbb::parallel_for(first, end, [&](std::size_t job) {
      made[job - first] = RecordMaker(geometry_, sample, settings_).run(jobs[job]);
    });
    Records all;
    for (JobRecords& some : made) {
      std::ranges::move(some.positions, std::back_inserter(all.positions));
      std::ranges::move(some.times, std::back_inserter(all.times));
      std::ranges::copy(some.chi2s, std::back_inserter(all.chi2s));
      all.tracks += some.tracks;
      all.vertices += some.vertices;
      std::ranges::move(some.candidates, std::back_inserter(candidates_));
    }
    take_(all);
    if (candidates_.size() >= kMostWaitingV0s) flush();
  }
}

void RecordStream::flush() {
  const std::vector<double> probabilities = probabilities_of(candidates_);
  Records real;
  for (std::size_t i = 0; i < candidates_.size(); ++i) {
    if (probabilities[i] > 0.5) real.positions.push_back(std::move(candidates_[i].record));
  }
  real.decays = real.positions.size();
  real.tracks = 2 * real.decays;
  candidates_.clear();
  take_(real);
}

}  // namespace fles::calib
