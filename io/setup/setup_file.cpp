#include "io/setup/setup_file.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "io/files/file_error.hpp"
#include "io/setup/downstream_file.hpp"
#include "io/setup/field_file.hpp"
#include "io/setup/material_file.hpp"
#include "io/setup/sensor_file.hpp"
#include "io/text/toml_table.hpp"
#include "io/text/typed_toml.hpp"
#include "io/text/units.hpp"
#include "reco/data/spelling.hpp"
#include "reco/detector/layout.hpp"
#include "reco/detector/modules.hpp"

namespace fles::io {
namespace {

constexpr std::int64_t kLargest32 = std::numeric_limits<std::uint32_t>::max();

struct Units {
  Unit length, hit_length, map_length, field;
};

Unit read_unit(const TomlTable& table, std::string_view key, std::span<const Unit> units, Unit otherwise) {
  if (!table.has(key)) return otherwise;
  const std::string name = table.text(key);
  const Unit* const unit = unit_named(name, units);
  if (unit == nullptr) table.fail(key, '"' + name + "\" is not " + one_of(units));
  return *unit;
}

Units read_units(const TomlTable& root) {
  if (!root.has("units")) return {};
  const TomlTable table = root.table("units", {"length", "hit_length", "map_length", "field"});
  const Unit length = read_unit(table, "length", kLengthUnits, {});
  return {.length = length,
          .hit_length = read_unit(table, "hit_length", kLengthUnits, length),
          .map_length = read_unit(table, "map_length", kLengthUnits, length),
          .field = read_unit(table, "field", kFieldUnits, {})};
}

template <class Numbers>
Numbers each(Unit unit, Numbers numbers) {
  std::ranges::transform(numbers, numbers.begin(), unit);
  return numbers;
}

Target read_target(const TomlTable& root, Unit length) {
  const TomlTable table = root.table("target", {"position", "beam_sigma", "thickness", "radiation_lengths"});
  Target target{.position = each(length, table.numbers<3>("position"))};
  if (table.has("beam_sigma")) target.beam_sigma = length(table.number("beam_sigma"));
  if (table.has("thickness")) target.thickness = length(table.number("thickness"));
  if (table.has("radiation_lengths")) target.radiation_lengths = table.number("radiation_lengths");
  return target;
}

std::filesystem::path map_file(const TomlTable& table, const std::filesystem::path& folder) {
  std::filesystem::path path = folder / table.text("map");
  std::error_code error;
  if (!std::filesystem::exists(path, error) && !error) table.fail("map", "there is no file " + path.string());
  return path;
}

FieldMap read_field(const TomlTable& root, const std::filesystem::path& folder, const Units& units,
                    const FieldMap* map) {
  if (!root.has("field")) return {};
  const TomlTable table = root.table("field", {"map", "scale", "origin", "ends_in_field"});
  const double scale = table.has("scale") ? table.number("scale") : 1;
  if (scale == 0) return {};
  FieldMap field = map != nullptr ? *map : read_field_map(map_file(table, folder), units.map_length, units.field);
  field.scale = scale;
  std::array<double, 3> origin{};
  if (table.has("origin")) origin = table.numbers<3>("origin");
  for (std::size_t axis = 0; axis < origin.size(); ++axis) field.axes[axis].first += units.length(origin[axis]);
  field.ends_in_field = table.has("ends_in_field") && table.flag("ends_in_field");
  return field;
}

Sensor read_sensor(const TomlTable& table) {
  const std::string detector = table.text("detector");
  if (lower_case(detector) == "sts") return Sensor::kStrips;
  if (lower_case(detector) == "mvd") return Sensor::kPixels;
  table.fail("detector",
             '"' + detector + R"(" is none of "sts" (strips), "mvd" (pixels), "much", "trd", "tof" and "rich")");
}

Readout read_readout(const TomlTable& station, Unit length) {
  const TomlTable table =
      station.table("readout", {"pitch", "frame_ns", "thickness", "ladder_overlap", "ladder_stagger", "strip_lengths",
                                "length_slopes", "time_sigma", "threshold", "electrons_per_count", "strip_numbering"});
  Readout readout;
  if (table.has("pitch")) readout.pitch = length(table.number("pitch"));
  if (table.has("frame_ns")) readout.frame_ns = table.integer("frame_ns", 1, kLargest32);
  if (table.has("thickness")) readout.thickness = length(table.number("thickness"));
  if (table.has("ladder_overlap")) readout.ladder_overlap = length(table.number("ladder_overlap"));
  if (table.has("ladder_stagger")) readout.ladder_stagger = length(table.number("ladder_stagger"));
  if (table.has("strip_lengths")) readout.strip_lengths = each(length, table.number_list("strip_lengths"));
  if (table.has("length_slopes")) {
    readout.length_slopes = table.number_list("length_slopes");
  } else if (readout.strip_lengths.size() == 1) {
    readout.length_slopes.clear();
  }
  if (table.has("time_sigma")) readout.time_sigma = table.number("time_sigma");
  if (table.has("threshold")) readout.threshold = table.number("threshold");
  if (table.has("electrons_per_count")) readout.electrons_per_count = table.number("electrons_per_count");
  if (table.has("strip_numbering")) readout.strip_numbering = read_strip_numbering(table);
  return readout;
}

MaterialMap read_listed_material(const TomlTable& station, Unit length) {
  const TomlTable table = station.table("material", {"first", "step", "cells", "values"});
  const std::vector<std::int64_t> cells = table.integers("cells", 1, kMostMaterialCells);
  if (cells.size() != 2) table.fail("cells", "expected their numbers in x and in y");
  MaterialMap map;
  for (std::size_t a = 0; a < 2; ++a) {
    map.axes[a] = {length(table.numbers<2>("first")[a]), length(table.numbers<2>("step")[a]),
                   static_cast<std::size_t>(cells[a])};
  }
  for (const double value : table.number_list("values")) map.values.push_back(static_cast<float>(value));
  return map;
}

/// The plane of a station that only groups sensors may be left to follow from them.
Station plane_of(const TomlTable& table, Unit length, std::size_t number, const std::vector<SensorGeometry>& sensors) {
  Setup own{.target = {}, .field = {}, .stations = std::vector<Station>(number + 1), .sensors = sensors};
  std::erase_if(own.sensors, [&](const SensorGeometry& sensor) { return sensor.station != number; });
  const auto is_given = [&](const char* key) { return table.has(key) || own.sensors.empty(); };
  double sum = 0;
  for (const SensorGeometry& sensor : own.sensors) sum += sensor.centre[2];
  return {.sensor = read_sensor(table),
          .z = is_given("z") ? length(table.number("z")) : sum / static_cast<double>(own.sensors.size()),
          .half_size = is_given("half_size") ? each(length, table.numbers<2>("half_size")) : extent_of(own, number)};
}

Station read_station(const TomlTable& table, Unit length, const Setup& setup) {
  Station station = plane_of(table, length, setup.stations.size(), setup.sensors);
  station.radiation_lengths = table.number("radiation_lengths");
  if (table.has("material")) station.material = read_listed_material(table, length);
  for (const char* key : {"response", "signal", "optics"}) {
    if (table.has(key)) table.fail(key, "only a station behind the tracker has it");
  }
  if (table.has("hole_half_size")) station.hole_half_size = each(length, table.numbers<2>("hole_half_size"));
  if (table.has("strip_angles_deg")) station.strip_angles_deg = table.numbers<2>("strip_angles_deg");
  if (table.has("max_dt")) station.max_dt = table.number("max_dt");
  if (table.has("masked")) station.masked = table.flag("masked");
  if (table.has("masked_areas")) {
    for (const TomlTable& area : table.tables("masked_areas", {"x", "y"})) {
      station.masked_areas.push_back(
          {.x = each(length, area.numbers<2>("x")), .y = each(length, area.numbers<2>("y"))});
    }
  }
  if (table.has("readout")) station.readout = read_readout(table, length);
  return station;
}

std::optional<Placement> read_placement(const TomlTable& table, Unit length) {
  const auto keys = {"station", "centre", "strip_length"};
  if (std::ranges::none_of(keys, [&](const char* key) { return table.has(key); })) return std::nullopt;
  for (const char* key : keys) {
    if (!table.has(key)) table.fail(key, "it is missing; station, centre and strip_length place a module together");
  }
  return Placement{.station = static_cast<std::size_t>(table.integer("station", 0, kMaxStations - 1)),
                   .centre = each(length, table.numbers<3>("centre")),
                   .strip_length = length(table.number("strip_length"))};
}

ModuleConstants read_module(const TomlTable& table, Unit length) {
  ModuleConstants module{.address = static_cast<std::uint32_t>(table.integer("address", 0, kLargest32)),
                         .placement = read_placement(table, length)};
  if (table.has("shift")) module.shift = each(length, table.numbers<3>("shift"));
  if (table.has("rotation")) module.rotation = table.number("rotation");
  if (table.has("time_offset")) module.time_offset = table.number("time_offset");
  if (table.has("masked_channels")) {
    for (const std::int64_t channel : table.integers("masked_channels", 0, kLargest32)) {
      module.masked_channels.push_back(static_cast<std::uint32_t>(channel));
    }
  }
  return module;
}

Alignment read_alignment(const TomlTable& table, Unit length) {
  Alignment row{.station = static_cast<std::size_t>(table.integer("station", 0, kMaxStations - 1))};
  if (table.has("sensor"))
    row.sensor = static_cast<std::int32_t>(table.integer("sensor", 0, std::numeric_limits<std::int32_t>::max()));
  if (table.has("shift")) row.shift = each(length, table.numbers<3>("shift"));
  if (table.has("rotation")) row.rotation = table.numbers<3>("rotation");
  if (table.has("time_offset")) row.time_offset = table.number("time_offset");
  return row;
}

std::string hint_for(const SetupError& error, const Units& units) {
  if (error.place() == "field.map") return "; if the map is in kG or gauss, declare that as field under [units]";
  return units.length.exponent == 0 ? "" : " (lengths in cm)";
}

Setup setup_in(const toml::table& document, const std::filesystem::path& path, const FieldMap* map) {
  const TomlTable root(
      document, "",
      {"units", "target", "field", "station", "absorber", "module", "sensors", "material", "particles", "alignment"});
  const Units units = read_units(root);
  Setup setup;
  setup.hit_file_unit = units.hit_length.size();
  setup.has_target = root.has("target");
  if (setup.has_target) setup.target = read_target(root, units.length);
  if (root.has("particles")) setup.momentum = root.table("particles", {"momentum"}).number("momentum");
  if (root.has("sensors")) setup.sensors = read_sensors(root, path.parent_path(), units.length);
  for (const TomlTable& table : root.tables(
           "station", {"detector", "z", "half_size", "hole_half_size", "radiation_lengths", "strip_angles_deg",
                       "max_dt", "masked", "masked_areas", "readout", "material", "response", "signal", "optics"})) {
    if (const std::optional<Detector> detector = detector_of(table)) {
      if (table.has("material")) table.fail("material", "only a station of the tracker has it");
      setup.downstream.layers.push_back(read_layer(table, *detector, units.length));
      continue;
    }
    setup.stations.push_back(read_station(table, units.length, setup));
    if (!setup.downstream.layers.empty()) table.fail("detector", "the tracker's stations must come before all others");
  }
  if (root.has("absorber")) setup.downstream.absorbers = read_absorbers(root, units.length);
  if (root.has("module")) {
    for (const TomlTable& table : root.tables("module", {"address", "shift", "rotation", "time_offset",
                                                         "masked_channels", "station", "centre", "strip_length"})) {
      setup.modules.push_back(read_module(table, units.length));
    }
  }
  if (root.has("material"))
    read_material_maps(map_file(root.table("material", {"map"}), path.parent_path()), units.map_length, setup.stations);
  if (root.has("alignment")) {
    for (const TomlTable& table : root.tables("alignment", {"station", "sensor", "shift", "rotation", "time_offset"}))
      setup.alignment.push_back(read_alignment(table, units.length));
  }
  setup.field = read_field(root, path.parent_path(), units, map);
  try {
    validate(setup);
    // Only here can constants that fit no module be given their line.
    if (!setup.modules.empty()) static_cast<void>(lay_out_modules(setup));
  } catch (const SetupError& error) {
    throw FileError(path, line_of(document, error.place()), error.what() + hint_for(error, units));
  }
  return setup;
}

}  // namespace

Setup read_setup(const std::filesystem::path& path) {
  return setup_in(parse_toml(as_strict_toml(read_toml_text(path)), path), path, nullptr);
}

Setup parse_setup(std::string_view text, const std::filesystem::path& origin, const FieldMap& map) {
  return setup_in(parse_toml(text, origin), origin, &map);
}

}  // namespace fles::io
