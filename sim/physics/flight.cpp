#include "sim/physics/flight.hpp"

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
Vector turning(const Flight& flight, const FieldMap& field, const Vector& at) {
  if (flight.charge_over_p == 0) return {};
  return scaled(field.at(at[0], at[1], at[2]), kCurvature * flight.charge_over_p);
}

/// Nystrom's form. `here` is turning() at the start, and becomes that at the end.
void step(Flight& flight, const FieldMap& field, double h, Vector& here) {
  const Vector& u = flight.direction;
  const auto field_at = [&](double s, const Vector& bend) {
    return std::abs(h) < kEvenField ? here
                                    : turning(flight, field, ahead(ahead(flight.position, u, s), bend, s * s / 2));
  };
  const Vector k1 = cross(u, here);
  const Vector middle = field_at(h / 2, k1);
  const Vector k2 = cross(ahead(u, k1, h / 2), middle);
  const Vector k3 = cross(ahead(u, k2, h / 2), middle);
  const Vector end = field_at(h, k3);
  const Vector k4 = cross(ahead(u, k3, h), end);
  flight.position = ahead(ahead(flight.position, u, h), sum(k1, sum(k2, k3)), h * h / 6);
  const Vector direction = ahead(u, ahead(sum(k1, k4), sum(k2, k3), 2), h / 6);
  flight.direction = scaled(direction, 1 / length(direction));
  flight.path += h;
  flight.turned += h * length(middle);
  here = end;
}

}  // namespace

Arrival fly(Flight& flight, const FieldMap& field, const FlightLimits& limits) {
  Vector here = turning(flight, field, flight.position);
  while (flight.path < limits.path) {
    if (!(std::abs(flight.position[0]) < limits.half_x && std::abs(flight.position[1]) < limits.half_y) ||
        flight.turned > limits.turned) {
      return Arrival::kLost;
    }
    // A step may overshoot a plane a little. The next then goes back.
    const double z = flight.position[2];
    const bool high = z > limits.high_z || (z >= limits.low_z && flight.direction[2] > 0);
    const double plane = high ? limits.high_z : limits.low_z;
    const double to_plane = flight.direction[2] == 0 ? HUGE_VAL : (plane - z) / flight.direction[2];
    if (std::abs(to_plane) < kArrived) {
      flight.position = ahead(flight.position, flight.direction, to_plane);
      flight.position[2] = plane;
      flight.path += to_plane;
      return high ? Arrival::kHigh : Arrival::kLow;
    }
    const double longest = flight.charge_over_p == 0 ? HUGE_VAL : std::min(kLongestStep, kLargestTurn / length(here));
    // It has only grazed the plane if it is beyond it and turning back, or too flat to be homed in on.
    const bool beyond = z > limits.high_z || z < limits.low_z;
    if (beyond && (to_plane > 0 || to_plane < -longest)) return Arrival::kLost;
    const double rest = limits.path - flight.path;
    const double h = std::min({to_plane, longest, rest});
    step(flight, field, h, here);
    if (h == rest) break;
    if (h < 0) flight.turned -= 2 * h * length(here);  // Going back and forth must also come to an end.
  }
  return Arrival::kEndOfPath;
}

}  // namespace fles::sim
