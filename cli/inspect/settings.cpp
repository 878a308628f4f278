#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "cli/inspect/formats.hpp"
#include "io/flesnet/mapping.hpp"
#include "io/setup/conditions_file.hpp"
#include "io/setup/menu_file.hpp"
#include "io/setup/setup_file.hpp"
#include "io/text/toml_table.hpp"
#include "services/config/config.hpp"

namespace fles::inspect {
namespace {

void describe_setup(const std::filesystem::path& path, Description& description) {
  const Setup setup = io::read_setup(path);
  description.add("stations", setup.station_count());
  for (std::size_t number = 0; number < setup.stations.size(); ++number) {
    const Station& station = setup.stations[number];
    description.add(
        fmt::format("station {}", number),
        fmt::format("{} at z = {:g} cm, {:g} x {:g} cm{}", station.sensor == Sensor::kStrips ? "strips" : "pixels",
                    station.z, 2 * station.half_size[0], 2 * station.half_size[1], station.masked ? ", masked" : ""));
  }
  std::size_t number = setup.stations.size();
  for (const DownstreamLayer& layer : setup.downstream.layers) {
    description.add(
        fmt::format("station {}", number++),
        fmt::format("{} at z = {:g} cm, {:g} x {:g} cm{}", kDetectorNames.at(static_cast<std::size_t>(layer.detector)),
                    layer.z, 2 * layer.half_size[0], 2 * layer.half_size[1], layer.masked ? ", masked" : ""));
  }
  if (!setup.downstream.absorbers.empty()) description.add("absorbers", setup.downstream.absorbers.size());
  const auto& [x, y, z] = setup.target.position;
  description.add("target", setup.has_target ? fmt::format("({:g}, {:g}, {:g}) cm", x, y, z) : "none");
  const FieldMap& field = setup.field;
  description.add("field", field.values.empty() ? "none" : fmt::format("{} nodes", field.values.size()));
  description.add("modules with constants", setup.modules.size());
  if (!setup.alignment.empty()) description.add("aligned parts", setup.alignment.size());
}

template <class Named>
std::string names_of(const std::vector<Named>& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const Named& item : items) names.push_back(item.name);
  return listed(names);
}

void describe_menu(const std::filesystem::path& path, Description& description) {
  const Menu menu = io::read_menu({.file = path}).menu;
  description.add("keep", std::string(io::name_of(menu.keep)));
  description.add("channels", names_of(menu.channels));
  description.add("lines", names_of(menu.lines));
}

void describe_mapping(const std::filesystem::path& path, Description& description) {
  const Mapping mapping = io::flesnet::read_mapping(path);
  std::set<std::uint32_t> modules;
  std::uint64_t connected = 0;
  Extent<std::int64_t> offsets;
  for (const auto& [eq_id, links] : mapping.equipment) {
    for (const std::optional<Asic>& asic : links) {
      if (!asic) continue;
      ++connected;
      modules.insert(asic->address);
      offsets.take(asic->time_offset_ns);
    }
  }
  description.add("modules", modules.size());
  description.add("eq_ids", mapping.equipment.size());
  description.add("connected e-links", connected);
  offsets.add_to(description, "time offsets (ns)");
}

void describe_farm(const std::filesystem::path& path, Description& description) {
  const farm::Config config = farm::read_config(path);
  description.add("workers", config.farm.workers);
  description.add("sources", config.farm.sources);
  description.add("builders", config.farm.builders);
  description.add("stores", config.farm.stores);
  description.add("scheduler", config.scheduler.endpoint());
  description.add("setup", farm::setup_file_of(config.input));
  description.add("output", config.output.folder);
}

/// The setups can only be checked against that of a run.
void describe_conditions(const std::filesystem::path& path, Description& description) {
  const toml::table document = io::read_toml(path);
  const io::TomlTable root(document, "");
  root.check_version(io::kConditionsFormatVersion);
  for (const io::TomlTable& table : root.tables("conditions", {"name", "from_ns", "until_ns", "setup", "mapping"})) {
    const auto time = [&](const char* key) {
      return table.has(key) ? std::to_string(table.integer(key, -kMaxTimeNs, kMaxTimeNs)) : "open";
    };
    description.add(fmt::format("{} to {} (ns)", time("from_ns"), time("until_ns")),
                    table.text(table.has("name") ? "name" : "setup"));
  }
}

struct TomlKind {
  const char* name;
  std::vector<std::string_view> keys;  ///< At its top level, and at no other kind's.
  void (*describe)(const std::filesystem::path&, Description&);
};

const std::array<TomlKind, 5> kKinds{
    {{"setup", {"station", "target", "field", "module", "units"}, describe_setup},
     {"conditions", {"conditions"}, describe_conditions},
     {"mapping", {"board"}, describe_mapping},
     {"farm configuration", {"input", "output", "farm", "scheduler", "worker"}, describe_farm},
     {"menu", {"keep", "events", "channel", "line"}, describe_menu}}};

/// The first part of the key of "[key]", "[[key]]" or "key = value"; empty for any other line.
std::string_view key_of(std::string_view line) {
  const std::size_t begin = line.find_first_not_of("[\"' \t");
  const std::size_t end = line.find_first_of(".]=\"' \t", begin);
  const std::size_t mark = line.find_first_not_of("\"' \t", end);
  if (mark == std::string_view::npos || std::string_view(".]=").find(line[mark]) == std::string_view::npos) return {};
  return line.substr(begin, end - begin);
}

}  // namespace

void describe_toml(const File& file, Description& description) {
  for (const std::string& line : file.lines) {
    if (line.starts_with('#')) continue;
    const std::string_view key = key_of(line);
    if (key.empty()) return;
    for (const TomlKind& kind : kKinds) {
      if (std::ranges::find(kind.keys, key) == kind.keys.end()) continue;
      description.set_kind(kind.name);
      return kind.describe(file.path, description);
    }
  }
}

}  // namespace fles::inspect
