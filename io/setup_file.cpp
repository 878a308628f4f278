#include "io/setup_file.hpp"

#include <string>

#include "io/field_file.hpp"
#include "io/file_error.hpp"
#include "io/toml_table.hpp"

namespace fles::io {
namespace {

Target read_target(const TomlTable& root) {
  const TomlTable table = root.table("target", {"position", "beam_sigma", "thickness", "radiation_lengths"});
  Target target{.position = table.numbers<3>("position")};
  if (table.has("beam_sigma")) target.beam_sigma = table.number("beam_sigma");
  if (table.has("thickness")) target.thickness = table.number("thickness");
  if (table.has("radiation_lengths")) target.radiation_lengths = table.number("radiation_lengths");
  return target;
}

FieldMap read_field(const TomlTable& root, const std::filesystem::path& folder) {
  if (!root.has("field")) return {};
  const TomlTable table = root.table("field", {"map", "scale"});
  const double scale = table.has("scale") ? table.number("scale") : 1;
  if (scale == 0) return {};
  const std::filesystem::path path = folder / table.text("map");
  std::error_code error;
  if (!std::filesystem::exists(path, error) && !error) table.fail("map", "there is no file " + path.string());
  FieldMap field = read_field_map(path);
  field.scale = scale;
  return field;
}

Sensor read_sensor(const TomlTable& table) {
  const std::string detector = table.text("detector");
  if (detector == "sts" || detector == "STS") return Sensor::kStrips;
  if (detector == "mvd" || detector == "MVD") return Sensor::kPixels;
  table.fail("detector", '"' + detector + R"(" is neither "sts" (strips) nor "mvd" (pixels))");
}

Station read_station(const TomlTable& table) {
  Station station{.sensor = read_sensor(table),
                  .z = table.number("z"),
                  .half_size = table.numbers<2>("half_size"),
                  .radiation_lengths = table.number("radiation_lengths")};
  if (table.has("hole_half_size")) station.hole_half_size = table.numbers<2>("hole_half_size");
  if (table.has("strip_angles_deg")) station.strip_angles_deg = table.numbers<2>("strip_angles_deg");
  if (table.has("max_dt")) station.max_dt = table.number("max_dt");
  if (table.has("masked")) station.masked = table.flag("masked");
  if (table.has("masked_areas")) {
    for (const TomlTable& area : table.tables("masked_areas", {"x", "y"})) {
      station.masked_areas.push_back({.x = area.numbers<2>("x"), .y = area.numbers<2>("y")});
    }
  }
  return station;
}

}  // namespace

Setup read_setup(const std::filesystem::path& path) {
  const toml::table document = read_toml(path);
  const TomlTable root(document, "", {"target", "field", "station"});
  Setup setup;
  setup.target = read_target(root);
  for (const TomlTable& table :
       root.tables("station", {"detector", "z", "half_size", "hole_half_size", "radiation_lengths", "strip_angles_deg",
                               "max_dt", "masked", "masked_areas"})) {
    setup.stations.push_back(read_station(table));
  }
  setup.field = read_field(root, path.parent_path());
  try {
    validate(setup);
  } catch (const SetupError& error) {
    throw FileError(path, line_of(document, error.place()), error.what());
  }
  return setup;
}

}  // namespace fles::io
