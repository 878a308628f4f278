#include "calib/parts.hpp"

#include <algorithm>
#include <cmath>

#include "reco/detector/modules.hpp"

namespace fles::calib {

Motion carried(const Motion& motion, const std::array<double, 3>& centre, const std::array<double, 3>& point) {
  const auto [sx, sy, sz, rx, ry, rz] = motion;
  const double x = point[0] - centre[0], y = point[1] - centre[1], z = point[2] - centre[2];
  return {sx + ry * z - rz * y, sy + rz * x - rx * z, sz + rx * y - ry * x, rx, ry, rz};
}

Parts::Parts(const Setup& setup) : setup_(setup), leaves_(setup.stations.size()) {
  for (std::size_t s = 0; s < setup.stations.size(); ++s)
    parts_.push_back({Level::kStation, s, kNoPart, {0, 0, setup.z_of(s)}});
  std::vector<Part> sensors;
  for (std::size_t s = 0; s < setup.stations.size(); ++s) add_sensors(s, sensors);
  std::ranges::sort(sensors, {}, [](const Part& part) { return part.sensor->number; });
  for (const Part& sensor : sensors) {
    by_number_[sensor.sensor->number] = size();
    leaves_[sensor.station].push_back(size());
    parts_.push_back(sensor);
  }
  for (std::size_t s = 0; s < leaves_.size(); ++s) {
    if (leaves_[s].empty()) leaves_[s].push_back(static_cast<int>(s));
  }
}

void Parts::add_sensors(std::size_t station, std::vector<Part>& sensors) {
  constexpr double kSameColumn = 0.2;  // Of a sensor's half width.
  std::vector<const SensorGeometry*> own;
  for (const SensorGeometry& sensor : setup_.sensors) {
    if (sensor.station == station) own.push_back(&sensor);
  }
  std::ranges::stable_sort(own, {}, [](const SensorGeometry* sensor) { return sensor->centre[0]; });
  for (auto first = own.begin(); first != own.end();) {
    const double reach = (*first)->centre[0] + kSameColumn * (*first)->half_size[0];
    const auto end = std::find_if(first, own.end(), [&](const SensorGeometry* one) { return one->centre[0] > reach; });
    const auto count = static_cast<std::size_t>(end - first);
    const bool is_ladder = count > 1 && count < own.size();
    const int parent = is_ladder ? size() : static_cast<int>(station);
    if (is_ladder) parts_.push_back({Level::kLadder, station, static_cast<int>(station), {}});
    for (; first != end; ++first) {
      sensors.push_back({Level::kSensor, station, parent, (*first)->centre, *first});
      for (std::size_t a = 0; is_ladder && a < 3; ++a)
        parts_.back().centre[a] += (*first)->centre[a] / static_cast<double>(count);
    }
  }
}

int Parts::of(const Hit& hit) const {
  const auto found = by_number_.find(hit.sensor);
  return found == by_number_.end() ? hit.station : found->second;
}

int Parts::nearest_to(const Hit& hit) const {
  return std::ranges::min(leaves_[hit.station], {}, [&](int leaf) {
    const SensorGeometry* const sensor = parts_[leaf].sensor;
    if (sensor == nullptr) return 0.0;
    return std::max(std::abs(hit.x - sensor->centre[0]) - sensor->half_size[0], 0.0) +
           std::max(std::abs(hit.y - sensor->centre[1]) - sensor->half_size[1], 0.0) +
           std::abs(hit.z - sensor->centre[2]);
  });
}

bool Parts::is_crossed(int leaf, const std::array<double, 3>& point, const std::array<double, 2>& slope) const {
  constexpr double kEdge = 0.2;  // cm
  const Part& part = parts_[leaf];
  if (part.sensor != nullptr && std::abs(point[0] - part.centre[0]) + std::abs(point[1] - part.centre[1]) >
                                    2 * (part.sensor->half_size[0] + part.sensor->half_size[1]))
    return false;
  const Station& station = setup_.stations[part.station];
  const SensorGeometry whole{.centre = part.centre, .half_size = station.half_size};
  const SensorGeometry& plane = part.sensor == nullptr ? whole : *part.sensor;
  // Seen along the line, the sensor is a parallelogram.
  const auto projected = [&](const std::array<double, 3>& a) {
    return std::array{a[0] - slope[0] * a[2], a[1] - slope[1] * a[2]};
  };
  const auto [x, y] = projected({point[0] - plane.centre[0], point[1] - plane.centre[1], point[2] - plane.centre[2]});
  const auto [ux, uy] = projected(plane.u);
  const auto [vx, vy] = projected(plane.v);
  const double area = std::abs(ux * vy - vx * uy);
  const auto inner = [&](double half) { return (half - std::min(kEdge, half / 4)) * area; };
  if (!(std::abs(x * vy - y * vx) < inner(plane.half_size[0]) && std::abs(y * ux - x * uy) < inner(plane.half_size[1])))
    return false;
  const auto [hole_x, hole_y] = station.hole_half_size;
  const auto covers = [&](const Area& mask) {
    return point[0] > mask.x[0] - kEdge && point[0] < mask.x[1] + kEdge && point[1] > mask.y[0] - kEdge &&
           point[1] < mask.y[1] + kEdge;
  };
  return !station.masked && std::ranges::none_of(station.masked_areas, covers) &&
         (hole_x * hole_y == 0 || !covers({{-hole_x, hole_x}, {-hole_y, hole_y}}));
}

Setup with_sensor_table(Setup setup) {
  std::int32_t next = 0;
  for (const SensorGeometry& sensor : setup.sensors) next = std::max(next, sensor.number + 1);
  for (const Module& module : lay_out_modules(setup)) {
    if (module.columns != 0 || module.sensor != kNoSensor) continue;
    setup.sensors.push_back(
        {.number = next++,
         .station = module.station,
         .centre = module.centre,
         .half_size = module.half_size,
         .u = module.u,
         .v = module.v,
         .address = module.address,
         .strip_numbering = module.numbered_at == 0 ? StripNumbering::kCentre : StripNumbering::kReadoutEdge});
  }
  for (ModuleConstants& constants : setup.modules) constants.placement.reset();
  return setup;
}

}  // namespace fles::calib
