#include "reco/detector/layout.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace fles {
namespace {

/// How far a sensor reaches from its centre along an axis.
double radius_along(const SensorGeometry& sensor, std::size_t axis) {
  return std::abs(sensor.u[axis]) * sensor.half_size[0] + std::abs(sensor.v[axis]) * sensor.half_size[1];
}

/// It is inside out if the station has no sensors.
std::array<double, 2> range_of_sensors(const Setup& setup, std::size_t station, std::size_t axis) {
  std::array range{std::numeric_limits<double>::max(), std::numeric_limits<double>::lowest()};
  for (const SensorGeometry& sensor : setup.sensors) {
    if (sensor.station != station) continue;
    range = {std::min(range[0], sensor.centre[axis] - radius_along(sensor, axis)),
             std::max(range[1], sensor.centre[axis] + radius_along(sensor, axis))};
  }
  return range;
}

}  // namespace

bool layers_join_tracker(const Setup& setup) {
  return setup.stations.size() < kMinStations && !setup.downstream.layers.empty();
}

Setup with_whole_tracker(Setup setup) {
  if (!layers_join_tracker(setup)) return setup;
  for (const DownstreamLayer& layer : setup.downstream.layers) {
    // Like pixels, they have no strips that cross and no energy loss in silicon.
    setup.stations.push_back({.sensor = Sensor::kPixels,
                              .z = layer.z,
                              .half_size = layer.half_size,
                              .hole_half_size = layer.hole_half_size,
                              .radiation_lengths = layer.radiation_lengths,
                              .max_dt = layer.largest_dt(),
                              .masked = layer.masked});
  }
  setup.downstream = {};
  return setup;
}

Area outline_of(const Setup& setup, std::size_t station) {
  const auto along = [&](std::size_t axis) -> std::array<double, 2> {
    const double half = setup.stations[station].half_size[axis];
    const auto [low, high] = range_of_sensors(setup, station, axis);
    if (low > high) return {-half, half};
    // The outermost sensors may jut out beyond the part that is read.
    const bool is_inside = std::ranges::all_of(setup.sensors, [&](const SensorGeometry& sensor) {
      return sensor.station != station || std::abs(sensor.centre[axis]) < half;
    });
    return is_inside ? std::array{std::max(low, -half), std::min(high, half)} : std::array{low, high};
  };
  return {along(0), along(1)};
}

std::array<double, 2> extent_of(const Setup& setup, std::size_t station) {
  const auto [x, y] = outline_of(setup, station);
  const std::array<double, 2>& half = setup.stations[station].half_size;
  return {std::max({half[0], -x[0], x[1]}), std::max({half[1], -y[0], y[1]})};
}

std::array<double, 2> depth_of(const Setup& setup, std::size_t station) {
  const auto [low, high] = range_of_sensors(setup, station, 2);
  return {std::min(low, setup.z_of(station)), std::max(high, setup.z_of(station))};
}

bool points_at_target(const Setup& setup) {
  constexpr double kLeastShareOfGap = 0.1;
  if (!setup.has_target) return false;
  const double z = setup.target.position[2];
  const auto behind =
      static_cast<std::size_t>(std::ranges::upper_bound(setup.stations, z, {}, &Station::z) - setup.stations.begin());
  if (behind == 0) return true;
  if (behind == setup.stations.size()) return false;
  const double from = depth_of(setup, behind - 1)[1];
  const double to = depth_of(setup, behind)[0];
  return std::min(z - from, to - z) > setup.target.thickness / 2 + kLeastShareOfGap * (to - from);
}

std::array<double, 3> focus_of(const Setup& setup) {
  constexpr double kSizesAway = 100;
  if (points_at_target(setup)) return setup.target.position;
  double size = (setup.stations.back().z - setup.stations.front().z) / 10;
  for (const Station& station : setup.stations) size = std::max({size, station.half_size[0], station.half_size[1]});
  return {0, 0, setup.stations.front().z - kSizesAway * size};
}

std::array<double, 3> flight_origin_of(const Setup& setup) {
  return setup.has_target ? setup.target.position : std::array{0.0, 0.0, setup.z_of(0)};
}

double start_z_of(const Setup& setup) {
  return setup.has_target ? std::min(setup.target.position[2], setup.z_of(0)) : setup.z_of(0);
}

}  // namespace fles
