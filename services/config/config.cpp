#include "services/config/config.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <map>
#include <sstream>
#include <tuple>
#include <utility>
#include <vector>

#include "io/flesnet/inputs.hpp"
#include "io/text/toml_table.hpp"
#include "reco/data/spelling.hpp"
#include "reco/tracking/ckf/limits.hpp"
#include "services/config/access_table.hpp"
#include "sim/option_table.hpp"

namespace fles::farm {
namespace {

constexpr std::int64_t kMaxPort = 65535;
constexpr std::int64_t kMaxSeconds = 1'000'000;
constexpr std::int64_t kMaxAmount = 1'000'000'000;
constexpr std::int64_t kMaxOnOneNode = 4096;

/// In the order of io::Ordering.
constexpr std::array kOrderNames{"check", "assume", "sort"};
constexpr std::array kLogLevels{"debug", "info", "warning"};
constexpr std::array kLogFormats{"text", "json"};

bool is_host(const std::string& host) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_'; };
  return !host.empty() && std::ranges::all_of(host, is_plain);
}

/// One table of the file. A key that is left out keeps its default.
class Section {
 public:
  Section(const toml::table& document, const io::TomlTable& root, std::string_view name,
          const io::TomlTable::Keys& keys)
      : values_(document[name]) {
    if (root.has(name)) table_ = root.table(name, keys);
  }

  template <class Integer>
  void read(std::string_view key, Integer& value, std::int64_t low, std::int64_t high) const {
    if (values_[key]) value = static_cast<Integer>(table_->integer(key, low, high));
  }

  void read(std::string_view key, std::vector<int>& values, std::int64_t low, std::int64_t high) const {
    if (!values_[key]) return;
    for (const std::int64_t value : table_->integers(key, low, high)) values.push_back(static_cast<int>(value));
  }

  void read(std::string_view key, bool& flag) const {
    if (values_[key]) flag = table_->flag(key);
  }

  void read(std::string_view key, std::string& text) const {
    if (values_[key]) text = table_->text(key);
  }

  /// The index of the value among `names`, in any letter case.
  template <class Names>
  [[nodiscard]] std::optional<std::size_t> choice(std::string_view key, const Names& names) const {
    if (!values_[key]) return std::nullopt;
    const std::string value = table_->text(key);
    const auto lower_case = [](unsigned char c) { return static_cast<char>(std::tolower(c)); };
    std::string known;
    for (std::size_t index = 0; index < names.size(); ++index) {
      if (std::ranges::equal(value, std::string_view(names[index]), {}, lower_case)) return index;
      known.append(index == 0 ? "" : ", ").append(names[index]);
    }
    table_->fail(key, '"' + value + "\" is not one of " + known);
  }

  void read_host(std::string_view key, std::string& host) const {
    if (!values_[key]) return;
    host = table_->text(key);
    if (!is_host(host)) {
      table_->fail(key, '"' + host + "\" is not a name or an IPv4 address, without scheme and port");
    }
  }

  void read_room(Config::Room& room) const {
    read("slots", room.slots, 1, kMaxDaemons);
    read("memory_mb", room.memory_mb, 1, kMaxAmount);
    read("sub_farm", room.sub_farm);
  }

  void read_positive(std::string_view key, std::optional<double>& value) const {
    if (!values_[key]) return;
    value = table_->number(key);
    if (!(*value > 0)) table_->fail(key, "expected a positive number");
  }

  [[noreturn]] void fail(std::string_view key, const std::string& cause) const { table_->fail(key, cause); }

