#include "services/config/input_tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "io/flesnet/inputs.hpp"
#include "reco/data/spelling.hpp"
#include "services/config/key.hpp"
#include "sim/option_table.hpp"

namespace fles::farm {
namespace {

std::string word_of(const io::TomlTable& table, const std::string& key, const toml::node& value) {
  if (value.is_string()) return value.ref<std::string>();
  if (value.is_boolean()) return value.ref<bool>() ? "true" : "false";
  if (value.is_integer()) return std::to_string(value.ref<std::int64_t>());
  if (!value.is_floating_point()) table.fail(key, "expected a number, a text, true or false");
  return fmt::to_string(value.ref<double>());
}

std::string key_of(const sim::NamedOption& option) {
  std::string key(option.name);
  std::ranges::replace(key, '-', '_');
  return key;
}

sim::SimulationOptions read_simulation(const io::TomlTable& table, const std::filesystem::path& file) {
  std::map<std::string, const sim::NamedOption*> known;
  std::vector<std::string> names;
  for (const sim::NamedOption& option : sim::named_options()) known[names.emplace_back(key_of(option))] = &option;
  sim::SimulationOptions options;
  for (const std::string& key : table.keys()) {
    if (!known.contains(key)) table.fail(key, "unknown key; the nearest known one is " + nearest_name(key, names));
    const auto set = [&](const toml::node& value) { known[key]->set(options, word_of(table, key, value)); };
    try {
      if (const toml::array* list = table.at(key).as_array(); list != nullptr && known[key]->is_list()) {
        std::ranges::for_each(*list, set);
      } else {
        set(table.at(key));
      }
      sim::validate(options);
    } catch (const std::invalid_argument& error) {
      table.fail(key, error.what());
    }
  }
  if (!options.collisions.is_built_in()) options.collisions.source = read_path(table, "collisions", file);
  return options;
}

toml::table simulation_table(sim::SimulationOptions options) {
  if (!options.collisions.is_built_in()) options.collisions.source = absolute_name(options.collisions.source);
  toml::table table;
  for (const sim::NamedOption& option : sim::named_options()) {
    if (const std::string value = option.get(options); !value.empty()) table.insert(key_of(option), value);
  }
  return table;
}

Key from_key(std::vector<std::string>& names, const std::filesystem::path& file) {
  static constexpr std::string_view kName = "from";
  return {kName,
          [&names, file](const io::TomlTable& table) {
            names = table.at(kName).is_array() ? table.texts(kName) : std::vector{table.text(kName)};
            if (names.empty()) table.fail(kName, "expected a path");
            for (std::string& name : names) {
              if (name.empty() || name.find('\0') != std::string::npos) table.fail(kName, "expected a path");
              if (!io::flesnet::is_publisher(name)) name = path_named(name, file);
            }
          },
          [&names](toml::table& table) {
            toml::array list;
            for (const std::string& name : names)
              list.push_back(io::flesnet::is_publisher(name) ? name : absolute_name(name));
            if (!list.empty()) table.insert(kName, std::move(list));
          }};
}

std::vector<SourceInput> read_sources(const io::TomlTable& input, const std::filesystem::path& file) {
  std::vector<SourceInput> sources;
  std::map<std::int64_t, std::size_t> owners;
  for (const io::TomlTable& table : input.tables("source", {"from", "links"})) {
    SourceInput& source = sources.emplace_back();
    from_key(source.from, file).read(table);
    if (source.from.size() > 1 && std::ranges::any_of(source.from, io::flesnet::is_publisher))
      table.fail("from", "a publisher cannot be merged with other inputs");
    if (table.has("links")) {
      for (const std::int64_t link : table.integers("links", 0, std::numeric_limits<std::uint16_t>::max())) {
        if (const auto [owner, is_new] = owners.emplace(link, sources.size() - 1); !is_new)
          table.fail("links", fmt::format("source {} has the link {:#06x} already", owner->second, link));
        source.links.push_back(static_cast<std::uint16_t>(link));
      }
      if (source.links.empty()) table.fail("links", "expected the eq_id of at least one link");
    }
    if (source.links.empty() != sources[0].links.empty())
      table.fail(table.has("links") ? "links" : "from", "either every source lists its links, or none");
    if (io::flesnet::is_publisher(source.from[0]) != io::flesnet::is_publisher(sources[0].from[0]))
      table.fail("from", "either every source has a publisher, or none");
  }
  if (sources.empty()) input.fail("source", "expected a table for each source");
  return sources;
}

Key sources_key(std::vector<SourceInput>& sources, const std::filesystem::path& file) {
  return {"source", [&sources, file](const io::TomlTable& table) { sources = read_sources(table, file); },
          [&sources](toml::table& table) {
            toml::array list;
            for (SourceInput& source : sources) {
              toml::table entry = table_of({from_key(source.from, {})});
              toml::array links;
              for (const std::uint16_t link : source.links)
                links.push_back(link, toml::value_flags::format_as_hexadecimal);
              if (!links.empty()) entry.insert("links", std::move(links));
              list.push_back(std::move(entry));
            }
            if (!list.empty()) table.insert("source", std::move(list));
          }};
}

void join_inputs_of_sources(const io::TomlTable& table, InputChoice& input) {
  if (table.has("from")) table.fail("from", "each source has an input of its own already");
  if (input.build_nodes && !input.sources[0].links.empty())
    table.fail("build_nodes", "a build node has all links, and lists none");
  for (const SourceInput& source : input.sources) {
    // Sources that list their links may share an input.
    for (const std::string& name : source.from) {
      if (std::ranges::count(input.from, name) == 0) input.from.push_back(name);
    }
  }
}

Keys input_keys(InputChoice& input, const std::filesystem::path& file) {
  constexpr std::int64_t kMaxTimeslices = 1'000'000'000;
  static const std::vector<std::string> kOrders{"check", "assume", "sort"};  // As in io::Ordering.
  const auto set_order = [&input](const std::string& name) {
    input.order = static_cast<io::Ordering>(std::ranges::find(kOrders, name) - kOrders.begin());
  };
  return {from_key(input.from, file),
          sources_key(input.sources, file),
          key::flag("build_nodes", input.build_nodes),
          key::path("setup", input.setup, file),
          key::choice("order", kOrders, kOrders.at(static_cast<std::size_t>(input.order)), set_order),
          key::path("mapping", input.mapping, file),
          key::path("conditions", input.conditions, file),
          key::path("downstream", input.downstream, file),
          key::integer("timeslices", input.timeslices, 1, kMaxTimeslices),
          key::positive("duration_s", input.duration_s)};
}

}  // namespace

InputChoice read_input(const io::TomlTable& root, const std::filesystem::path& file) {
  InputChoice input;
  const Keys keys = input_keys(input, file);
  const io::TomlTable table = root.table("input", names_of(keys));
  read_keys(table, keys);
  if (!input.sources.empty()) {
    join_inputs_of_sources(table, input);
  } else if (input.build_nodes) {
    table.fail("build_nodes", "it needs a table [[input.source]] for each node");
  }
  if (root.has("simulation")) {
    if (!input.from.empty())
      table.fail(input.sources.empty() ? "from" : "source", "the table [simulation] is the input already");
    input.simulation = read_simulation(root.open_table("simulation"), file);
  } else if (input.sources.empty()) {
    static_cast<void>(table.at("from"));  // It fails if the key is missing.
  }
  if (setup_file_of(input).empty()) static_cast<void>(table.at("setup"));
  return input;
}

void write_input(InputChoice input, toml::table& document) {
  if (!input.sources.empty()) input.from.clear();
  toml::table table = table_of(input_keys(input, {}));
  if (!input.build_nodes) table.erase("build_nodes");
  document.insert("input", std::move(table));
  if (input.simulation) document.insert("simulation", simulation_table(*input.simulation));
}

}  // namespace fles::farm
