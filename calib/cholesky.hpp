#pragma once

#include <Eigen/Core>

namespace fles::calib {

/// Replaces the lower triangle by its Cholesky factor, on all threads and with the same bits for any number of them.
/// Returns false if the matrix is not positive.
[[nodiscard]] bool factorise(Eigen::Map<Eigen::MatrixXd> matrix);

}  // namespace fles::calib
