#include "io/setup/setup_writer.hpp"

#include <toml++/toml.h>
#include <algorithm>
#include <array>
#include <charconv>
#include <sstream>
#include <type_traits>

#include "io/text/units.hpp"

namespace fles::io {
namespace {

/// A number in the fewest digits that read back the same, or a list of such.
template <class Value>
std::string toml(const Value& value) {
  if constexpr (std::is_arithmetic_v<Value>) {
    std::array<char, kMaxNumberLength> digits{};
    return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr};
  } else {
    std::string text;
    for (const auto element : value) text += (text.empty() ? "" : ", ") + toml(element);
    return "[" + text + "]";
  }
}

template <class Value>
std::string line(const std::string& key, const Value& value) {
  return key + " = " + toml(value) + "\n";
}

template <class Value>
std::string line_unless(const Value& usual, const std::string& key, const Value& value) {
  return value == usual ? "" : line(key, value);
}

std::string readout_text(const Readout& readout) {
  const Readout usual;
  std::string text = readout.pitch ? line("pitch", *readout.pitch) : "";
  text += line_unless(usual.frame_ns, "frame_ns", readout.frame_ns);
  text += line_unless(usual.thickness, "thickness", readout.thickness);
  text += line_unless(usual.ladder_overlap, "ladder_overlap", readout.ladder_overlap);
  text += line_unless(usual.ladder_stagger, "ladder_stagger", readout.ladder_stagger);
  text += line_unless(usual.strip_lengths, "strip_lengths", readout.strip_lengths);
  text += line_unless(usual.length_slopes, "length_slopes", readout.length_slopes);
  text += line_unless(usual.time_sigma, "time_sigma", readout.time_sigma);
  text += line_unless(usual.threshold, "threshold", readout.threshold);
  text += line_unless(usual.electrons_per_count, "electrons_per_count", readout.electrons_per_count);
  if (readout.strip_numbering == StripNumbering::kReadoutEdge) text += "strip_numbering = \"edge\"\n";
  return text.empty() ? text : "[station.readout]\n" + text;
}

template <class Plane>
std::string plane_text(std::string_view detector, const Plane& plane) {
  std::string text = "\n[[station]]\ndetector = \"" + std::string(detector) + "\"\n";
  text += line("z", plane.z) + line("half_size", plane.half_size) + line("hole_half_size", plane.hole_half_size);
  text += line("radiation_lengths", plane.radiation_lengths);
  if (plane.max_dt) text += line("max_dt", *plane.max_dt);
  if (plane.masked) text += "masked = true\n";
  return text;
}

std::string material_text(const MaterialMap& map) {
  if (map.values.empty()) return "";
  const auto& [x, y] = map.axes;
  std::string text = "[station.material]\n" + line("first", std::array{x.first, y.first}) +
                     line("step", std::array{x.step, y.step}) + line("cells", std::array{x.nodes, y.nodes}) +
                     "values = [";
  for (std::size_t cell = 0; cell < map.values.size(); ++cell)
    text.append(cell % y.nodes == 0 ? "\n  " : " ").append(toml(map.values[cell])).append(",");
  return text + "\n]\n";
}

std::string station_text(const Station& station) {
  std::string text = plane_text(station.sensor == Sensor::kStrips ? "sts" : "mvd", station);
  text += line_unless({}, "strip_angles_deg", station.strip_angles_deg);
  if (!station.masked_areas.empty()) {
    text += "masked_areas = [\n";
    for (const Area& area : station.masked_areas) text += "  {x = " + toml(area.x) + ", y = " + toml(area.y) + "},\n";
    text += "]\n";
  }
  return text + readout_text(station.readout) + material_text(station.material);
}

std::string layer_text(const DownstreamLayer& layer) {
  std::string text = plane_text(kDetectorNames.at(static_cast<std::size_t>(layer.detector)), layer);
  const auto& [resolution, pad_degrees, time_sigma, efficiency, dead_time_ns, noise_hz] = layer.response;
  text += "[station.response]\n" + line("resolution", resolution) + line("pad_degrees", pad_degrees) +
          line("time_sigma", time_sigma) + line("efficiency", efficiency) + line("dead_time_ns", dead_time_ns) +
          line("noise_hz", noise_hz);
  if (layer.detector == Detector::kTrd) {
    const auto& [mip, photons, photon_kev] = layer.signal;
    text += "[station.signal]\n" + line("mip_kev", mip) + line("radiation_photons", photons) +
            line("radiation_photon_kev", photon_kev);
  }
  if (layer.detector == Detector::kRich) {
    const auto& [index, radius, mirror, camera, tilt, half_size] = layer.optics;
    text += "[station.optics]\n" + line("refractive_index", index) + line("mirror_radius", radius) +
            line("mirror_centre", mirror) + line("camera_centre", camera) + line("camera_tilt_deg", tilt) +
            line("camera_half_size", half_size);
  }
  return text;
}

std::string absorber_text(const Absorber& absorber) {
  const std::string text = "\n[[absorber]]\n" + line("z", absorber.z) + line("thickness", absorber.thickness) +
                           line("hole_slope", absorber.hole_slope);
  for (const std::string_view name : Substance::names()) {
    if (Substance::named(name) == absorber.substance) return text + "substance = \"" + std::string(name) + "\"\n";
  }
  const auto& [density, z_over_a, excitation, radiation, interaction] = absorber.substance;
  return text + "[absorber.substance]\n" + line("density", density) + line("z_over_a", z_over_a) +
         line("excitation_ev", excitation) + line("radiation_length", radiation) +
         line("interaction_length", interaction);
}

std::string module_text(const ModuleConstants& module) {
  std::array<char, 8> digits{};
  std::string text = "\n[[module]]\naddress = 0x";
  text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), module.address, 16).ptr) +=
      "\n";
  if (module.placement) {
    text += line("station", module.placement->station) + line("centre", module.placement->centre) +
            line("strip_length", module.placement->strip_length);
  }
  return text + line_unless({}, "shift", module.shift) + line_unless({}, "rotation", module.rotation) +
         line_unless({}, "time_offset", module.time_offset) +
         line_unless({}, "masked_channels", module.masked_channels);
}

