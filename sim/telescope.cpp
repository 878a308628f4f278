#include "sim/telescope.hpp"

#include <algorithm>
#include <cmath>

namespace fles::sim {
namespace {

// Slopes from the target.
constexpr double kWidth = 0.58;
constexpr double kHeight = 0.47;
constexpr double kBeamHole = 0.044;

Station station_at(double z, Sensor sensor, double radiation_lengths) {
  return {.sensor = sensor,
          .z = z,
          .half_size = {kWidth * z, kHeight * z},
          .hole_half_size = {kBeamHole * z, kBeamHole * z},
          .radiation_lengths = radiation_lengths,
          .strip_angles_deg = {0, sensor == Sensor::kStrips ? 7.5 : 0}};
}

/// The gradient of y * bell(z) * (1 - x^2 / 2) and a term that cancels most of its divergence. Lengths are in units of
/// the detector's.
std::array<float, 3> dipole_at(double x, double y, double z) {
  constexpr double kBellWidth = 0.42;
  const double u = (z - 0.5) / kBellWidth;
  const double bell = std::exp(-u * u / 2);
  const double slope = -u / kBellWidth * bell;
  const double curvature = (u * u - 1) / (kBellWidth * kBellWidth) * bell;
  const double across = 1 - x * x / 2;
  return {static_cast<float>(-x * y * bell), static_cast<float>(bell * across + (bell - curvature) * y * y / 2),
          static_cast<float>(y * slope * across)};
}

FieldMap dipole(double length, double strength) {
  constexpr FieldMap::Axis kAcross{-0.6, 0.05, 25};
  constexpr FieldMap::Axis kAlong{-0.1, 0.025, 49};
  const auto node = [](const FieldMap::Axis& axis, std::size_t i) {
    return axis.first + axis.step * static_cast<double>(i);
  };
  FieldMap map{.axes = {kAcross, kAcross, kAlong}, .values = {}, .scale = strength};
  for (std::size_t i = 0; i < kAcross.nodes; ++i) {
    for (std::size_t j = 0; j < kAcross.nodes; ++j) {
      for (std::size_t k = 0; k < kAlong.nodes; ++k) {
        map.values.push_back(dipole_at(node(kAcross, i), node(kAcross, j), node(kAlong, k)));
      }
    }
  }
  for (FieldMap::Axis& axis : map.axes) {
    axis.first *= length;
    axis.step *= length;
  }
  return map;
}

}  // namespace

Setup make_setup(const Telescope& telescope) {
  Setup setup;
  setup.target = {.beam_sigma = 0.05, .thickness = 0.025};
  for (int s = 0; s < telescope.pixels; ++s) {
    const double z = telescope.first_z * (s + 1) / (telescope.pixels + 1);
    setup.stations.push_back(station_at(z, Sensor::kPixels, telescope.radiation_lengths / 3));
  }
  for (int s = 0; s < telescope.strips; ++s) {
    const double z = telescope.first_z + (telescope.last_z - telescope.first_z) * s / std::max(telescope.strips - 1, 1);
    setup.stations.push_back(station_at(z, Sensor::kStrips, telescope.radiation_lengths));
  }
  if (telescope.field != 0) setup.field = dipole(telescope.last_z, telescope.field);
  validate(setup);
  return setup;
}

}  // namespace fles::sim
