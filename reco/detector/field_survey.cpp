#include "reco/detector/field_survey.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "reco/detector/layout.hpp"
#include "reco/detector/setup_checks.hpp"
#include "reco/math/matrix.hpp"

namespace fles {
namespace {

using Triple = std::array<double, 3>;
using Vector = Vec3<double>;
using FieldOfZ = std::function<Vector(double)>;

double size_of(const Vector& b) { return std::sqrt(b.x * b.x + b.y * b.y + b.z * b.z); }
Vector vector_of(const Triple& b) { return {b[0], b[1], b[2]}; }

double last_of(const FieldMap::Axis& axis) { return axis.first + axis.step * static_cast<double>(axis.nodes - 1); }

Triple on_line(const Triple& from, const Triple& point, double z) {
  const double share = (z - from[2]) / (point[2] - from[2]);
  return {from[0] + share * (point[0] - from[0]), from[1] + share * (point[1] - from[1]), z};
}

Triple nearest_in(const FieldMap& map, Triple point, std::size_t axes) {
  for (std::size_t a = 0; a < axes; ++a) point[a] = std::clamp(point[a], map.axes[a].first, last_of(map.axes[a]));
  return point;
}

/// Nine that spread over the inner half of the last station.
std::vector<FieldOfZ> typical_lines(const Setup& setup) {
  const Station& last = setup.stations.back();
  std::vector<FieldOfZ> lines;
  for (const double x : {-0.5, 0.0, 0.5}) {
    for (const double y : {-0.5, 0.0, 0.5}) {
      lines.emplace_back([&setup, from = focus_of(setup),
                          point = Triple{x * last.half_size[0], y * last.half_size[1], last.z}](double z) {
        return vector_of(field_on_line(setup.field, from, point, z));
      });
    }
  }
  return lines;
}

/// What turns a track and what shifts it, the latter over the length.
struct Integrals {
  Vector turn, shift;
  double strength;

