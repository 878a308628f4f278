#include "calib/normal_equations.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

namespace fles::calib {

NormalEquations::NormalEquations(int parts, int kinds)
    : vector(Eigen::VectorXd::Zero(parts * kinds)),
      kinds_(kinds),
      cells_(static_cast<double*>(std::calloc(vector.size() * vector.size(), sizeof(double))), &std::free) {
  if (!cells_) throw std::bad_alloc();
}

void NormalEquations::add(std::span<const Record> records) {
  std::vector<ReducedRecord> all(records.size());
  tbb::parallel_for(std::size_t{0}, records.size(), [&](std::size_t i) { all[i] = reduced(records[i]); });
  std::erase_if(all, [](const ReducedRecord& record) { return !record.weighted_residuals.allFinite(); });
  const int shares = tbb::this_task_arena::max_concurrency();
  tbb::parallel_for(0, shares, [&](int share) {
    for (const ReducedRecord& record : all) add_columns(record, share, shares);
  });
}

void NormalEquations::add_columns(const ReducedRecord& record, int share, int shares) {
  kinds_ == 1 ? add_blocks<1, 1>(record, share, shares) : add_blocks<2, kMotions>(record, share, shares);
}

template <int kRows, int kKinds>
void NormalEquations::add_blocks(const ReducedRecord& record, int share, int shares) {
  Eigen::Map<Eigen::MatrixXd> sums = matrix();
  const auto count = static_cast<int>(record.parts.size());
  for (int j = 0; j < count; ++j) {
    const int column = record.parts[j];
    if (column == kNoPart || column % shares != share) continue;
    const Eigen::Matrix<double, kRows, kKinds> own = record.global.block<kRows, kKinds>(j * kRows, 0);
    vector.segment<kKinds>(column * kKinds) -= own.transpose() * record.weighted_residuals.segment<kRows>(j * kRows);
    for (int i = 0; i < count; ++i) {
      if (record.parts[i] < column) continue;
      const Eigen::Matrix<double, kKinds, kRows> weighted =
          record.global.block<kRows, kKinds>(i * kRows, 0).transpose() *
          record.weight.block<kRows, kRows>(i * kRows, j * kRows);
      sums.block<kKinds, kKinds>(record.parts[i] * kKinds, column * kKinds).noalias() += weighted.lazyProduct(own);
    }
  }
}

}  // namespace fles::calib
