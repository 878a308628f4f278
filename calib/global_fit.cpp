#include "calib/global_fit.hpp"

#include <tbb/parallel_for.h>

#include <random>

#include "calib/cholesky.hpp"
#include "reco/math/lanes.hpp"

namespace fles::calib {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

/// The inverse would cost twice the factorisation. So many draws give each error to 6%.
constexpr int kDraws = 128;

/// Takes the constants of a part's carrier to what they do to the part.
MatrixXd carrying(const Parts& parts, int part, int kinds) {
  MatrixXd matrix = MatrixXd::Identity(kinds, kinds);
  for (int kind = 0; kinds == kMotions && kind < kinds; ++kind) {
    Motion unit{};
    unit[kind] = 1;
    const Motion motion = carried(unit, parts[parts[part].parent].centre, parts[part].centre);
    matrix.col(kind) = Eigen::Map<const VectorXd>(motion.data(), kinds);
  }
  return matrix;
}

/// Takes what the carriers add out of each column of constants.
MatrixXd own_shares(const Parts& parts, int kinds, const MatrixXd& whole) {
  MatrixXd own = whole;
  for (int part = 0; part < parts.size(); ++part) {
    if (const int parent = parts[part].parent; parent != kNoPart)
      own.middleRows(part * kinds, kinds) -= carrying(parts, part, kinds) * whole.middleRows(parent * kinds, kinds);
  }
  return own;
}

VectorXd tolerances_of(const Parts& parts, int part, const Constants& constants) {
  const std::vector<double>& own = constants.tolerances[static_cast<std::size_t>(parts[part].level)];
  return Eigen::Map<const VectorXd>(own.data(), constants.kinds);
}

void add_survey(const Parts& parts, const Constants& constants, const VectorXd& values, NormalEquations& equations) {
  const int kinds = constants.kinds;
  const VectorXd own = own_shares(parts, kinds, values);
  for (int part = 0; part < parts.size(); ++part) {
    const MatrixXd weight = tolerances_of(parts, part, constants).array().square().inverse().matrix().asDiagonal();
    const VectorXd pull = weight * own.segment(part * kinds, kinds);
    equations.matrix().block(part * kinds, part * kinds, kinds, kinds) += weight;
    equations.vector.segment(part * kinds, kinds) -= pull;
    const int parent = parts[part].parent;
    if (parent == kNoPart) continue;
    const MatrixXd carry = carrying(parts, part, kinds);
    equations.matrix().block(part * kinds, parent * kinds, kinds, kinds) -= weight * carry;
    equations.matrix().block(parent * kinds, parent * kinds, kinds, kinds) += carry.transpose() * weight * carry;
    equations.vector.segment(parent * kinds, kinds) += carry.transpose() * pull;
  }
}

/// Of mean 0 and variance 1, and the same on any machine.
MatrixXd random_signs(Eigen::Index rows) {
  std::mt19937 random(1);
  MatrixXd signs(rows, kDraws);
  for (double& sign : signs.reshaped()) sign = random() % 2 == 0 ? 1 : -1;
  return signs;
}

MatrixXd draws_from_survey(const Parts& parts, const Constants& constants) {
  const int kinds = constants.kinds;
  MatrixXd draws = random_signs(parts.size() * kinds);
  for (int part = 0; part < parts.size(); ++part) {
    auto own = draws.middleRows(part * kinds, kinds);
    own = tolerances_of(parts, part, constants).asDiagonal() * own;
    if (const int parent = parts[part].parent; parent != kNoPart)
      own += carrying(parts, part, kinds) * draws.middleRows(parent * kinds, kinds);
  }
  return draws;
}

std::vector<double> list_of(const VectorXd& vector) { return {vector.begin(), vector.end()}; }

std::vector<std::vector<double>> lists_of(const MatrixXd& columns) {
  std::vector<std::vector<double>> lists;
  for (const auto& column : columns.colwise()) lists.push_back(list_of(column));
  return lists;
}

/// A survey that is trusted too little lets noise into the weak modes, and one that is trusted too much biases all. So
/// each tolerance goes towards the spread of those of its constants that the data have determined.
void renew_tolerances(const Parts& parts, const VectorXd& own, Constants& constants) {
  constexpr double kWeightOfOld = 0.3;  // In constants.
  constexpr double kLeastShare = 0.01;  // Of the first tolerance.

  for (std::size_t level = 0; level < kLevelNames.size(); ++level) {
    const bool of_stations = level == static_cast<std::size_t>(Level::kStation);
    for (int kind = 0; kind < constants.kinds; ++kind) {
      double squares = 0, determined = 0;
      for (int part = 0; part < parts.size(); ++part) {
        if (static_cast<std::size_t>(parts[part].level) != level) continue;
        squares += square(own[part * constants.kinds + kind]);
        determined += 1 - square(constants.ignorance[part * constants.kinds + kind]);
      }
      if (determined < 1) continue;
      double& tolerance = constants.tolerances[level][kind];
      const double first = constants.first_tolerances[level][kind];
      tolerance = std::clamp(std::sqrt((squares + kWeightOfOld * square(tolerance)) / (determined + kWeightOfOld)),
                             kLeastShare * first, of_stations ? first : 10 * first);
    }
  }
}

}  // namespace

double solve(NormalEquations equations, const Parts& parts, Constants& constants) {
  constexpr int kDrawsAtOnce = 32;
  const int kinds = constants.kinds;
  constants.values.resize(equations.vector.size());
  Eigen::Map<VectorXd> values(constants.values.data(), equations.vector.size());
  if (constants.first_tolerances[0].empty()) constants.first_tolerances = constants.tolerances;
  constants.is_undetermined.clear();
  for (int i = 0; i < values.size(); ++i) {
    const double tolerance = constants.first_tolerances[static_cast<std::size_t>(parts[i / kinds].level)][i % kinds];
    constants.is_undetermined.push_back(equations.matrix()(i, i) * square(tolerance) < 1);
  }
  add_survey(parts, constants, values, equations);
  if (!factorise(equations.matrix())) throw std::runtime_error("the equations of the alignment have no solution");
  const Eigen::Map<MatrixXd> factor = equations.matrix();
  const VectorXd half_way = factor.triangularView<Eigen::Lower>().solve(equations.vector);
  values += factor.triangularView<Eigen::Lower>().transpose().solve(half_way);

  MatrixXd draws = random_signs(values.size());
  tbb::parallel_for(0, kDraws, kDrawsAtOnce, [&](int first) {
    factor.triangularView<Eigen::Lower>().transpose().solveInPlace(draws.middleCols(first, kDrawsAtOnce));
  });
  constants.errors = list_of(draws.rowwise().norm() / std::sqrt(kDraws));
  constants.draws = lists_of(draws);
  constants.survey_draws = lists_of(draws_from_survey(parts, constants));
  VectorXd ignorance = own_shares(parts, kinds, draws).rowwise().norm() / std::sqrt(kDraws);
  for (int part = 0; part < parts.size(); ++part)
    ignorance.segment(part * kinds, kinds).array() /= tolerances_of(parts, part, constants).array();
  constants.ignorance = list_of(ignorance);
  renew_tolerances(parts, own_shares(parts, kinds, values), constants);
  return half_way.squaredNorm();
}

}  // namespace fles::calib
