#include "sim/apparatus.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "reco/detector/alignment.hpp"
#include "sim/draws.hpp"
#include "sim/physics/absorption.hpp"

namespace fles::sim {
namespace {

// Sensors this close in z share a plane, from which a straight line reaches each to well within a micrometre.
constexpr double kPlaneSpacing = 0.05;
constexpr double kSupportGap = 0.1;  // Behind the rear ladders.
constexpr double kThinnestTarget = 1e-6;

/// The sensor's part of the station's material.
double sensor_radiation_lengths(const Station& station) {
  if (station.sensor == Sensor::kPixels) return station.radiation_lengths;
  return std::min(station.radiation_lengths, station.readout.thickness * kSilicon.density / kSilicon.radiation_length);
}

BuiltModule build(const Module& design, const Station& station, ModuleConstants& constants,
                  const ResponseOptions& options, Random random) {
  for (double& shift : constants.shift) shift += random.gaussian(options.misalignment);
  constants.rotation += random.gaussian(options.rotation);
  constants.time_offset += random.gaussian(options.clock_offsets_ns);
  const auto turned = [cosine = std::cos(constants.rotation), sine = std::sin(constants.rotation)](const Vector& axis) {
    return Vector{cosine * axis[0] - sine * axis[1], sine * axis[0] + cosine * axis[1], axis[2]};
  };
  BuiltModule module{design,
                     sum(design.centre, constants.shift),
                     turned(design.u),
                     turned(design.v),
                     constants.time_offset,
                     sensor_radiation_lengths(station),
                     constants.masked_channels,
                     {}};
  if (station.sensor == Sensor::kStrips && options.dead_channels + options.hot_channels > 0) {
    for (std::uint32_t channel = 0; channel < design.channels; ++channel) {
      const double draw = random.uniform();
      if (draw >= options.dead_channels + options.hot_channels || std::ranges::count(module.dead, channel) > 0)
        continue;
      (draw < options.dead_channels ? module.dead : module.hot).push_back(channel);
      constants.masked_channels.push_back(channel);
    }
  }
  std::ranges::sort(module.dead);
  return module;
}

void displace(BuiltModule& module, const AlignmentView& alignment) {
  const Hit named{.station = static_cast<std::uint8_t>(module.design.station), .sensor = module.design.sensor};
  if (!alignment.moves(named)) return;
  const Displacement& displacement = alignment.displacement_of(named);
  const auto add_turn = [&](Vector& vector, const Vec3<float>& origin, const Vec3<float>& shift) {
    const Vec3<float> step =
        shift + displacement.turn_of(converted<float>(Vec3<double>{vector[0], vector[1], vector[2]}) - origin);
    vector = sum(vector, {step.x, step.y, step.z});
  };
  add_turn(module.centre, displacement.centre, displacement.shift);
  add_turn(module.u, {}, {});
  add_turn(module.v, {}, {});
  module.time_offset += displacement.time_offset;
}

bool says_something(const ModuleConstants& constants) {
  return constants.placement || constants.shift != Vector{} || constants.rotation != 0 || constants.time_offset != 0 ||
         !constants.masked_channels.empty();
}

std::vector<Plane> make_planes(const Apparatus& apparatus) {
  const Setup& setup = apparatus.setup;
  std::map<std::int64_t, Plane> sensors;
  for (std::uint32_t m = 0; m < apparatus.modules.size(); ++m) {
    const BuiltModule& module = apparatus.modules[m];
    Plane& plane =
        sensors.try_emplace(std::llround(module.centre[2] / kPlaneSpacing), Plane{module.centre[2]}).first->second;
    plane.modules.push_back(m);
    plane.reach = std::max(plane.reach, module.reach(0) + kPlaneSpacing);
  }
  std::vector<Plane> planes;
  for (auto& [place, plane] : sensors) {
    std::ranges::stable_sort(plane.modules, {}, [&](std::uint32_t m) { return apparatus.modules[m].centre[0]; });
    planes.push_back(std::move(plane));
  }
  for (std::size_t s = 0; s < setup.stations.size(); ++s) {
    const Station& station = setup.stations[s];
    const double rest = station.radiation_lengths - sensor_radiation_lengths(station);
    if (rest > 0 || !station.material.values.empty())
      planes.push_back({station.z + station.readout.ladder_stagger + kSupportGap, {}, 0, s, rest});
  }
  std::ranges::stable_sort(planes, {}, &Plane::z);
  const double target = setup.target.position[2] + apparatus.target_thickness / 2;
  if (planes.front().z <= target) throw SetupError("target", "a sensor lies before the back of the target");
  planes.insert(planes.begin(), Plane{target});
  return planes;
}

/// Appends the planes behind the tracker. Thick material acts in the middle of each of its steps.
void add_obstacles(Apparatus& apparatus) {
  constexpr double kAbsorberStep = 40;             // g / cm^2.
  constexpr std::array kAbsorberSteps{1.0, 10.0};  // The least and the most; cm.
  constexpr double kAirStep = 80;                  // A gap of less than half of it counts as empty.
  constexpr double kBendingGasStep = 10;
  using Kind = MaterialPlane::Kind;
  const Downstream& downstream = apparatus.setup.downstream;
  const auto add_steps = [&](Kind kind, std::uint32_t index, double from, double thickness, double steps) {
    for (int step = 0; step < steps; ++step) {
      apparatus.planes.push_back(
          {.z = from + (step + 0.5) * thickness / steps, .obstacle = MaterialPlane{kind, index, thickness / steps}});
    }
  };
  std::vector<std::array<double, 2>> filled;  // From and to which z there is no air.
  for (std::uint32_t index = 0; index < downstream.layers.size(); ++index) {
    const DownstreamLayer& layer = downstream.layers[index];
    add_steps(Kind::kLayer, index, layer.z, 0, 1);
    filled.push_back({layer.z, layer.z});
    for (std::size_t a = 0; a < 2; ++a) {
      apparatus.downstream_half_size[a] = std::max(apparatus.downstream_half_size[a], layer.half_size[a]);
    }
    if (layer.detector != Detector::kRich) continue;
    apparatus.rich = &layer;
    add_steps(Kind::kMirror, index, filled.back()[1] = end_of(layer), 0, 1);
    // Empty planes cut a path that the field bends into pieces that are nearly straight.
    for (int step = 1; layer.z + step * kBendingGasStep < std::min(apparatus.field_end, end_of(layer)); ++step) {
      add_steps(Kind::kAir, 0, layer.z + step * kBendingGasStep, 0, 1);
    }
  }
  for (std::uint32_t index = 0; index < downstream.absorbers.size(); ++index) {
    const Absorber& absorber = downstream.absorbers[index];
    const double step = std::clamp(kAbsorberStep / absorber.substance.density, kAbsorberSteps[0], kAbsorberSteps[1]);
    add_steps(Kind::kAbsorber, index, absorber.z, absorber.thickness, std::ceil(absorber.thickness / step));
    filled.push_back({absorber.z, absorber.z + absorber.thickness});
    apparatus.absorber_elements.push_back(element_like(absorber.substance));
  }
  std::ranges::sort(filled);
  double z = apparatus.tracker_end;
  for (const auto& [from, to] : filled) {
    add_steps(Kind::kAir, 0, z, from - z, std::round((from - z) / kAirStep));
    z = std::max(z, to);
  }
  std::ranges::stable_sort(apparatus.planes, {}, &Plane::z);
}

}  // namespace

Apparatus::Apparatus(const Setup& given, const ResponseOptions& options, std::uint64_t seed)
    : setup(given), target_thickness(std::max(given.target.thickness, kThinnestTarget)) {
  std::map<std::uint32_t, const ModuleConstants*> known;
  for (const ModuleConstants& constants : given.modules) known[constants.address] = &constants;
  setup.modules.clear();
  if (!given.has_target) throw SetupError("target", "the simulator needs one");
  const std::vector<Module> designs = lay_out_modules(given);
  const AlignmentTable alignment(given);
  for (const Module& design : designs) {
    const auto found = known.find(design.address);
    ModuleConstants constants = found == known.end() ? ModuleConstants{.address = design.address} : *found->second;
    modules.push_back(build(design, given.stations[design.station], constants, options,
                            random_for(seed, Purpose::kModule, design.address)));
    displace(modules.back(), alignment.view());
    largest_offset_ns = std::max(largest_offset_ns, std::abs(modules.back().time_offset));
    for (std::size_t a = 0; a < 2; ++a) {
      half_size[a] = std::max(half_size[a], std::abs(modules.back().centre[a]) + modules.back().reach(a));
    }
    if (says_something(constants)) setup.modules.push_back(std::move(constants));
  }
  validate(setup);
  if (!options.calibrated) setup.modules = given.modules;
  planes = make_planes(*this);
  tracker_end = planes.back().z;
  const FieldMap::Axis& axis = setup.field.axes[2];
  field_end = setup.field.values.empty() ? tracker_end : axis.first + axis.step * static_cast<double>(axis.nodes - 1);
  downstream_half_size = half_size;
  add_obstacles(*this);
}

bool Apparatus::covers(const BuiltModule& module, const std::array<double, 2>& point) const {
  const Module& design = module.design;
  return std::abs(point[0]) < design.half_size[0] && std::abs(point[1]) < design.half_size[1] &&
         !in_hole(station_of(module), design.centre[0] + design.u[0] * point[0] + design.v[0] * point[1],
                  design.centre[1] + design.u[1] * point[0] + design.v[1] * point[1]);
}

}  // namespace fles::sim