  [[nodiscard]] double distance_to(const Integrals& other) const {
    return std::max(size_of(turn - other.turn), 2 * size_of(shift - other.shift));
  }
};

/// By Simpson's rule, which is what a Runge-Kutta step makes of the field.
Integrals integrals_of(const FieldOfZ& field, double from, double to, int steps) {
  Integrals sum{};
  const int points = 2 * steps;
  for (int i = 0; i <= points; ++i) {
    const double share = static_cast<double>(i) / points;
    const double weight = (i == 0 || i == points ? 1 : 2 + 2 * (i % 2)) * (to - from) / (3 * points);
    const Vector b = field(from + share * (to - from)) * weight;
    sum = {sum.turn + b, sum.shift + b * (1 - share), sum.strength + size_of(b)};
  }
  return sum;
}

Integrals exact_integrals(const Setup& setup, const FieldOfZ& field, double from, double to) {
  return integrals_of(field, from, to, samples_between(setup.field, from, to));
}

/// What an error between two z is measured against.
double scale_of(const Setup& setup, const FieldOfZ& field, const Integrals& exact) {
  const double whole = exact_integrals(setup, field, setup.stations.front().z, setup.stations.back().z).strength;
  return std::max(exact.strength, whole / static_cast<double>(setup.stations.size() - 1));
}

}  // namespace

Triple field_on_line(const FieldMap& map, const Triple& from, const Triple& point, double z) {
  if (map.values.empty()) return {};
  const Triple place = on_line(from, point, z);
  const auto [x, y, unchanged] = map.ends_in_field ? place : nearest_in(map, place, 2);
  return map.at(x, y, unchanged);
}

int samples_between(const FieldMap& map, double from, double to) {
  constexpr double kLeast = 4, kMost = 256;
  return static_cast<int>(std::clamp(std::ceil(std::abs(to - from) / map.axes[2].step), kLeast, kMost));
}

int steps_between(const Setup& setup, double from, double to) {
  constexpr int kMostSteps = 64;
  int steps = 1;
  if (setup.field.values.empty()) return steps;
  for (const FieldOfZ& field : typical_lines(setup)) {
    const Integrals exact = exact_integrals(setup, field, from, to);
    const double tolerance = kFieldAccuracy * scale_of(setup, field, exact);
    // One number may agree by chance.
    const auto suffices = [&](int count) {
      return integrals_of(field, from, to, count).distance_to(exact) <= tolerance;
    };
    while (steps < kMostSteps && !(suffices(steps) && suffices(steps + 1))) ++steps;
  }
  return steps;
}

int steps_behind(const Setup& setup, std::size_t station) {
  constexpr double kMostTeslaCm = 25;
  constexpr double kMostSteps = 32;
  if (station + 1 == setup.stations.size()) return 1;
  const double from = setup.stations[station].z;
  const double to = setup.stations[station + 1].z;
  const double strength = exact_integrals(setup, typical_lines(setup)[4], from, to).strength;
  return std::max(steps_between(setup, from, to),
                  static_cast<int>(std::min(std::ceil(strength / kMostTeslaCm), kMostSteps)));
}

bool is_field_smooth(const Setup& setup) {
  constexpr double kFinderAccuracy = 0.02;
  constexpr double kTwoGapAccuracy = 5 * kFieldAccuracy;
  const std::vector<Station>& stations = setup.stations;
  if (setup.field.values.empty()) return true;
  for (std::size_t s = 0; s + 1 < stations.size(); ++s) {
    if (steps_behind(setup, s) > 1) return false;
    for (const FieldOfZ& field : typical_lines(setup)) {
      const auto is_within = [&](double accuracy, const FieldOfZ& stand_in, double to) {
        const Integrals exact = exact_integrals(setup, field, stations[s].z, to);
        return integrals_of(stand_in, stations[s].z, to, 1).distance_to(exact) <=
               accuracy * scale_of(setup, field, exact);
      };
      const double from = stations[s].z, to = stations[s + 1].z;
      const auto linear = [&](double z) {
        return field(from) + (field(to) - field(from)) * ((z - from) / (to - from));
      };
      if (!is_within(kFinderAccuracy, linear, to)) return false;
      if (s + 2 < stations.size() && !is_within(kTwoGapAccuracy, field, stations[s + 2].z)) return false;
    }
  }
  return true;
}

void check_field_covers_tracker(const Setup& setup) {
  constexpr int kLinesAcross = 12;
  constexpr int kSamples = 48;
  constexpr double kMostMissing = 0.03;  // Of a line's field integral, if the field went on as at the map's edge.
  constexpr double kMostSpoiltLines = 0.15;
  const FieldMap& map = setup.field;
  if (map.values.empty() || map.scale == 0) return;

  const Triple focus = focus_of(setup);
  const auto [x0, y0, z0] = focus;
  const double start = std::max(z0, start_z_of(setup));
  std::array<double, 2> widest{};
  for (const Station& station : setup.stations) {
    for (std::size_t a = 0; a < 2; ++a) widest[a] = std::max(widest[a], station.half_size[a] / (station.z - z0));
  }
  const auto live = static_cast<std::size_t>(std::ranges::count(setup.stations, false, &Station::masked));
  int lines = 0, spoilt = 0, inside = 0;
  for (int i = 0; i < kLinesAcross * kLinesAcross; ++i) {
    const auto across = [](int place) { return (2.0 * place + 1) / kLinesAcross - 1; };
    const Triple point{x0 + widest[0] * across(i % kLinesAcross), y0 + widest[1] * across(i / kLinesAcross), z0 + 1};
    std::vector<double> crossed;
    for (const Station& station : setup.stations) {
      const Triple at = on_line(focus, point, station.z);
      const auto covers = [&](const Area& area) {
        return at[0] >= area.x[0] && at[0] <= area.x[1] && at[1] >= area.y[0] && at[1] <= area.y[1];
      };
      if (std::abs(at[0]) < station.half_size[0] && std::abs(at[1]) < station.half_size[1] && station.z > z0 &&
          !station.masked && std::ranges::none_of(station.masked_areas, covers))
        crossed.push_back(station.z);
    }
    if (crossed.size() < std::min(kMinStations + 1, live)) continue;
    double whole = 0, missing = 0;
    for (int sample = 0; sample < kSamples; ++sample) {
      const Triple at = on_line(focus, point, start + (crossed.back() - start) * (sample + 0.5) / kSamples);
      const Triple nearest = nearest_in(map, at, 3);
      const double strength = size_of(vector_of(map.at(nearest[0], nearest[1], nearest[2])));
      whole += strength;
      missing += nearest == at ? 0 : strength;
      inside += nearest == at ? 1 : 0;
    }
    ++lines;
    spoilt += missing > kMostMissing * whole ? 1 : 0;
  }
  if (lines == 0 || (inside > 0 && spoilt <= kMostSpoiltLines * lines) || map.ends_in_field) return;
  const auto range = [&](std::size_t a) { return checks::text(map.axes[a].first, " to ", last_of(map.axes[a])); };
  throw SetupError(
      "field",
      checks::text(
          "the map covers x from ", range(0), ", y from ", range(1), " and z from ", range(2), " cm, and so ",
          inside == 0 ? "misses the tracker"
                      : checks::text("ends in strong field for ", 100 * spoilt / lines, "% of the tracks"),
          "; check its unit of length and its origin, or set ends_in_field = true if the field does end there"));
}

}  // namespace fles
