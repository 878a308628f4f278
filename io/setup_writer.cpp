#include "io/setup_writer.hpp"

#include <array>
#include <charconv>
#include <type_traits>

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
  return text.empty() ? text : "[station.readout]\n" + text;
}

std::string station_text(const Station& station) {
  std::string text = "\n[[station]]\ndetector = ";
  text += station.sensor == Sensor::kStrips ? "\"sts\"\n" : "\"mvd\"\n";
  text += line("z", station.z) + line("half_size", station.half_size) + line("hole_half_size", station.hole_half_size);
  text += line("radiation_lengths", station.radiation_lengths);
  text += line_unless({}, "strip_angles_deg", station.strip_angles_deg);
  if (station.max_dt) text += line("max_dt", *station.max_dt);
  if (station.masked) text += "masked = true\n";
  if (!station.masked_areas.empty()) {
    text += "masked_areas = [\n";
    for (const Area& area : station.masked_areas) text += "  {x = " + toml(area.x) + ", y = " + toml(area.y) + "},\n";
    text += "]\n";
  }
  return text + readout_text(station.readout);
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

}  // namespace

std::string setup_text(const Setup& setup, std::string_view map_name) {
  const Target& target = setup.target;
  std::string text = "# Units: cm, ns, GeV, tesla.\n\n[target]\n";
  text += line("position", target.position) + line("beam_sigma", target.beam_sigma) +
          line("thickness", target.thickness) + line("radiation_lengths", target.radiation_lengths);
  if (!setup.field.values.empty()) {
    text.append("\n[field]\nmap = \"").append(map_name).append("\"\n").append(line("scale", setup.field.scale));
  }
  for (const Station& station : setup.stations) text += station_text(station);
  for (const ModuleConstants& module : setup.modules) text += module_text(module);
  return text;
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