 private:
  toml::node_view<const toml::node> values_;
  std::optional<io::TomlTable> table_;
};

std::filesystem::path read_path(const io::TomlTable& table, std::string_view key, const std::filesystem::path& file) {
  const std::string path = table.text(key);
  if (path.empty() || path.find('\0') != std::string::npos) table.fail(key, "expected a path");
  return file.parent_path() / path;
}

std::string read_input_name(const io::TomlTable& table, std::string_view key, const std::string& name,
                            const std::filesystem::path& file) {
  if (name.empty() || name.find('\0') != std::string::npos) table.fail(key, "expected a path");
  return io::flesnet::is_publisher(name) ? name : (file.parent_path() / name).string();
}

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

InputChoice read_input(const toml::table& document, const io::TomlTable& root, const std::filesystem::path& file) {
  const io::TomlTable::Keys keys{"from", "hits", "setup", "order", "mapping", "timeslices", "duration_s"};
  const io::TomlTable table = root.table("input", keys);
  const Section section(document, root, "input", keys);
  InputChoice input;
  if (table.has("from") && table.has("hits")) table.fail("hits", "it is another name for from; give only one");
  const std::string_view from = table.has("hits") ? "hits" : "from";
  if (root.has("simulation")) {
    if (table.has(from)) table.fail(from, "the table [simulation] is the input already");
    input.simulation = read_simulation(root.open_table("simulation"), file);
  } else {
    for (const std::string& name : table.at(from).is_array() ? table.texts(from) : std::vector{table.text(from)}) {
      input.from.push_back(read_input_name(table, from, name, file));
    }
    if (input.from.empty()) table.fail(from, "expected a path");
  }
  if (table.has("setup") || setup_file_of(input).empty()) input.setup = read_path(table, "setup", file);
  if (table.has("mapping")) input.mapping = read_path(table, "mapping", file);
  if (const auto order = section.choice("order", kOrderNames)) input.order = static_cast<io::Ordering>(*order);
  section.read("timeslices", input.timeslices, 1, kMaxAmount);
  section.read_positive("duration_s", input.duration_s);
  return input;
}

void read_farm(const Section& section, Config::Farm& farm) {
  section.read("sources", farm.sources, 1, kMaxStations);
  section.read("builders", farm.builders, 1, kMaxDaemons);
  section.read("workers", farm.workers, 1, kMaxDaemons);
  section.read("stores", farm.stores, 1, kMaxDaemons);
  section.read("slice_ns", farm.slice_ns, 1, kMaxTimeNs / 2);
  section.read("timeout_s", farm.timeout_s, 1, kMaxSeconds);
  section.read("give_up_s", farm.give_up_s, 1, kMaxSeconds);
  section.read_host("interface", farm.interface);
  if (farm.interface == "0.0.0.0") {
    section.fail("interface", "peers cannot connect to 0.0.0.0; name one interface, such as \"eth0\"");
  }
  if (const auto level = section.choice("log_level", kLogLevels)) farm.log_level = kLogLevels.at(*level);
  if (const auto format = section.choice("log_format", kLogFormats)) farm.log_format = kLogFormats.at(*format);
}

void read_source(const Section& section, Config::Source& source) {
  section.read("read_ahead_hits", source.read_ahead_hits, 1, kMaxAmount);
  section.read("live", source.live);
  section.read_positive("pace", source.pace);
  section.read("buffer_mb", source.buffer_mb, Config::Source::kLeastBufferMb, kMaxAmount);
  section.read_positive("timeout_s", source.timeout_s);
}

void read_worker(const Section& section, Config::Worker& worker) {
  constexpr std::array kInstructionSets{"sse2", "avx2", "avx512"};
  Resources& resources = worker.resources;
  section.read_room(worker.room);
  section.read("reconstruct", worker.reconstruct);
  section.read("slice_timeout_s", worker.slice_timeout_s, 1, kMaxSeconds);
  section.read("threads", resources.threads, 0, kMaxOnOneNode);
  section.read("gpus", resources.gpus, 0, kMaxOnOneNode);
  section.read("pin", resources.pin);
  section.read("per_host", worker.per_host, 1, kMaxOnOneNode);
  section.read("opencl_device", resources.opencl_device);
  if (const auto set = section.choice("instruction_set", kInstructionSets)) {
    resources.instruction_set = kInstructionSets.at(*set);
  }
  const std::vector<std::string> backends = backend_names();
  if (const auto backend = section.choice("backend", backends)) resources.backend = *backend_named(backends[*backend]);
  const std::vector<std::string> finders = finder_names();
  if (const auto finder = section.choice("finder", finders)) worker.settings.method = *finder_named(finders[*finder]);
}

void read_ckf(const io::TomlTable& root, Settings& settings) {
  if (!root.has("ckf")) return;
  const io::TomlTable table =
      std::apply([&](const auto&... limits) { return root.table("ckf", {limits.name...}); }, kCkfLimits);
  for (const CkfLimit& limit : kCkfLimits) {
    if (!table.has(limit.name)) continue;
    if (settings.method != Finder::kCkf) table.fail(limit.name, "it needs finder = \"ckf\" under [worker]");
    try {
      limit.set(settings.ckf, table.number(limit.name));
    } catch (const std::invalid_argument& error) {
      table.fail(limit.name, error.what());
    }
  }
}

io::MenuChoice read_selection(const io::TomlTable& root, const std::filesystem::path& file) {
  const io::TomlTable table = root.table("selection", {"menu", "keep"});
  io::MenuChoice choice;
  if (table.has("menu")) choice.file = read_path(table, "menu", file);
  if (table.has("keep")) choice.keep = io::read_keep(table);
  return choice;
}

std::string absolute_name(const std::filesystem::path& path) { return std::filesystem::absolute(path).string(); }

toml::table table_of(const InputChoice& input) {
  toml::table table{{"order", kOrderNames.at(static_cast<std::size_t>(input.order))}};
  toml::array from;
  for (const std::string& name : input.from)
    from.push_back(io::flesnet::is_publisher(name) ? name : absolute_name(name));
  if (!from.empty()) table.insert("from", std::move(from));
  if (!input.setup.empty()) table.insert("setup", absolute_name(input.setup));
  if (!input.mapping.empty()) table.insert("mapping", absolute_name(input.mapping));
  if (input.timeslices) table.insert("timeslices", static_cast<std::int64_t>(*input.timeslices));
  if (input.duration_s) table.insert("duration_s", *input.duration_s);
  return table;
}

toml::table table_of(sim::SimulationOptions options) {
  if (!options.collisions.is_built_in()) options.collisions.source = absolute_name(options.collisions.source);
  toml::table table;
  for (const sim::NamedOption& option : sim::named_options()) {
    if (const std::string value = option.get(options); !value.empty()) table.insert(key_of(option), value);
  }
  return table;
}

toml::table table_of(const io::MenuChoice& choice) {
  toml::table table;
  if (choice.file) table.insert("menu", absolute_name(*choice.file));
  if (choice.keep) table.insert("keep", io::name_of(*choice.keep));
  return table;
}

toml::table table_of(const CkfCuts& cuts) {
  toml::table table;
  for (const CkfLimit& limit : kCkfLimits) {
    std::visit([&](auto member) { table.insert(limit.name, cuts.*member); }, limit.member);
  }
  return table;
}

toml::table table_of(const Config::Room& room) {
  return toml::table{
      {"slots", room.slots}, {"memory_mb", static_cast<std::int64_t>(room.memory_mb)}, {"sub_farm", room.sub_farm}};
}

toml::table table_of(const Config::Source& source) {
  toml::table table{{"read_ahead_hits", static_cast<std::int64_t>(source.read_ahead_hits)},
                    {"live", source.live},
                    {"buffer_mb", static_cast<std::int64_t>(source.buffer_mb)}};
  if (source.pace) table.insert("pace", *source.pace);
  if (source.timeout_s) table.insert("timeout_s", *source.timeout_s);
  return table;
}

toml::table table_of(const Config::Worker& worker) {
  const Resources& resources = worker.resources;
  toml::array gpus;
  for (const int gpu : resources.gpus) gpus.push_back(gpu);
  toml::table table = table_of(worker.room);
  table.insert("reconstruct", worker.reconstruct);
  table.insert("slice_timeout_s", worker.slice_timeout_s);
  table.insert("backend", name_of(resources.backend));
  table.insert("finder", name_of(worker.settings.method));
  table.insert("threads", resources.threads);
  table.insert("gpus", std::move(gpus));
  table.insert("pin", resources.pin);
  table.insert("per_host", worker.per_host);
  if (!resources.instruction_set.empty()) table.insert("instruction_set", resources.instruction_set);
  if (!resources.opencl_device.empty()) table.insert("opencl_device", resources.opencl_device);
  return table;
}

toml::table table_of(const Config::Farm& farm) {
  toml::table table{{"sources", farm.sources},     {"builders", farm.builders},     {"workers", farm.workers},
                    {"stores", farm.stores},       {"interface", farm.interface},   {"timeout_s", farm.timeout_s},
                    {"log_level", farm.log_level}, {"log_format", farm.log_format}, {"give_up_s", farm.give_up_s}};
  if (farm.slice_ns) table.insert("slice_ns", *farm.slice_ns);
  return table;
}

}  // namespace

