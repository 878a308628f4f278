#include "services/config/config.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <charconv>
#include <sstream>
#include <utility>
#include <vector>

#include "io/flesnet/inputs.hpp"
#include "io/setup/settings_file.hpp"
#include "reco/tracking/ckf/limits.hpp"
#include "services/config/access_table.hpp"
#include "services/config/input_tables.hpp"
#include "services/config/key.hpp"
#include "sim/collisions/embedding.hpp"

namespace fles::farm {
namespace {

constexpr std::int64_t kMaxPort = 65535;
constexpr std::int64_t kMaxSeconds = 1'000'000;
constexpr std::int64_t kMaxAmount = 1'000'000'000;
constexpr std::int64_t kMaxOnOneNode = 4096;

Key interface_key(std::string& interface) {
  Key key = key::host("interface", interface);
  key.read = [&interface, host = key](const io::TomlTable& table) {
    host.read(table);
    if (interface == "0.0.0.0")
      table.fail(host.name, "peers cannot connect to 0.0.0.0; name one interface, such as \"eth0\"");
  };
  return key;
}

Keys keys_of(Config::Farm& farm) {
  return {key::integer("sources", farm.sources, 1, kMaxDaemons),
          key::integer("builders", farm.builders, 1, kMaxDaemons),
          key::integer("workers", farm.workers, 1, kMaxDaemons),
          key::integer("stores", farm.stores, 1, kMaxDaemons),
          key::integer("slice_ns", farm.slice_ns, 1, kMaxTimeNs / 2),
          interface_key(farm.interface),
          key::flag("service", farm.service),
          key::flag("shared_memory", farm.shared_memory),
          key::integer("timeout_s", farm.timeout_s, 1, kMaxSeconds),
          key::integer("give_up_s", farm.give_up_s, 1, kMaxSeconds),
          key::choice("log_level", farm.log_level, {"debug", "info", "warning"}),
          key::choice("log_format", farm.log_format, {"text", "json"})};
}

Keys keys_of(Config::Scheduler& scheduler) {
  return {key::host("host", scheduler.host), key::integer("port", scheduler.port, 1, kMaxPort)};
}

Keys keys_of(Config::Source& source) {
  return {key::integer("read_ahead_hits", source.read_ahead_hits, 1, kMaxAmount),
          key::flag("live", source.live),
          key::positive("pace", source.pace),
          key::integer("buffer_mb", source.buffer_mb, Config::Source::kLeastBufferMb, kMaxAmount),
          key::positive("timeout_s", source.timeout_s),
          key::flag("in_place", source.in_place)};
}

Keys keys_of(Config::Room& room) {
  return {key::integer("slots", room.slots, 1, kMaxDaemons), key::integer("memory_mb", room.memory_mb, 1, kMaxAmount),
          key::text("sub_farm", room.sub_farm)};
}

/// A file's name, or its tables. They are written out, so that editing the file cannot change a run.
Key settings_key(Settings& settings, const std::filesystem::path& file) {
  return {"settings",
          [&settings, file](const io::TomlTable& table) {
            if (table.at("settings").is_table()) return io::read_settings(table.open_table("settings"), settings);
            io::read_settings(read_path(table, "settings", file), settings);
          },
          [&settings](toml::table& table) {
            if (toml::table changed = io::changed_settings(settings); !changed.empty())
              table.insert("settings", std::move(changed));
          }};
}

Keys keys_of(Config::Worker& worker, const std::filesystem::path& file) {
  Resources& resources = worker.resources;
  Finder& finder = worker.settings.method;
  Keys keys = keys_of(worker.room);
  keys.insert(
      keys.end(),
      {key::flag("reconstruct", worker.reconstruct), settings_key(worker.settings, file),
       key::integer("slice_timeout_s", worker.slice_timeout_s, 1, kMaxSeconds),
       key::choice("finder", finder_names(), std::string(name_of(finder)),
                   [&finder](const std::string& name) { finder = finder_named(name).value(); }),
       key::choice("backend", backend_names(), std::string(name_of(resources.backend)),
                   [&resources](const std::string& name) { resources.backend = backend_named(name).value(); }),
       key::integer("threads", resources.threads, 0, kMaxOnOneNode),
       key::choice("instruction_set", resources.instruction_set, {"sse2", "avx2", "avx512"}),
       key::integers("gpus", resources.gpus, 0, kMaxOnOneNode), key::text("opencl_device", resources.opencl_device),
       key::flag("pin", resources.pin), key::integer("per_host", worker.per_host, 1, kMaxOnOneNode)});
  return keys;
}

/// It follows [worker], which sets the finder.
Keys ckf_keys(Settings& settings) {
  Keys keys;
  for (const CkfLimit& limit : kCkfLimits) {
    const auto read = [&](const io::TomlTable& table) {
      if (settings.method != Finder::kCkf) table.fail(limit.name, "it needs finder = \"ckf\" under [worker]");
      try {
        limit.set(settings.ckf, table.number(limit.name));
      } catch (const std::invalid_argument& error) {
        table.fail(limit.name, error.what());
      }
    };
    const auto write = [&](toml::table& table) {
      if (settings.method != Finder::kCkf) return;
      std::visit([&](auto member) { table.insert(limit.name, settings.ckf.*member); }, limit.member);
    };
    keys.push_back({limit.name, read, write});
  }
  return keys;
}

Keys keys_of(Config::Calibration& calibration) {
  return {key::choice("mode", calibration.mode, {"off", "propose", "apply"}),
          key::integer("every_s", calibration.every_s, 1, kMaxSeconds),
          key::integer("sample_rows", calibration.sample_rows, 1, kMaxAmount),
          key::integer("threads", calibration.threads, 0, kMaxOnOneNode)};
}

Keys keys_of(Config::Store& store) {
  return {key::integer("file_mb", store.file_mb, 1, kMaxAmount),
          key::integer("least_free_mb", store.least_free_mb, 0, kMaxAmount)};
}

Key optional_path_key(const char* name, std::optional<std::filesystem::path>& path, const std::filesystem::path& file) {
  return {name, [name, &path, file](const io::TomlTable& table) { path = read_path(table, name, file); },
          [name, &path](toml::table& table) {
            if (path) table.insert(name, absolute_name(*path));
          }};
}

Keys keys_of(Config::Monitor& monitor, const std::filesystem::path& file) {
  const Key names{"names", [&monitor](const io::TomlTable& table) { monitor.names = table.texts("names"); },
                  [&monitor](toml::table& table) {
                    toml::array list;
                    for (const std::string& name : monitor.names) list.push_back(name);
                    table.insert("names", std::move(list));
                  }};
  return {names, key::host("host", monitor.host), key::integer("port", monitor.port, 0, kMaxPort),
          key::integer("linger_s", monitor.linger_s, 0, kMaxSeconds),
          optional_path_key("reference", monitor.reference, file)};
}

Keys keys_of(io::MenuChoice& choice, const std::filesystem::path& file) {
  return {optional_path_key("menu", choice.file, file),
          {"keep", [&choice](const io::TomlTable& table) { choice.keep = io::read_keep(table); },
           [&choice](toml::table& table) {
             if (choice.keep) table.insert("keep", io::name_of(*choice.keep));
           }}};
}

/// All tables but [input], [simulation] and [access], whose keys depend on each other.
std::vector<std::pair<std::string_view, Keys>> tables_of(Config& config, const std::filesystem::path& file) {
  return {{"output", {key::path("folder", config.output.folder, file)}},
          {"farm", keys_of(config.farm)},
          {"scheduler", keys_of(config.scheduler)},
          {"source", keys_of(config.source)},
          {"builder", keys_of(config.builder)},
          {"worker", keys_of(config.worker, file)},
          {"ckf", ckf_keys(config.worker.settings)},
          {"store", keys_of(config.store)},
          {"calibration", keys_of(config.calibration)},
          {"monitor", keys_of(config.monitor, file)},
          {"selection", keys_of(config.selection, file)}};
}

void count_sources(const io::TomlTable& root, Config& config) {
  const auto count = static_cast<std::uint32_t>(config.input.sources.size());
  if (count == 0) return;
  if (root.has("farm") && root.open_table("farm").has("sources") && config.farm.sources != count)
    root.open_table("farm").fail("sources", fmt::format("there are {} tables [[input.source]]", count));
  config.farm.sources = count;
}

}  // namespace

Config read_config(const std::filesystem::path& path) {
  Config config;
  const auto tables = tables_of(config, path);
  io::TomlTable::Keys names{"input", "simulation", "access"};
  for (const auto& [name, keys] : tables) names.push_back(name);
  const toml::table document = io::read_toml(path);
  const io::TomlTable root(document, "", names);

  config.input = read_input(root, path);
  for (const auto& [name, keys] : tables) {
    if (root.has(name)) read_keys(root.table(name, names_of(keys)), keys);
  }
  static_cast<void>(root.open_table("output").at("folder"));  // It fails if the key is missing.
  count_sources(root, config);
  if (config.calibration.is_on() && !config.farm.service)
    root.open_table("calibration").fail("mode", "it needs farm.service = true");
  config.access = read_access(root, path);
  embed_from(config.selection, config.input);
  try {
    if (config.input.simulation) static_cast<void>(sim::Embedder(config.input.simulation->collisions));
  } catch (const std::invalid_argument& error) {
    root.open_table("simulation").fail("embed", error.what());
  }
  return config;
}

void read_job(std::string_view text, const std::filesystem::path& origin, InputChoice& input, Settings& settings) {
  const toml::table document = io::parse_toml(text, origin);
  const io::TomlTable root(document, "");
  Config config;
  for (const auto& [name, keys] : tables_of(config, origin)) {
    if (root.has(name)) read_keys(root.open_table(name), keys);
  }
  input = read_input(root, origin);
  embed_from(config.selection, input);
  settings = config.worker.settings;
}

std::string to_toml(Config config) {
  toml::table document{{"access", table_of(config.access)}};
  write_input(config.input, document);
  for (const auto& [name, keys] : tables_of(config, {})) {
    if (toml::table table = table_of(keys); !table.empty()) document.insert(name, std::move(table));
  }
  std::ostringstream text;
  text << document << '\n';
  return text.str();
}

bool is_live(const Config& config) {
  return config.source.live || config.source.pace || std::ranges::any_of(config.input.from, io::flesnet::is_publisher);
}

std::string describe_reading(const Config& config) {
  std::string text = fmt::format("sources = {}, live = {}", config.farm.sources, is_live(config));
  if (!config.input.sources.empty()) {
    std::string links;
    for (const SourceInput& source : config.input.sources) links += fmt::format("{};", fmt::join(source.links, ","));
    text += config.input.build_nodes
                ? ", build_nodes = true"
                : fmt::format(", links with the checksum {:08x}", XXH32(links.data(), links.size(), 0));
  }
  if (config.source.pace) text += fmt::format(", pace = {}", *config.source.pace);
  // A publisher's source that is restarted counts anew.
  if (config.input.timeslices && std::ranges::none_of(config.input.from, io::flesnet::is_publisher))
    text += fmt::format(", timeslices = {}", *config.input.timeslices);
  return text;
}

std::string describe_finder(const Config::Worker& worker) {
  return worker.reconstruct ? io::describe_finder(worker.settings) : "none";
}

void set_address(Config::Scheduler& scheduler, const std::string& address) {
  const std::size_t colon = address.find(':');
  scheduler.host = address.substr(0, colon);
  bool is_valid = is_host(scheduler.host);
  if (colon != std::string::npos) {
    const char* const end = address.data() + address.size();
    const auto [rest, error] = std::from_chars(address.data() + colon + 1, end, scheduler.port);
    is_valid &= error == std::errc() && rest == end && scheduler.port > 0 && scheduler.port <= kMaxPort;
  }
  if (!is_valid) throw std::invalid_argument('"' + address + "\" is not HOST:PORT");
}

void check_source_count(const Config& config, const Setup& setup) {
  if (!config.input.sources.empty()) return;
  if (config.farm.sources > 1 && is_endless(config.input)) {
    throw std::invalid_argument("a publisher, or a simulation without a number of events, can feed only one source");
  }
  if (config.farm.sources <= setup.station_count() || kind_of(config.input) == InputKind::kFlesnet) return;
  throw io::FileError(setup_file_of(config.input), "its " + std::to_string(setup.station_count()) +
                                                       " stations cannot feed " + std::to_string(config.farm.sources) +
                                                       " sources; each source needs a station of its own");
}

}  // namespace fles::farm
