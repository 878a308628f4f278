#pragma once

#include <array>
#include <cmath>

namespace fles::sim {

using Vector = std::array<double, 3>;

[[nodiscard]] inline Vector sum(const Vector& a, const Vector& b) { return {a[0] + b[0], a[1] + b[1], a[2] + b[2]}; }
[[nodiscard]] inline Vector difference(const Vector& a, const Vector& b) {
  return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}
[[nodiscard]] inline Vector scaled(const Vector& a, double by) { return {a[0] * by, a[1] * by, a[2] * by}; }
[[nodiscard]] inline double dot(const Vector& a, const Vector& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
[[nodiscard]] inline double length(const Vector& a) { return std::sqrt(dot(a, a)); }

[[nodiscard]] inline Vector cross(const Vector& a, const Vector& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

/// `a`, which is not zero, turned by `angle` towards the side that `azimuth` picks.
[[nodiscard]] inline Vector deflected(const Vector& a, double angle, double azimuth) {
  const Vector first = cross(a, std::abs(a[0]) < std::abs(a[1]) ? Vector{1, 0, 0} : Vector{0, 1, 0});
  const Vector side = sum(scaled(first, std::cos(azimuth) * length(a)), scaled(cross(a, first), std::sin(azimuth)));
  return sum(scaled(a, std::cos(angle)), scaled(side, std::sin(angle) / length(first)));
}

}  // namespace fles::sim