Config read_config(const std::filesystem::path& path) {
  const toml::table document = io::read_toml(path);
  const io::TomlTable root(document, "",
                           {"input", "simulation", "output", "farm", "scheduler", "source", "builder", "worker", "ckf",
                            "monitor", "selection", "access"});
  const auto section = [&](std::string_view name, const io::TomlTable::Keys& keys) {
    return Section(document, root, name, keys);
  };
  Config config;

  config.input = read_input(document, root, path);
  config.output.folder = read_path(root.table("output", {"folder"}), "folder", path);

  read_farm(section("farm", {"sources", "builders", "workers", "stores", "slice_ns", "interface", "timeout_s",
                             "give_up_s", "log_level", "log_format"}),
            config.farm);
  const Section scheduler = section("scheduler", {"host", "port"});
  scheduler.read_host("host", config.scheduler.host);
  scheduler.read("port", config.scheduler.port, 1, kMaxPort);
  read_source(section("source", {"read_ahead_hits", "live", "pace", "buffer_mb", "timeout_s"}), config.source);
  section("builder", {"slots", "memory_mb", "sub_farm"}).read_room(config.builder);
  read_worker(section("worker", {"slots", "memory_mb", "sub_farm", "reconstruct", "slice_timeout_s", "finder",
                                 "backend", "threads", "instruction_set", "gpus", "opencl_device", "pin", "per_host"}),
              config.worker);
  read_ckf(root, config.worker.settings);
  const Section monitor = section("monitor", {"host", "port", "linger_s"});
  monitor.read_host("host", config.monitor.host);
  monitor.read("port", config.monitor.port, 0, kMaxPort);
  monitor.read("linger_s", config.monitor.linger_s, 0, kMaxSeconds);
  if (root.has("selection")) config.selection = read_selection(root, path);
  config.access = read_access(root, path);
  return config;
}

