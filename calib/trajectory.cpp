#include "calib/trajectory.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Geometry>
#include <Eigen/LU>

#include "reco/detector/tabulation.hpp"
#include "reco/tracking/kalman/material.hpp"
#include "reco/tracking/kalman/motion.hpp"

namespace fles::calib {
namespace {

/// By the start, and then by the logarithm of the energy loss.
using Jacobian = Eigen::Matrix<double, 5, 6>;
constexpr int kLoss = 5;

Eigen::Matrix2d matrix_of(const Mat2<double>& a) { return Eigen::Matrix2d{{a.xx, a.xy}, {a.yx, a.yy}}; }

/// Follows a state through field and material, in the setup's own map.
struct Propagation {
  const Geometry& geometry;
  const Track& track;
  double z;
  State state;
  double path = 0;
  Jacobian jacobian = Jacobian::Identity();
  /// The scattering so far, as a covariance of the start.
  Eigen::Matrix4d scattering = Eigen::Matrix4d::Zero();

  [[nodiscard]] Vec2<double> slope() const { return {state[kTx], state[kTy]}; }

  [[nodiscard]] Particle<double> particle() const {
    const double units = std::max(std::abs(track.charge), 1);
    const double qp = track.momentum_measured != 0 ? state[kQp] : 1 / geometry.assumed_momentum;
    return Particle<double>::with(state[kQp], qp * qp, track.mass / units, units);
  }

  void go_to(double end) {
    // A longer one smooths over the nodes of the map, and that passes for a stretch of the tracker.
    constexpr double kLongestStep = 2.5;  // cm
    const FieldMap& map = geometry.setup.field;
    const double longest = map.values.empty() ? 1e9 : std::min(kLongestStep, 3 * map.axes[2].step);
    for (auto left = static_cast<int>(std::ceil(std::abs(end - z) / longest)); left > 0; --left) step((end - z) / left);
    z = end;
  }

  void step(double dz) {
    const auto field_at = [&](double share, const Vec2<double>& sag) {
      const auto [x, y, along] =
          geometry.setup.field.at(state[kX] + share * (dz * state[kTx] + share * sag.x),
                                  state[kY] + share * (dz * state[kTy] + share * sag.y), z + share * dz);
      return Vec3<double>{x, y, along};
    };
    const Vec3<double> first = field_at(0, {});
    const Vec2<double> sag = bend(limited(slope()), first) * (0.5 * state[kQp] * dz * dz);
    const Step<double> made =
        step_through<double>({first, field_at(0.5, sag), field_at(1, sag)}, slope(), state[kQp], dz);
    const Eigen::Matrix2d turn = matrix_of(made.turn);
    jacobian.topRows<2>() += dz * turn * jacobian.middleRows<2>(kTx);
    jacobian.middleRows<2>(kTx) = turn * turn * jacobian.middleRows<2>(kTx);
    jacobian += State(made.position_per_qp.x, made.position_per_qp.y, made.slope_per_qp.x, made.slope_per_qp.y, 0) *
                jacobian.row(kQp).eval();
    state += State(made.position_change.x, made.position_change.y, made.slope_change.x, made.slope_change.y, 0);
    path += made.path;
    z += dz;
  }

