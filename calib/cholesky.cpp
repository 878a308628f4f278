#include "calib/cholesky.hpp"

#include <tbb/parallel_for.h>

#include <Eigen/Cholesky>

namespace fles::calib {

bool factorise(Eigen::Map<Eigen::MatrixXd> matrix) {
  using Eigen::Index;
  constexpr Index kTile = 192;
  const Index size = matrix.rows();
  const auto for_each_tile_from = [&](Index begin, const auto& visit) {
    tbb::parallel_for(begin, size, kTile, [&](Index first) { visit(first, std::min(kTile, size - first)); });
  };
  for (Index done = 0; done < size; done += kTile) {
    const Index width = std::min(kTile, size - done);
    auto corner = matrix.block(done, done, width, width);
    const Eigen::LLT<Eigen::MatrixXd> factor(corner);
    if (factor.info() != Eigen::Success) return false;
    corner.triangularView<Eigen::Lower>() = factor.matrixLLT();
    for_each_tile_from(done + width, [&](Index row, Index rows) {
      factor.matrixU().solveInPlace<Eigen::OnTheRight>(matrix.block(row, done, rows, width));
    });
    for_each_tile_from(done + width, [&](Index column, Index columns) {
      matrix.block(column, column, size - column, columns).noalias() -=
          matrix.block(column, done, size - column, width) * matrix.block(column, done, columns, width).transpose();
    });
  }
  return true;
}

}  // namespace fles::calib
