#pragma once

#include <functional>
#include <span>
#include <vector>

#include "calib/sample.hpp"
#include "calib/trajectory.hpp"

namespace fles::calib {

/// What Millepede calls a record: measurements that share some parameters of their own, and depend on the constants of
/// their parts. Positions have two rows for each part and kMotions constants, and times one of each.
struct Record {
  /// Rows that are correlated with no others.
  struct Block {
    Eigen::MatrixXd weight;
    Eigen::MatrixXd local;  ///< The derivatives of the prediction.
    Eigen::VectorXd residuals;
  };

  std::vector<Block> blocks;
  std::vector<int> parts;  ///< kNoPart for a constraint.
  Eigen::MatrixXd global;  ///< For each row, what its part's constants add to the residual.
};

/// A record without its local parameters.
struct ReducedRecord {
  std::vector<int> parts;
  Eigen::MatrixXd global;
  Eigen::MatrixXd weight;
  Eigen::VectorXd weighted_residuals;
};

[[nodiscard]] ReducedRecord reduced(const Record& record);

/// Of the positions of one track, which owes nothing to others.
[[nodiscard]] Record record_of(const Trajectory& track);
/// Of the times of tracks that began together. It has no parts if there is nothing to compare.
[[nodiscard]] Record time_record_of(std::span<const Trajectory* const> tracks);

/// What the records of a sample are made with.
struct RecordSettings {
  Widening widening{};
  double chi2_scale = 1;  ///< The usual chi2 for a degree of freedom. Tracks far above it are left out.
  bool with_times = false;
};

struct Records {
  std::vector<Record> positions{}, times{};
  std::size_t tracks = 0, vertices = 0, decays = 0;
  std::vector<double> chi2s{};  ///< For a degree of freedom; also of those left out.
};

/// Groups the tracks: the primaries of a collision by a common vertex, the pions of a K0S by its vertex and mass, and
/// the rest alone. It calls `take` for a few collisions at a time, in an order that does not depend on the threads.
void make_records(const Geometry& geometry, const Sample& sample, const RecordSettings& settings,
                  const std::function<void(const Records&)>& take);

}  // namespace fles::calib
