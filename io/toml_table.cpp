#include "io/toml_table.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <optional>
#include <utility>

#include "io/file_error.hpp"
#include "io/text/line_reader.hpp"

namespace fles::io {
namespace {

constexpr std::size_t kMaxTomlBytes = std::size_t{1} << 24;

/// The Levenshtein distance, without regard to case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (std::tolower(letter) == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

std::optional<double> as_number(const toml::node& node) {
  if (const auto* integer = node.as_integer()) return static_cast<double>(integer->get());
  if (const auto* real = node.as_floating_point()) return real->get();
  return std::nullopt;
}

[[noreturn]] void fail_at(const toml::source_region& source, const std::string& cause) {
  throw FileError(*source.path, source.begin.line, cause);
}

}  // namespace

toml::table read_toml(const std::filesystem::path& path) {
  LineReader lines(path);
  std::string text;
  while (const auto line = lines.next()) {
    text.append(*line).append("\n");
    if (text.size() > kMaxTomlBytes) throw FileError(path, "a TOML file may have at most 16 MiB");
  }
  if (text.empty()) throw FileError(path, "the file is empty");
  try {
    return toml::parse(text, path.string());
  } catch (const toml::parse_error& error) {
    throw FileError(path, error.source().begin.line, "not valid TOML: " + std::string(error.description()));
  }
}

TomlTable::TomlTable(const toml::table& table, std::string place, Keys keys)
    : table_(&table), place_(std::move(place)) {
  for (const auto& entry : table) {
    const std::string_view key = entry.first.str();
    if (std::ranges::find(keys, key) != keys.end()) continue;
    const std::string_view nearest =
        *std::ranges::min_element(keys, {}, [key](std::string_view known) { return edit_distance(key, known); });
    fail(key, "unknown key; the nearest known one is " + std::string(nearest));
  }
}

double TomlTable::number(std::string_view key) const {
  const std::optional<double> value = as_number(at(key));
  if (!value) fail(key, "expected a number");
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

void TomlTable::read_numbers(std::string_view key, std::span<double> values) const {
  const toml::array* list = at(key).as_array();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto value = list != nullptr && list->size() == values.size() ? as_number((*list)[i]) : std::nullopt;
    if (!value) fail(key, "expected a list of " + std::to_string(values.size()) + " numbers");
    values[i] = *value;
  }
}

TomlTable TomlTable::table(std::string_view key, Keys keys) const {
  const toml::table* inner = at(key).as_table();
  if (inner == nullptr) fail(key, "expected a table, as under [" + std::string(key) + "]");
  return {*inner, place_of(key), keys};
}

std::vector<TomlTable> TomlTable::tables(std::string_view key, Keys keys) const {
  const toml::array* list = at(key).as_array();
  if (list == nullptr || !(list->empty() || list->is_array_of_tables())) {
    fail(key, "expected a list of tables: [[name]] above each, or [{...}, {...}]");
  }
  std::vector<TomlTable> inner;
  for (const toml::node& node : *list) {
    inner.emplace_back(*node.as_table(), place_of(key) + "[" + std::to_string(inner.size()) + "]", keys);
  }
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
