#pragma once

#include <cstdlib>
#include <memory>
#include <span>

#include "calib/local_fit.hpp"

namespace fles::calib {

/// `matrix * step = vector` for the step of all constants that minimises the chi2 of the records so far.
class NormalEquations {
 public:
  /// Each part has so many `kinds` of constants: kMotions, or one for its clock.
  NormalEquations(int parts, int kinds);

  /// The sums do not depend on the threads.
  void add(std::span<const Record> records);
  /// On this thread alone.
  void add(const ReducedRecord& record) { add_columns(record, 0, 1); }

  [[nodiscard]] int kinds() const { return kinds_; }
  /// Only its lower triangle counts.
  [[nodiscard]] Eigen::Map<Eigen::MatrixXd> matrix() const { return {cells_.get(), vector.size(), vector.size()}; }

  Eigen::VectorXd vector;

 private:
  /// Those of every so many parts.
  void add_columns(const ReducedRecord& record, int share, int shares);
  template <int kRows, int kKinds>
  void add_blocks(const ReducedRecord& record, int share, int shares);

  int kinds_;
  /// From calloc(), so that the upper triangle, which is never touched, takes no memory.
  std::unique_ptr<double, decltype(&std::free)> cells_;
};

}  // namespace fles::calib
