#include "sim/physics/propagator.hpp"

#include <algorithm>
#include <cmath>

namespace fles::sim {
namespace {

constexpr double kCurvature = 0.00299792458;  // 1 / cm, of a unit charge of 1 GeV in 1 T.
constexpr double kLongestStep = 2.5;
constexpr double kLargestTurn = 0.2;  // rad, in one step.
constexpr double kEvenField = 0.5;    // Over a shorter step the field counts as even.
constexpr double kArrived = 1e-4;     // The rest of the way is straight.

Vector ahead(const Vector& from, const Vector& rate, double by) { return sum(from, scaled(rate, by)); }

/// The field as the turn of the direction in 1 cm.
Vector turning(const PathState& state, const FieldMap& field, const Vector& at) {
  if (state.charge_over_p == 0) return {};
  return scaled(field.at(at[0], at[1], at[2]), kCurvature * state.charge_over_p);
}

/// Nystrom's form. `here` is turning() at the start, and becomes that at the end.
void step(PathState& state, const FieldMap& field, double h, Vector& here) {
  const Vector& u = state.direction;
  const auto field_at = [&](double s, const Vector& bend) {
    return std::abs(h) < kEvenField ? here : turning(state, field, ahead(ahead(state.position, u, s), bend, s * s / 2));
  };
  const Vector k1 = cross(u, here);
  const Vector middle = field_at(h / 2, k1);
  const Vector k2 = cross(ahead(u, k1, h / 2), middle);
  const Vector k3 = cross(ahead(u, k2, h / 2), middle);
  const Vector end = field_at(h, k3);
  const Vector k4 = cross(ahead(u, k3, h), end);
  state.position = ahead(ahead(state.position, u, h), sum(k1, sum(k2, k3)), h * h / 6);
  const Vector direction = ahead(u, ahead(sum(k1, k4), sum(k2, k3), 2), h / 6);
  state.direction = scaled(direction, 1 / length(direction));
  state.path += h;
  state.turned += h * length(middle);
  here = end;
}

}  // namespace

PropagationEnd propagate(PathState& state, const FieldMap& field, const PropagationLimits& limits) {
  Vector here = turning(state, field, state.position);
  while (state.path < limits.path) {
    if (!(std::abs(state.position[0]) < limits.half_x && std::abs(state.position[1]) < limits.half_y) ||
        state.turned > limits.turned) {
      return PropagationEnd::kLost;
    }
    // A step may overshoot a plane a little. The next then goes back.
    const double z = state.position[2];
    const bool high = z > limits.high_z || (z >= limits.low_z && state.direction[2] > 0);
    const double plane = high ? limits.high_z : limits.low_z;
    const double to_plane = state.direction[2] == 0 ? HUGE_VAL : (plane - z) / state.direction[2];
    if (std::abs(to_plane) < kArrived) {
      state.position = ahead(state.position, state.direction, to_plane);
      state.position[2] = plane;
      state.path += to_plane;
      return high ? PropagationEnd::kHigh : PropagationEnd::kLow;
    }
    const double longest = state.charge_over_p == 0 ? HUGE_VAL : std::min(kLongestStep, kLargestTurn / length(here));
    // It has only grazed the plane if it is beyond it and turning back, or too flat to be homed in on.
    const bool beyond = z > limits.high_z || z < limits.low_z;
    if (beyond && (to_plane > 0 || to_plane < -longest)) return PropagationEnd::kLost;
    const double rest = limits.path - state.path;
    const double h = std::min({to_plane, longest, rest});
    step(state, field, h, here);
    if (h == rest) break;
    if (h < 0) state.turned -= 2 * h * length(here);  // Going back and forth must also come to an end.
  }
  return PropagationEnd::kEndOfPath;
}

}  // namespace fles::sim
