#pragma once

#include <Eigen/Core>
#include <span>
#include <vector>

#include "calib/geometry.hpp"
#include "calib/widening.hpp"
#include "reco/data/tracks.hpp"

namespace fles::calib {

/// x, y, their slopes and q/p.
using State = Eigen::Matrix<double, 5, 1>;

// By how many times its ionisation a track's loss of energy may be wrong. A fault is alike for many tracks, and would
// pull the weak modes, so both give far more room than one track needs.
inline constexpr double kHadronLossError = 10;
/// An electron of 1 GeV radiates 25 times what it ionises, and the tracker cannot tell it from a pion.
inline constexpr double kElectronLossError = 100;

struct TrajectoryHit {
  Hit hit;  ///< Aligned, and with widened errors.
  int part;
  Eigen::Vector2d slope;
  Eigen::Vector3d lever;  ///< From its part's centre, as the part is turned now, to the path.
  double path;            ///< From the start.

  /// What a Motion of a body adds to the residual, if the hit is at `from_centre` on it.
  [[nodiscard]] Eigen::Matrix<double, 2, kMotions> derivative(const Eigen::Vector3d& from_centre) const;
};

struct StationCrossing {
  std::size_t station;
  std::array<double, 3> point;
  std::array<double, 2> slope;
};

/// A track as a linear model in double precision: its hits' distances from a path without scattering are
/// `derivatives * (change of the start)` plus noise of `covariance`, which includes the scattering.
struct Trajectory {
  /// `hits` are the track's, as they are in the input. The path starts at `start_z`, which is not behind the first.
  Trajectory(const Geometry& geometry, const Track& track, std::span<const Hit> hits, const Widening& widening,
             double start_z, double loss_error = kHadronLossError);

  /// Four without a momentum.
  [[nodiscard]] Eigen::Index parameters() const { return derivatives.cols(); }
  [[nodiscard]] int ndf() const { return static_cast<int>(residuals.size() - parameters()); }

  double z;
  State start;
  std::vector<TrajectoryHit> points;
  std::vector<StationCrossing> crossings;  ///< From the start to the station behind the last hit.
  Eigen::VectorXd residuals;               ///< x and y of each hit in turn.
  Eigen::MatrixXd derivatives;
  Eigen::MatrixXd covariance, weight;  ///< `weight` is the inverse.
  double pace, pace_variance;          ///< As in Particle.

  // Of the least-squares fit of this track alone.
  Eigen::VectorXd change;
  Eigen::MatrixXd change_covariance;
  double chi2;
};

}  // namespace fles::calib
