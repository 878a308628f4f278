#include "services/config/input_tables.hpp"

#include <fmt/format.h>

#include <algorithm>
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

Keys input_keys(InputChoice& input, const std::filesystem::path& file) {
  constexpr std::int64_t kMaxTimeslices = 1'000'000'000;
  static const std::vector<std::string> kOrders{"check", "assume", "sort"};  // As in io::Ordering.
  const auto set_order = [&input](const std::string& name) {
    input.order = static_cast<io::Ordering>(std::ranges::find(kOrders, name) - kOrders.begin());
  };
  return {from_key(input.from, file),
          key::path("setup", input.setup, file),
          key::choice("order", kOrders, kOrders.at(static_cast<std::size_t>(input.order)), set_order),
          key::path("mapping", input.mapping, file),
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
  if (root.has("simulation")) {
    if (!input.from.empty()) table.fail("from", "the table [simulation] is the input already");
    input.simulation = read_simulation(root.open_table("simulation"), file);
  } else {
    static_cast<void>(table.at("from"));  // It fails if the key is missing.
  }
  if (setup_file_of(input).empty()) static_cast<void>(table.at("setup"));
  return input;
}

void write_input(InputChoice input, toml::table& document) {
  document.insert("input", table_of(input_keys(input, {})));
  if (input.simulation) document.insert("simulation", simulation_table(*input.simulation));
}

}  // namespace fles::farm