std::string to_toml(const Config& config) {
  toml::table document{{"input", table_of(config.input)},
                       {"output", toml::table{{"folder", absolute_name(config.output.folder)}}},
                       {"farm", table_of(config.farm)},
                       {"scheduler", toml::table{{"host", config.scheduler.host}, {"port", config.scheduler.port}}},
                       {"source", table_of(config.source)},
                       {"builder", table_of(config.builder)},
                       {"worker", table_of(config.worker)},
                       {"selection", table_of(config.selection)},
                       {"access", table_of(config.access)},
                       {"monitor", toml::table{{"host", config.monitor.host},
                                               {"port", config.monitor.port},
                                               {"linger_s", config.monitor.linger_s}}}};
  const Settings& settings = config.worker.settings;
  if (settings.method == Finder::kCkf) document.insert("ckf", table_of(settings.ckf));
  if (config.input.simulation) document.insert("simulation", table_of(*config.input.simulation));
  std::ostringstream text;
  text << document << '\n';
  return text.str();
}

bool is_live(const Config& config) {
  return config.source.live || config.source.pace || std::ranges::any_of(config.input.from, io::flesnet::is_publisher);
}

std::string describe_finder(const Config::Worker& worker) {
  return worker.reconstruct ? fles::describe_finder(worker.settings) : "none";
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
  if (config.farm.sources > 1 && is_endless(config.input)) {
    throw std::invalid_argument("a publisher, or a simulation without a number of events, can feed only one source");
  }
  if (config.farm.sources <= setup.station_count()) return;
  throw io::FileError(setup_file_of(config.input), "its " + std::to_string(setup.station_count()) +
                                                       " stations cannot feed " + std::to_string(config.farm.sources) +
                                                       " sources; each source needs a station of its own");
}

}  // namespace fles::farm
