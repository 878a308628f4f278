#pragma once

#include <Eigen/Core>
#include <vector>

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

}  // namespace fles::calib