  /// `direction` is 1 with the particle, and -1 against it.
  void cross(const Station& station, bool has_hit, double direction) {
    const double x = std::abs(state[kX]), y = std::abs(state[kY]);
    if (!has_hit && x < station.hole_half_size[0] && y < station.hole_half_size[1]) return;
    const double thickness = station.radiation_lengths_at(state[kX], state[kY]);
    const Heading<double> heading = heading_of(slope());
    const Particle<double> assumed = particle();
    const double loss = state[kQp] * std::min(assumed.loss * thickness * heading.path, 0.2);
    state[kQp] += direction * loss;
    if (direction < 0) return;
    jacobian(kQp, kLoss) += loss;
    const Sym2<double> kink =
        slope_scattering(heading.slope, heading.path, scattering_variance(thickness) * assumed.scattering);
    const Eigen::Matrix<double, 4, 2> back = Eigen::Matrix4d(jacobian.topLeftCorner<4, 4>()).inverse().rightCols<2>();
    scattering += back * matrix_of(as_matrix(kink)) * back.transpose();
  }
};

State state_at(double z, const Geometry& geometry, const Track& track, std::size_t first_station) {
  const TrackState& first = track.first;
  Propagation back{geometry, track, first.z, State(first.x, first.y, first.tx, first.ty, first.qp)};
  for (std::size_t s = first_station; s-- > 0 && geometry.setup.z_of(s) >= z;) {
    back.go_to(geometry.setup.z_of(s));
    back.cross(geometry.setup.stations[s], false, -1);
  }
  back.go_to(z);
  return back.state;
}

/// From the part's centre to where the path meets its plane. A lever that shared the residual's noise, even if only in
/// z on a tilted plane, would bend or tilt the stations, and the further the more tracks there are.
Eigen::Vector3d lever_of(const Hit& hit, const Part& part, const Geometry& geometry, const Eigen::Vector2d& residual,
                         const Eigen::Vector2d& slope) {
  using Eigen::Vector3d;
  // With the lever of the design, planes that are turned differently would seem to measure their common rotation.
  const auto turned = [&, alignment = geometry.alignment.view()](const Vector3d& a) -> Vector3d {
    if (!alignment.moves(hit)) return a;
    const auto [x, y, z] = alignment.displacement_of(hit).turn_of(converted<float>(Vec3<double>{a.x(), a.y(), a.z()}));
    return a + Vector3d(x, y, z);
  };
  const Vector3d normal =
      turned(part.sensor == nullptr ? Vector3d(0, 0, 1)
                                    : Vector3d(part.sensor->u.data()).cross(Vector3d(part.sensor->v.data())));
  const Vector3d miss(residual.x(), residual.y(), 0), along(slope.x(), slope.y(), 1);
  return turned(Vector3d(hit.x, hit.y, hit.z) - Vector3d(part.centre.data())) - miss +
         along * (normal.dot(miss) / normal.dot(along));
}

}  // namespace

Eigen::Matrix<double, 2, kMotions> TrajectoryHit::derivative(const Eigen::Vector3d& from_centre) const {
  const double x = from_centre.x(), y = from_centre.y(), z = from_centre.z();
  const Eigen::Matrix<double, 3, kMotions> moved{{1, 0, 0, 0, z, -y}, {0, 1, 0, -z, 0, x}, {0, 0, 1, y, -x, 0}};
  return moved.topRows<2>() - slope * moved.row(2);
}

Trajectory::Trajectory(const Geometry& geometry, const Track& track, std::span<const Hit> hits,
                       const Widening& widening, double start_z, double loss_error)
    : z(start_z), start(state_at(start_z, geometry, track, hits.front().station)) {
  const std::vector<Station>& stations = geometry.setup.stations;
  const auto rows = static_cast<Eigen::Index>(2 * hits.size());
  residuals.resize(rows);
  covariance.resize(rows, rows);
  Eigen::Matrix<double, Eigen::Dynamic, 6> by_start(rows, 6);
  Eigen::Matrix<double, 4, Eigen::Dynamic> scattered(4, rows);

  Propagation way{geometry, track, z, start};
  auto next = hits.begin();
  for (std::size_t s = 0; s < stations.size() && s <= hits.back().station + 1U; ++s) {
    if (s < hits.front().station && stations[s].z < z) continue;
    const bool has_hit = next != hits.end() && next->station == s;
    if (!has_hit) way.go_to(stations[s].z);
    for (; next != hits.end() && next->station == s; ++next) {
      const int part = geometry.part_of(*next);
      const Hit hit = widening.of(geometry.alignment.view().aligned(*next), part);
      const auto row = static_cast<Eigen::Index>(2 * points.size());
      way.go_to(hit.z);
      residuals.segment<2>(row) = Eigen::Vector2d(hit.x, hit.y) - way.state.head<2>();
      const Eigen::Vector2d slope = way.state.segment<2>(kTx);
      const Eigen::Vector3d lever = lever_of(*next, geometry.parts[part], geometry, residuals.segment<2>(row), slope);
      points.push_back({hit, part, slope, lever, way.path});
      by_start.middleRows<2>(row) = way.jacobian.topRows<2>();
      const Eigen::Matrix<double, 2, 4> own = way.jacobian.topLeftCorner<2, 4>();
      scattered.middleCols<2>(row) = way.scattering * own.transpose();
      covariance.block(row, 0, 2, row + 2) = own.lazyProduct(scattered.leftCols(row + 2));
      covariance.block<2, 2>(row, row) +=
          Eigen::Matrix2d{{square<double>(hit.dx), hit.dxy}, {hit.dxy, square<double>(hit.dy)}};
    }
    // The nearest hit shows how far scattering has taken the particle off this path.
    const Eigen::Vector2d off =
        points.empty() ? Eigen::Vector2d::Zero() : Eigen::Vector2d(residuals.segment<2>(2 * std::ssize(points) - 2));
    crossings.push_back(
        {s, {way.state[kX] + off.x(), way.state[kY] + off.y(), way.z}, {way.state[kTx], way.state[kTy]}});
    way.cross(stations[s], has_hit, 1);
  }
  covariance.triangularView<Eigen::StrictlyUpper>() = covariance.transpose();
  covariance.noalias() += square(loss_error) * by_start.col(kLoss) * by_start.col(kLoss).transpose();
  const Particle<double> particle = way.particle();
  pace = particle.pace;
  pace_variance = particle.pace_variance;

  derivatives = by_start.leftCols(track.momentum_measured != 0 ? 5 : 4);
  const Eigen::LLT<Eigen::MatrixXd> factor(covariance);
  weight = factor.solve(Eigen::MatrixXd::Identity(rows, rows));
  const Eigen::MatrixXd weighted = weight.lazyProduct(derivatives);
  change_covariance = Eigen::MatrixXd(derivatives.transpose().lazyProduct(weighted))
                          .llt()
                          .solve(Eigen::MatrixXd::Identity(parameters(), parameters()));
  change = change_covariance * (weighted.transpose() * residuals);
  const Eigen::VectorXd left = residuals - derivatives * change;
  chi2 = factor.info() == Eigen::Success ? left.dot(weight * left) : std::numeric_limits<double>::infinity();
}

}  // namespace fles::calib
