#include "reco/detector/setup.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "reco/detector/alignment.hpp"
#include "reco/detector/field_survey.hpp"
#include "reco/detector/hit_limits.hpp"
#include "reco/detector/layout.hpp"
#include "reco/detector/modules.hpp"
#include "reco/detector/setup_checks.hpp"

namespace fles {
namespace {

using checks::kLargestLength;
using checks::kLargestMaxDt;
using checks::require_between;
using checks::text;

constexpr double kLargestField = 100;

void validate_target(const Target& target) {
  for (const double value : target.position) require_between("target.position", value, -kLargestLength, kLargestLength);
  require_between("target.beam_sigma", target.beam_sigma, 0, kLargestLength);
  require_between("target.thickness", target.thickness, 0, kLargestLength);
  require_between("target.radiation_lengths", target.radiation_lengths, 0, 100);
}

void validate_field(const FieldMap& field) {
  if (!std::isfinite(field.scale)) throw SetupError("field.scale", "it is not a finite number");
  if (field.values.empty()) return;
  std::size_t nodes = 1;
  for (const FieldMap::Axis& axis : field.axes) {
    if (axis.nodes < 2 || !(axis.step > 0) || !std::isfinite(axis.first + axis.step)) {
      throw SetupError("field.map", "each axis needs at least two nodes and a positive step");
    }
    nodes *= axis.nodes;
  }
  if (nodes != field.values.size()) {
    throw SetupError("field.map", text("the grid has ", nodes, " nodes but ", field.values.size(), " values"));
  }
  for (const auto& node : field.values) {
    for (const float value : node) {
      if (!(std::abs(value * field.scale) <= kLargestField)) {
        throw SetupError("field.map", text("a field of ", value * field.scale, " T is beyond ", kLargestField, " T"));
      }
    }
  }
}

void validate_readout(const Station& station, const std::string& place) {
  const Readout& readout = station.readout;
  require_between(place + ".pitch", station.pitch(), 1e-5, 10);
  require_between(place + ".frame_ns", static_cast<double>(readout.frame_ns), 1, kLargestMaxDt);
  require_between(place + ".thickness", readout.thickness, 1e-4, 1);
  // Half a sensor's width.
  if (station.sensor == Sensor::kStrips) {
    require_between(place + ".ladder_overlap", readout.ladder_overlap, -kLargestLength, 512 * station.pitch());
  }
  require_between(place + ".ladder_stagger", readout.ladder_stagger, 0, kLargestLength);
  for (const double length : readout.strip_lengths)
    require_between(place + ".strip_lengths", length, 1e-3, kLargestLength);
  for (const double slope : readout.length_slopes) require_between(place + ".length_slopes", slope, 0, kLargestLength);
  if (readout.length_slopes.size() + 1 != readout.strip_lengths.size() ||
      !std::ranges::is_sorted(readout.length_slopes)) {
    throw SetupError(place + ".length_slopes", "they must rise, and be one fewer than the strip_lengths");
  }
  require_between(place + ".time_sigma", readout.time_sigma, 1e-3, 1e3);
  require_between(place + ".threshold", readout.threshold, 0, 1e9);
  require_between(place + ".electrons_per_count", readout.electrons_per_count, 1, 1e9);
}

void validate_module(const Setup& setup, const ModuleConstants& module, const std::string& place) {
  constexpr double kLargestShift = 10;
  constexpr double kLargestRotation = 0.5;
  constexpr double kLargestTimeOffset = 1e5;
  for (const double shift : module.shift) require_between(place + ".shift", shift, -kLargestShift, kLargestShift);
  require_between(place + ".rotation", module.rotation, -kLargestRotation, kLargestRotation);
  require_between(place + ".time_offset", module.time_offset, -kLargestTimeOffset, kLargestTimeOffset);
  if (!module.placement) return;
  const Placement& placement = *module.placement;
  if (placement.station >= setup.stations.size() || setup.stations[placement.station].sensor != Sensor::kStrips) {
    throw SetupError(place + ".station", text("there is no strip station ", placement.station));
  }
  for (const double value : placement.centre)
    require_between(place + ".centre", value, -kLargestLength, kLargestLength);
  require_between(place + ".strip_length", placement.strip_length, 1e-3, kLargestLength);
}

/// Halfway to the neighbouring planes, each of which reaches over `depth(station)`, or to the target.
template <class Depth>
std::array<double, 2> z_limits(const Setup& setup, std::size_t station, const Depth& depth) {
  const auto border_behind = [&](std::size_t s) {
    const double from = depth(s)[1];
    const double to = depth(s + 1)[0];
    return from < to ? (from + to) / 2 : (setup.z_of(s) + setup.z_of(s + 1)) / 2;
  };
  const double z = setup.z_of(station);
  const double target = setup.target.position[2];
  const bool points = points_at_target(setup);
  const bool is_last = station + 1 == setup.station_count();
  const auto [front, back] = depth(station);
  double low = station == 0 ? front - (setup.z_of(1) - z) / 2 : border_behind(station - 1);
  double high = is_last ? back + (z - setup.z_of(station - 1)) / 2 : border_behind(station);
  if (points && target < z && (station == 0 || target > setup.z_of(station - 1)))
    low = (target + std::max(front, target)) / 2;
  if (points && target > z && target < setup.z_of(station + 1)) high = (target + back) / 2;
  return {low, high};
}

void validate_material(const MaterialMap& map, const std::string& place) {
  if (map.values.empty()) return;
  for (const FieldMap::Axis& axis : map.axes) {
    if (!(axis.step > 0) || !std::isfinite(axis.first + axis.step))
      throw SetupError(place, "each axis needs a positive step");
  }
  if (map.axes[0].nodes * map.axes[1].nodes != map.values.size() || map.values.size() > kMostMaterialCells)
    throw SetupError(place, text("it needs one value for each cell, and at most ", kMostMaterialCells, " cells"));
  const auto wrong = std::ranges::find_if(map.values, [](float value) { return !(value >= 0 && value <= 100); });
  if (wrong != map.values.end()) require_between(place, *wrong, 0, 100);
}

void validate_sensor(const Setup& setup, const SensorGeometry& sensor) {
  constexpr double kTolerance = 1e-3;
  constexpr double kLeastFacing = 0.5;  // The cosine of its tilt.
  constexpr double kLargestLorentzShift = 0.1;
  const auto require = [&](bool holds, const std::string& cause) {
    if (!holds) throw SetupError("sensors.table", text("sensor ", sensor.number, ": ", cause));
  };
  const auto product = [](const auto& a, const auto& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; };
  require(sensor.number >= 0, "its number is negative");
  require(sensor.station < setup.stations.size(), text("the tracker has no station ", sensor.station));
  require(product(sensor.centre, sensor.centre) < kLargestLength * kLargestLength,
          "its centre is not finite, or far away");
  const auto [low, high] = z_limits(setup, sensor.station, [&](std::size_t s) {
    return std::array{setup.z_of(s), setup.z_of(s)};
  });
  require(sensor.centre[2] > low && sensor.centre[2] < high,
          text("z = ", sensor.centre[2], " is far from station ", sensor.station,
               "; check the units (cm) and that stations count from 0"));
  for (const double half : sensor.half_size)
    require(half > 0 && half < kLargestLength, "half_x and half_y must be positive lengths");
  require(std::abs(product(sensor.u, sensor.u) - 1) < kTolerance &&
              std::abs(product(sensor.v, sensor.v) - 1) < kTolerance &&
              std::abs(product(sensor.u, sensor.v)) < kTolerance,
          "u and v must be unit vectors at a right angle");
  require(std::abs(sensor.u[0] * sensor.v[1] - sensor.u[1] * sensor.v[0]) > kLeastFacing,
          "it is tilted by more than 60 degrees");
  for (const double shift : sensor.lorentz_shift) {
    require(std::abs(shift) <= kLargestLorentzShift,
            text("a Lorentz shift of ", shift, " cm is beyond ", kLargestLorentzShift));
  }
  for (const ModuleConstants& module : setup.modules) {
    require(!module.placement || module.placement->station != sensor.station,
            "a [[module]] is placed on its station too");
  }
}

/// Sensors may jut out beyond a station's outline, and are not quite where the setup has them.
std::array<float, 2> reach_of(const Setup& setup, std::size_t station) {
  constexpr double kShare = 1.25;
  constexpr double kMargin = 0.5;  // cm
  const DownstreamLayer* const layer = setup.layer_at(station);
  if (layer != nullptr && layer->detector == Detector::kRich)
    return {HitLimits::kLargestCoordinate, HitLimits::kLargestCoordinate};
  std::array<double, 2> half = layer == nullptr ? setup.stations[station].half_size : layer->half_size;
  const auto include = [&](const std::array<double, 3>& centre, double radius) {
    for (std::size_t a = 0; a < 2; ++a) half[a] = std::max(half[a], std::abs(centre[a]) + radius);
  };
  const double width = layer == nullptr && setup.stations[station].sensor == Sensor::kStrips
                           ? kStripsPerSide * setup.stations[station].pitch()
                           : 0;
  for (const SensorGeometry& sensor : setup.sensors) {
    if (sensor.station == station) include(sensor.centre, sensor.half_size[0] + sensor.half_size[1]);
  }
  double shift = 0;
  for (const ModuleConstants& module : setup.modules) {
    shift = std::max({shift, std::abs(module.shift[0]), std::abs(module.shift[1])});
    if (module.placement && module.placement->station == station)
      include(module.placement->centre, width + module.placement->strip_length);
  }
  const auto reach = [&](double size) {
    return static_cast<float>(std::max(kShare * size, size + width) + shift + kMargin);
  };
  return {reach(half[0]), reach(half[1])};
}

void validate_station(const Station& station, const std::string& place, double previous_z) {
  checks::validate_plane(station, place, previous_z);
  for (const double angle : station.strip_angles_deg) require_between(place + ".strip_angles_deg", angle, -180, 180);
  validate_readout(station, place + ".readout");
  validate_material(station.material, place + ".material");
  for (const Area& area : station.masked_areas) {
    if (!(area.x[0] < area.x[1] && area.y[0] < area.y[1])) {
      throw SetupError(place + ".masked_areas", "each of x and y must run from a lower to a higher value");
    }
  }
}

/// Of a setup that has its whole tracker among the stations.
void validate_whole(const Setup& setup) {
  validate_target(setup.target);
  if (setup.momentum) require_between("particles.momentum", *setup.momentum, 0.02, 1e5);
  validate_field(setup.field);
  const std::size_t count = setup.stations.size();
  if (count < kMinStations || count > kMaxStations) {
    throw SetupError("station", text("a setup has ", kMinStations, " to ", kMaxStations, " stations, not ", count));
  }
  for (std::size_t s = 0; s < count; ++s) {
    validate_station(setup.stations[s], text("station[", s, "]"),
                     s == 0 ? -2 * kLargestLength : setup.stations[s - 1].z);
  }
  if (setup.has_target && !(setup.target.position[2] < setup.stations.back().z)) {
    throw SetupError("target.position", text("z = ", setup.target.position[2], " is not before the last station; ",
                                             "leave the target out if the tracks do not come from it"));
  }
  if (!setup.has_target && !setup.downstream.layers.empty())
    throw SetupError("target", "the detectors behind the tracker need one");
  check_field_covers_tracker(setup);
  std::set<std::uint32_t> addresses;
  for (std::size_t m = 0; m < setup.modules.size(); ++m) {
    validate_module(setup, setup.modules[m], text("module[", m, "]"));
    if (!addresses.insert(setup.modules[m].address).second) {
      throw SetupError(text("module[", m, "].address"), "an earlier module has it too");
    }
  }
  const auto live = std::count_if(setup.stations.begin(), setup.stations.end(), [](auto& s) { return !s.masked; });
  if (static_cast<std::size_t>(live) < kMinStations) {
    throw SetupError("station", text("only ", live, " stations are not masked, and a track needs ", kMinStations));
  }
  checks::validate_downstream(setup);
  std::set<std::int32_t> numbers;
  for (const SensorGeometry& sensor : setup.sensors) {
    validate_sensor(setup, sensor);
    if (!numbers.insert(sensor.number).second)
      throw SetupError("sensors.table", text("sensor ", sensor.number, " is listed twice"));
  }
  validate_alignment(setup);
}

}  // namespace

double Station::radiation_lengths_at(double x, double y) const {
  const auto& [along_x, along_y] = material.axes;
  const double i = std::floor((x - along_x.first) / along_x.step + 0.5);
  const double j = std::floor((y - along_y.first) / along_y.step + 0.5);
  const bool is_on_map = !material.values.empty() && i >= 0 && j >= 0 && i < static_cast<double>(along_x.nodes) &&
                         j < static_cast<double>(along_y.nodes);
  return is_on_map ? material.values[static_cast<std::size_t>(i) * along_y.nodes + static_cast<std::size_t>(j)]
                   : radiation_lengths;
}

void validate(const Setup& setup) {
  if (!layers_join_tracker(setup)) return validate_whole(setup);
  if (setup.downstream.has(Detector::kRich) || !setup.downstream.absorbers.empty()) {
    throw SetupError("station",
                     text("with fewer than ", kMinStations, " stations of strips or pixels, the other layers ",
                          "serve for tracking, and so there can be no RICH and no absorber"));
  }
  validate_whole(with_whole_tracker(setup));
  checks::validate_downstream(setup);
}

HitLimits HitLimits::of(const Setup& setup, std::size_t station) {
  const auto [low, high] = z_limits(setup, station, [&](std::size_t s) { return depth_of(setup, s); });
  const DownstreamLayer* const layer = setup.layer_at(station);
  return {static_cast<float>(low), static_cast<float>(high), reach_of(setup, station),
          static_cast<float>(layer == nullptr ? setup.stations[station].largest_dt() : layer->largest_dt()),
          layer != nullptr && layer->detector == Detector::kTrd && !layers_join_tracker(setup)};
}

std::optional<std::string> find_fault(const Setup& setup, const Hit& hit) {
  const int station = hit.station;
  if (hit.station >= setup.station_count()) {
    return text("station ", station, " is not in the setup, which has stations 0 to ", setup.station_count() - 1);
  }
  const HitLimits limits = HitLimits::of(setup, hit.station);
  if (limits.accepts(hit)) return std::nullopt;

  for (const auto& [name, value] : {std::pair{"x", hit.x}, {"y", hit.y}, {"z", hit.z}}) {
    if (!HitLimits::is_coordinate(value)) {
      return text(name, " = ", value, " is not a number within ", HitLimits::kLargestCoordinate, " cm of zero");
    }
  }
  if (!limits.holds_z(hit.z)) {
    return text("z = ", hit.z, " is far from station ", station, " at z = ", setup.z_of(hit.station),
                "; check the setup, the units (cm) and that stations count from 0");
  }
  if (!HitLimits::is_time(hit.time)) return "t is not a number within 2^62 ns of zero";
  for (const auto& [name, value] : {std::pair{"dx", hit.dx}, {"dy", hit.dy}, {"dt", hit.dt}}) {
    if (!HitLimits::is_error(value)) {
      return text(name, " = ", value, " is not a positive error between ", HitLimits::kSmallestError, " and ",
                  HitLimits::kLargestError);
    }
  }
  if (!HitLimits::is_covariance(hit.dxy, hit.dx, hit.dy)) {
    return text("dxy = ", hit.dxy, " is not a covariance: its size must be below dx * dy = ", hit.dx * hit.dy);
  }
  if (!limits.holds_x_and_y(hit)) {
    return text("x = ", hit.x, ", y = ", hit.y, " is far outside station ", station,
                "; check its half_size, and the unit of x and y");
  }
  if (hit.dt > limits.max_dt) {
    return text("dt = ", hit.dt, " is above the ", limits.max_dt, " ns that station ", station,
                " allows; check that t and dt are in ns, or raise its max_dt in the setup");
  }
  if (limits.has_deposit && !HitLimits::is_deposit(hit.deposit)) {
    return text("deposit = ", hit.deposit, " is not an energy between 0 and ", HitLimits::kLargestDeposit, " keV");
  }
  return "front and back must be cluster numbers from 0 up, or -1 for none";
}

}  // namespace fles
