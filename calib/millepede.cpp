#include "calib/millepede.hpp"

#include <Eigen/Cholesky>
#include <map>

namespace fles::calib {

void append_millepede(const Record& record, std::string& bytes) {
  // Two lists of one length. A measurement is its residual, its local derivatives, its error and its global
  // derivatives; the residual and the error have the index 0.
  std::vector<float> numbers{0};
  std::vector<std::int32_t> indices{0};
  const auto add = [&](double number, Eigen::Index index) {
    if (number == 0 && index != 0) return;
    numbers.push_back(static_cast<float>(number));
    indices.push_back(static_cast<std::int32_t>(index));
  };
  Eigen::Index first = 0;
  for (const Record::Block& block : record.blocks) {
    const Eigen::MatrixXd whitening = block.weight.llt().matrixU();
    const Eigen::MatrixXd local = whitening * block.local;
    for (Eigen::Index row = 0; row < whitening.rows(); ++row) {
      if (local.row(row).isZero(0)) continue;
      add(whitening.row(row).dot(block.residuals), 0);
      for (Eigen::Index column = 0; column < local.cols(); ++column) add(local(row, column), column + 1);
      add(1, 0);
      std::map<int, double> global;
      for (Eigen::Index other = row; other < whitening.cols(); ++other) {
        const int part = record.parts[(first + other) / 2];
        for (int kind = 0; part != kNoPart && kind < kMotions; ++kind)
          global[label_of(part, kind)] -= whitening(row, other) * record.global(first + other, kind);
      }
      for (const auto& [label, derivative] : global) add(derivative, label);
    }
    first += whitening.rows();
  }
  const auto words = static_cast<std::int32_t>(2 * numbers.size());
  bytes.append(reinterpret_cast<const char*>(&words), sizeof words);
  bytes.append(reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(float));
  bytes.append(reinterpret_cast<const char*>(indices.data()), indices.size() * sizeof(std::int32_t));
}

}  // namespace fles::calib
