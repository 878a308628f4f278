#include "io/text/toml_table.hpp"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "io/files/file_error.hpp"
#include "io/text/line_reader.hpp"
#include "io/text/typed_toml.hpp"
#include "reco/data/spelling.hpp"

namespace fles::io {
namespace {

constexpr std::size_t kMaxTomlBytes = std::size_t{1} << 24;

std::optional<double> as_number(const toml::node& node) {
  if (const auto* integer = node.as_integer()) return static_cast<double>(integer->get());
  if (const auto* real = node.as_floating_point()) return real->get();
  return std::nullopt;
}

[[noreturn]] void fail_at(const toml::source_region& source, const std::string& cause) {
  throw FileError(*source.path, source.begin.line, cause);
}

}  // namespace

toml::table read_toml(const std::filesystem::path& path) { return parse_toml(read_toml_text(path), path); }

std::string read_toml_text(const std::filesystem::path& path) {
  LineReader lines(path);
  std::string text;
  while (const auto line = lines.next()) {
    text.append(*line).append("\n");
    if (text.size() > kMaxTomlBytes) throw FileError(path, "a TOML file may have at most 16 MiB");
  }
  if (text.empty()) throw FileError(path, "the file is empty");
  return text;
}

toml::table parse_toml(std::string_view text, const std::filesystem::path& origin) {
  check_key_depth(text, origin);
  try {
    return toml::parse(text, origin.string());
  } catch (const toml::parse_error& error) {
    throw FileError(origin, error.source().begin.line, "not valid TOML: " + std::string(error.description()));
  }
}

std::uint64_t line_of(const toml::table& document, std::string_view place) {
  while (!place.empty()) {
    if (const toml::node* node = toml::at_path(document, place).node()) return node->source().begin.line;
    const std::size_t last_step = place.find_last_of(".[");
    place = place.substr(0, last_step == std::string_view::npos ? 0 : last_step);
  }
  return document.source().begin.line;
}

TomlTable::TomlTable(const toml::table& table, std::string place) : table_(&table), place_(std::move(place)) {}

TomlTable::TomlTable(const toml::table& table, std::string place, const Keys& keys)
    : TomlTable(table, std::move(place)) {
  allow_only(keys);
}

void TomlTable::check_version(int newest) const {
  if (!has("format_version")) return;
  const std::int64_t version = integer("format_version", 1, std::numeric_limits<int>::max());
  if (version > newest) {
    fail("format_version",
         "version " + std::to_string(version) + " is unknown; the newest known one is " + std::to_string(newest));
  }
}

void TomlTable::allow_only(const Keys& keys) const {
  for (const auto& entry : *table_) {
    const std::string_view key = entry.first.str();
    if (std::ranges::find(keys, key) != keys.end()) continue;
    fail(key, "unknown key; the nearest known one is " + nearest_name(key, keys));
  }
}

std::vector<std::string> TomlTable::keys() const {
  std::vector<std::string> names;
  for (const auto& entry : *table_) names.emplace_back(entry.first.str());
  std::sort(names.begin(), names.end(), [this](const std::string& a, const std::string& b) {
    return table_->find(a)->first.source().begin < table_->find(b)->first.source().begin;
  });
  return names;
}

double TomlTable::number(std::string_view key) const {
  const std::optional<double> value = as_number(at(key));
  if (!value) fail(key, "expected a number");
  return *value;
}

std::int64_t TomlTable::integer(std::string_view key, std::int64_t low, std::int64_t high) const {
  return integer_in(key, at(key), low, high);
}

std::vector<std::int64_t> TomlTable::integers(std::string_view key, std::int64_t low, std::int64_t high) const {
  const toml::array* list = at(key).as_array();
  if (list == nullptr) fail(key, "expected a list of whole numbers, such as [0, 2]");
  std::vector<std::int64_t> values;
  for (const toml::node& node : *list) values.push_back(integer_in(key, node, low, high));
  return values;
}

std::int64_t TomlTable::integer_in(std::string_view key, const toml::node& node, std::int64_t low,
                                   std::int64_t high) const {
  const std::optional<std::int64_t> value = node.is_number() ? node.value<std::int64_t>() : std::nullopt;
  if (!value || *value < low || *value > high) {
    fail(key, "expected a whole number from " + std::to_string(low) + " to " + std::to_string(high));
  }
  return *value;
}

bool TomlTable::flag(std::string_view key) const {
  const auto* value = at(key).as_boolean();
  if (value == nullptr) fail(key, "expected true or false");
  return value->get();
}

std::string TomlTable::text(std::string_view key) const {
  const auto* value = at(key).as_string();
  if (value == nullptr) fail(key, "expected text in quotes");
  return value->get();
}

std::vector<std::string> TomlTable::texts(std::string_view key) const {
  const toml::array* list = at(key).as_array();
  if (list == nullptr || !(list->empty() || list->is_homogeneous(toml::node_type::string))) {
    fail(key, R"(expected a list of texts in quotes, such as ["a", "b"])");
  }
  std::vector<std::string> values;
  for (const toml::node& node : *list) values.push_back(node.as_string()->get());
  return values;
}

void TomlTable::read_numbers(std::string_view key, std::span<double> values) const {
  const toml::array* list = at(key).as_array();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto value = list != nullptr && list->size() == values.size() ? as_number((*list)[i]) : std::nullopt;
    if (!value) fail(key, "expected a list of " + std::to_string(values.size()) + " numbers");
    values[i] = *value;
  }
}

std::vector<double> TomlTable::number_list(std::string_view key) const {
  const toml::array* list = at(key).as_array();
  if (list == nullptr) fail(key, "expected a list of numbers, such as [1, 2.5]");
  std::vector<double> values(list->size());
  read_numbers(key, values);
  return values;
}

TomlTable TomlTable::table(std::string_view key, const Keys& keys) const {
  return {*open_table(key).table_, place_of(key), keys};
}

TomlTable TomlTable::open_table(std::string_view key) const {
  const toml::table* inner = at(key).as_table();
  if (inner == nullptr) {
    const std::string name(key);
    fail(key, "expected a table, as " + (place_.empty() ? "under [" + name + "]" : "in " + name + " = { ... }"));
  }
  return {*inner, place_of(key)};
}

TomlTable TomlTable::element(std::string_view key, std::size_t index, const Keys& keys) const {
  return {*at(key).as_array()->at(index).as_table(), place_of(key) + "[" + std::to_string(index) + "]", keys};
}

std::vector<TomlTable> TomlTable::tables(std::string_view key, const Keys& keys) const {
  const toml::array* list = at(key).as_array();
  if (list == nullptr || !(list->empty() || list->is_array_of_tables())) {
    fail(key, "expected a list of tables: [[name]] above each, or [{...}, {...}]");
  }
  std::vector<TomlTable> inner;
  while (inner.size() < list->size()) inner.push_back(element(key, inner.size(), keys));
  return inner;
}

void TomlTable::fail(std::string_view key, const std::string& cause) const {
  const toml::node* node = table_->get(key);
  fail_at(node != nullptr ? node->source() : table_->source(), place_of(key) + ": " + cause);
}

const toml::node& TomlTable::at(std::string_view key) const {
  const toml::node* node = table_->get(key);
  if (node == nullptr) fail(key, "it is missing");
  return *node;
}

std::string TomlTable::place_of(std::string_view key) const {
  return (place_.empty() ? "" : place_ + ".") + std::string(key);
}

}  // namespace fles::io