std::string sensor_text(const SensorGeometry& sensor) {
  const SensorGeometry usual;
  std::string text = "  {sensor = " + toml(sensor.number) + ", station = " + toml(sensor.station) +
                     ", centre = " + toml(sensor.centre) + ", half_size = " + toml(sensor.half_size);
  if (sensor.u != usual.u || sensor.v != usual.v) text += ", u = " + toml(sensor.u) + ", v = " + toml(sensor.v);
  if (sensor.address) text += ", address = " + toml(*sensor.address);
  if (sensor.lorentz_shift != usual.lorentz_shift) text += ", lorentz_shift = " + toml(sensor.lorentz_shift);
  if (sensor.strip_numbering != usual.strip_numbering) text += ", strip_numbering = \"centre\"";
  return text + "},\n";
}

std::string alignment_text(const Alignment& row) {
  return "\n[[alignment]]\n" + line("station", row.station) + line_unless(kNoSensor, "sensor", row.sensor) +
         line_unless({}, "shift", row.shift) + line_unless({}, "rotation", row.rotation) +
         line_unless({}, "time_offset", row.time_offset);
}

std::string toml_string(std::string_view text) {
  std::ostringstream quoted;
  quoted << ::toml::toml_formatter(::toml::value(std::string(text)), ::toml::format_flags::allow_unicode_strings);
  return quoted.str();
}

}  // namespace

std::string setup_text(const Setup& setup, std::string_view map_name) {
  const Target& target = setup.target;
  std::string text = "# Units: cm, ns, GeV, tesla.\n";
  const auto unit = std::ranges::find(kLengthUnits, setup.hit_file_unit, &Unit::size);
  if (setup.hit_file_unit != 1 && unit != kLengthUnits.end())
    text.append("\n[units]\nhit_length = \"").append(unit->name).append("\"\n");
  if (setup.has_target) {
    text += "\n[target]\n" + line("position", target.position) + line("beam_sigma", target.beam_sigma) +
            line("thickness", target.thickness) + line("radiation_lengths", target.radiation_lengths);
  }
  if (setup.momentum) text += "\n[particles]\n" + line("momentum", *setup.momentum);
  if (!setup.field.values.empty()) {
    text.append("\n[field]\nmap = ")
        .append(toml_string(map_name))
        .append("\n")
        .append(line("scale", setup.field.scale))
        .append(setup.field.ends_in_field ? "ends_in_field = true\n" : "");
  }
  for (const Station& station : setup.stations) text += station_text(station);
  for (const DownstreamLayer& layer : setup.downstream.layers) text += layer_text(layer);
  for (const Absorber& absorber : setup.downstream.absorbers) text += absorber_text(absorber);
  for (const ModuleConstants& module : setup.modules) text += module_text(module);
  for (const Alignment& row : setup.alignment) text += alignment_text(row);
  if (setup.sensors.empty()) return text;
  text += "\n[sensors]\nlist = [\n";
  for (const SensorGeometry& sensor : setup.sensors) text += sensor_text(sensor);
  return text + "]\n";
}

FieldWriter::FieldWriter(const std::filesystem::path& path, const FieldMap& field)
    : TableWriter(path, "x,y,z,bx,by,bz") {
  const auto at = [&](std::size_t axis, std::size_t node) {
    return field.axes[axis].first + field.axes[axis].step * static_cast<double>(node % field.axes[axis].nodes);
  };
  for (std::size_t node = 0; node < field.values.size(); ++node) {
    const std::size_t row = node / field.axes[2].nodes;
    const auto [bx, by, bz] = field.values[node];
    add(at(0, row / field.axes[1].nodes), at(1, row), at(2, node), bx, by, bz);
    end_row();
  }
}

}  // namespace fles::io
