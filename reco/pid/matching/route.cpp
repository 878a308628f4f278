#include "reco/pid/matching/route.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>

#include "reco/detector/tabulation.hpp"

namespace fles::downstream {
namespace {

constexpr float kMuonMass = 0.105658F;

Waypoint waypoint_at(double z, double radiation_lengths = 0) {
  Waypoint waypoint{};
  waypoint.field.z = static_cast<float>(z);
  waypoint.scattering = static_cast<float>(scattering_variance(radiation_lengths));
  waypoint.radiation_lengths = static_cast<float>(radiation_lengths);
  return waypoint;
}

/// Thin planes at the two Gauss points of a slab scatter exactly as the slab does, in position and in angle.
void add_absorber(std::vector<Waypoint>& waypoints, const Absorber& absorber, double target_z) {
  constexpr double kBetheConstant = 0.307075e-3;  // GeV cm^2 / mol
  constexpr double kElectronEv = 510999;
  constexpr double kPlasmaEv = 28.816;
  constexpr double kHeaviestSlab = 160;  // g/cm^2, which take a quarter of a GeV.
  constexpr double kMostSlabs = 64;
  const Substance& substance = absorber.substance;
  const double grams = substance.density * absorber.thickness;
  const auto slabs = static_cast<int>(std::min(std::ceil(grams / kHeaviestSlab), kMostSlabs));
  const double share = 0.5 / slabs;
  const double plasma2 = square(kPlasmaEv) * substance.density * substance.z_over_a;
  for (int slab = 0; slab < slabs; ++slab) {
    for (const double side : {-1, 1}) {
      const double z = absorber.z + (slab + 0.5 + side / std::sqrt(12.0)) * absorber.thickness / slabs;
      Waypoint& waypoint = waypoints.emplace_back(waypoint_at(z));
      waypoint.scattering =
          static_cast<float>(share * scattering_variance(absorber.thickness / substance.radiation_length));
      waypoint.absorber = {static_cast<float>(kBetheConstant * substance.z_over_a * grams * share),
                           static_cast<float>(portable_log(2 * kElectronEv / substance.excitation_ev)),
                           static_cast<float>(plasma2 / square(substance.excitation_ev) / std::numbers::e),
                           static_cast<float>(absorber.hole_slope * (z - target_z))};
    }
  }
}

/// In order of z, with the tracker's stations first.
std::vector<Waypoint> material_of(const Setup& setup) {
  std::vector<Waypoint> waypoints;
  waypoints.reserve(setup.station_count());
  for (const Station& station : setup.stations) waypoints.push_back(waypoint_at(station.z, station.radiation_lengths));
  for (const DownstreamLayer& layer : setup.downstream.layers) {
    const bool is_rich = layer.detector == Detector::kRich;
    waypoints.push_back(waypoint_at(layer.z, is_rich ? 0 : layer.radiation_lengths));
    if (is_rich) {
      const double mirror = layer.optics.mirror_centre[1] + layer.optics.mirror_radius;
      waypoints.push_back(waypoint_at(mirror, layer.radiation_lengths));
    }
  }
  for (const Absorber& absorber : setup.downstream.absorbers)
    add_absorber(waypoints, absorber, setup.target.position[2]);
  std::ranges::stable_sort(waypoints, {}, &Waypoint::z);
  return waypoints;
}

double end_of(const FieldMap::Axis& axis) { return axis.first + axis.step * static_cast<double>(axis.nodes - 1); }

/// Where the field ends along z.
double field_end(const Setup& setup) {
  const bool has_field = !setup.field.values.empty() && setup.field.scale != 0;
  return has_field ? end_of(setup.field.axes[2]) : setup.target.position[2];
}

/// Adds empty waypoints behind the tracker, so that no step is long and none crosses the end of the field.
std::vector<Waypoint> in_steps(const std::vector<Waypoint>& material, const Setup& setup) {
  constexpr double kStepInField = 0.3;  // In lengths of the tracker.
  constexpr double kStepInAir = 2;
  constexpr double kMostSteps = 32;
  const double tracker = setup.stations.back().z - setup.target.position[2];
  std::vector<Waypoint> waypoints;
  for (const Waypoint& next : material) {
    const auto walk = [&](double to, double longest) {
      const double from = waypoints.back().z();
      const auto steps = static_cast<int>(std::clamp(std::ceil((to - from) / longest), 0.0, kMostSteps));
      for (int step = 1; step <= steps; ++step) {
        const Waypoint stop = waypoint_at(step == steps ? to : from + (to - from) * step / steps);
        if (stop.z() < next.z()) waypoints.push_back(stop);
      }
    };
    if (waypoints.size() >= setup.stations.size()) {
      walk(std::min<double>(next.z(), field_end(setup)), kStepInField * tracker);
      walk(next.z(), kStepInAir * tracker);
    }
    waypoints.push_back(next);
  }
  return waypoints;
}

/// Each end of a step gets half of its air.
void add_air(std::span<Waypoint> waypoints) {
  constexpr double kRadiationLength = 30390;
  const double length = waypoints.back().z() - waypoints.front().z();
  for (std::size_t i = 1; i < waypoints.size(); ++i) {
    const double share = (waypoints[i].z() - waypoints[i - 1].z()) / length;
    const auto half = static_cast<float>(0.5 * share * scattering_variance(length / kRadiationLength));
    waypoints[i - 1].scattering += half;
    waypoints[i].scattering += half;
  }
}

}  // namespace

Route::Route(const Setup& setup, float mass)
    : stations_(static_cast<int>(setup.stations.size())), waypoints_(in_steps(material_of(setup), setup)) {
  add_air(std::span(waypoints_).subspan(stations_ - 1));
  tabulate(setup);
  find_sections(setup);
  const auto [x, y, z] = setup.target.position;
  view_.waypoints = waypoints_.data();
  view_.tables.field = field_.data();
  view_.tables.target = converted<float>(Vec3<double>{x, y, z});
  view_.mass = setup.downstream.absorbers.empty() ? mass : kMuonMass;
}

void Route::tabulate(const Setup& setup) {
  const double target = setup.target.position[2];
  const double end = field_end(setup);
  // A table covers the cone of the stations, as far as the map does.
  const auto plane_at = [&](double z) {
    std::array<double, 2> half_size{};
    for (std::size_t axis = 0; axis < 2; ++axis) {
      for (const Station& station : setup.stations)
        half_size[axis] = std::max(half_size[axis], station.half_size[axis] * (z - target) / (station.z - target));
      if (const FieldMap::Axis& map = setup.field.axes[axis]; end > target)
        half_size[axis] = std::min(half_size[axis], std::max(std::abs(map.first), std::abs(end_of(map))));
    }
    return tabulate_field(field_, setup.field, z, half_size);
  };
  for (std::size_t i = 0; i < waypoints_.size(); ++i) {
    Waypoint& waypoint = waypoints_[i];
    const float z = waypoint.z();
    waypoint.bends = i + 1 < waypoints_.size() && z < static_cast<float>(end);
    if (waypoint.bends) waypoint.field_behind = plane_at((z + waypoints_[i + 1].z()) / 2);
    if (i < setup.stations.size() || waypoints_[i - 1].bends) {
      // Rounding must not move the last plane out of the map.
      waypoint.field = plane_at(z == static_cast<float>(end) ? end : z);
    }
  }
}

void Route::find_sections(const Setup& setup) {
  constexpr float kTypicalLogarithm = 2.6F;  // What Bethe's bracket has beyond log_at_rest, near 1 GeV.
  int waypoint = stations_;
  float loss = 0;
  for (std::size_t number = 0; number < setup.downstream.layers.size(); ++number) {
    const DownstreamLayer& layer = setup.downstream.layers[number];
    if (layer.masked) continue;
    if (sections_.empty() || sections_.back().detector != layer.detector)
      sections_.push_back({layer.detector, {}, false});
    const auto z = static_cast<float>(layer.z);
    for (; waypoints_[waypoint].z() < z; ++waypoint) {
      const AbsorberSlice& slice = waypoints_[waypoint].absorber;
      loss += slice.loss_factor * (slice.log_at_rest + kTypicalLogarithm);
      sections_.back().absorbs |= slice.loss_factor > 0;
    }
    const auto to_vec = [](const std::array<double, 2>& v) { return converted<float>(Vec2<double>{v[0], v[1]}); };
    sections_.back().layers.push_back(
        {static_cast<int>(number), waypoint, z, to_vec(layer.half_size), to_vec(layer.hole_half_size), loss});
  }
}

int Route::station_at(float z) const {
  int station = stations_ - 1;
  while (station > 0 && 2 * z < waypoints_[station - 1].z() + waypoints_[station].z()) --station;
  return station;
}

}  // namespace fles::downstream
