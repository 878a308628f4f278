#include "calib/model_faults.hpp"

#include <Eigen/Cholesky>
#include <numeric>

namespace fles::calib {
namespace {

using Eigen::MatrixXd;

/// Straight tracks stay straight if the tracker is shifted, turned, sheared or stretched along z. Only the field's
/// shape tells such motions, and they cannot be known better than the place and the axes of its map. A wrong loss of
/// energy passes for a field that is out of place too.
constexpr double kMapShift = 0.03;  // cm
constexpr double kMapStrain = 5e-4;
/// The sensors' own size gives the scale across the beam, and with it the bow in z. It is good to about 1 µm in 5 cm.
constexpr double kSensorStrain = 2e-5;

constexpr int kFaults = 12;

/// A column for each fault: how one standard deviation of it seems to move the parts.
MatrixXd motions_of_faults(const Parts& parts) {
  std::vector<double> places;
  for (int part = 0; part < parts.size() && parts[part].level == Level::kStation; ++part)
    places.push_back(parts[part].centre[2]);
  const double middle = std::midpoint(places.front(), places.back());
  const double half_length = (places.back() - places.front()) / 2;

  MatrixXd motions(kMotions * parts.size(), kFaults);
  for (int part = 0; part < parts.size(); ++part) {
    const double x = parts[part].centre[0], y = parts[part].centre[1], z = parts[part].centre[2] - middle;
    const Eigen::Matrix<double, 6, kMotions> of_map{{z, 0, 0, 0, 0, 0},    // Shear in x.
                                                    {0, z, 0, 0, 0, 0},    // Shear in y.
                                                    {0, 0, z, 0, 0, 0},    // Stretch in z.
                                                    {0, 0, y, 1, 0, 0},    // Tilt about x.
                                                    {0, 0, -x, 0, 1, 0},   // Tilt about y.
                                                    {-y, x, 0, 0, 0, 1}};  // Rotation about z.
    const Eigen::Vector3d of_sensors(x, y, z * z / half_length);
    const auto shifts = MatrixXd::Identity(kMotions, 3);
    motions.middleRows<kMotions>(kMotions * part) << kMapShift * shifts, kMapStrain * of_map.transpose(),
        kSensorStrain * shifts * of_sensors.asDiagonal();
  }
  return motions;
}

}  // namespace

void allow_for_model_faults(const Parts& parts, NormalEquations& positions) {
  const MatrixXd motions = motions_of_faults(parts);
  Eigen::Map<MatrixXd> matrix = positions.matrix();
  MatrixXd coupling = (matrix.selfadjointView<Eigen::Lower>() * motions).transpose();
  const Eigen::LLT<MatrixXd> factor(MatrixXd::Identity(kFaults, kFaults) + coupling * motions);
  factor.matrixL().solveInPlace(coupling);
  const Eigen::VectorXd pulls = factor.matrixL().solve(motions.transpose() * positions.vector);
  positions.vector -= coupling.transpose() * pulls;
  matrix.selfadjointView<Eigen::Lower>().rankUpdate(coupling.transpose(), -1);
}

}  // namespace fles::calib
