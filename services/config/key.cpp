#include "services/config/key.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cctype>
#include <charconv>
#include <utility>

#include "services/runtime/text.hpp"

namespace fles::farm {
namespace {

/// TOML is UTF-8, and a path need not be. Such a one is written as a URL.
constexpr std::string_view kFileScheme = "file://";

}  // namespace

io::TomlTable::Keys names_of(const Keys& keys) {
  io::TomlTable::Keys names;
  for (const Key& key : keys) names.push_back(key.name);
  return names;
}

void read_keys(const io::TomlTable& table, const Keys& keys) {
  for (const Key& key : keys) {
    if (table.has(key.name)) key.read(table);
  }
}

toml::table table_of(const Keys& keys) {
  toml::table table;
  for (const Key& key : keys) key.write(table);
  return table;
}

bool is_host(const std::string& host) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_'; };
  return !host.empty() && std::ranges::all_of(host, is_plain);
}

std::filesystem::path read_path(const io::TomlTable& table, std::string_view key, const std::filesystem::path& file) {
  const std::string path = table.text(key);
  if (path.empty() || path.find('\0') != std::string::npos) table.fail(key, "expected a path");
  return path_named(path, file);
}

std::filesystem::path path_named(const std::string& name, const std::filesystem::path& file) {
  if (!name.starts_with(kFileScheme)) return file.parent_path() / name;
  std::string path;
  for (const char *next = name.data() + kFileScheme.size(), *end = name.data() + name.size(); next != end; ++next) {
    unsigned byte = 0;
    const bool is_escape =
        *next == '%' && end - next > 2 && std::from_chars(next + 1, next + 3, byte, 16).ptr == next + 3 && byte != 0;
    path += is_escape ? static_cast<char>(byte) : *next;
    next += is_escape ? 2 : 0;
  }
  return path;
}

std::string absolute_name(const std::filesystem::path& path) {
  std::string name = std::filesystem::absolute(path).string();
  if (printable(name) == name) return name;
  std::string url(kFileScheme);
  for (const unsigned char byte : name)
    url += byte < ' ' || byte > '~' || byte == '%' ? fmt::format("%{:02X}", byte)
                                                   : std::string(1, static_cast<char>(byte));
  return url;
}

namespace key {

Key integers(std::string_view name, std::vector<int>& values, std::int64_t low, std::int64_t high) {
  return {name,
          [=, &values](const io::TomlTable& table) {
            for (const std::int64_t value : table.integers(name, low, high)) values.push_back(static_cast<int>(value));
          },
          [=, &values](toml::table& table) {
            toml::array list;
            for (const int value : values) list.push_back(value);
            table.insert(name, std::move(list));
          }};
}

Key positive(std::string_view name, std::optional<double>& value) {
  return {name,
          [=, &value](const io::TomlTable& table) {
            value = table.number(name);
            if (!(*value > 0)) table.fail(name, "expected a positive number");
          },
          [=, &value](toml::table& table) {
            if (value) table.insert(name, *value);
          }};
}

Key flag(std::string_view name, bool& value) {
  return {name, [=, &value](const io::TomlTable& table) { value = table.flag(name); },
          [=, &value](toml::table& table) { table.insert(name, value); }};
}

Key text(std::string_view name, std::string& value) {
  return {name, [=, &value](const io::TomlTable& table) { value = table.text(name); },
          [=, &value](toml::table& table) {
            if (!value.empty()) table.insert(name, value);
          }};
}

Key host(std::string_view name, std::string& value) {
  Key key = text(name, value);
  key.read = [=, &value](const io::TomlTable& table) {
    value = table.text(name);
    if (!is_host(value)) table.fail(name, '"' + value + "\" is not a name or an IPv4 address, without scheme and port");
  };
  return key;
}

Key path(std::string_view name, std::filesystem::path& value, const std::filesystem::path& file) {
  return {name, [=, &value](const io::TomlTable& table) { value = read_path(table, name, file); },
          [=, &value](toml::table& table) {
            if (!value.empty()) table.insert(name, absolute_name(value));
          }};
}

Key choice(std::string_view name, std::vector<std::string> names, std::string current,
           std::function<void(const std::string&)> set) {
  return {name,
          [name, names = std::move(names), set = std::move(set)](const io::TomlTable& table) {
            const std::string value = table.text(name);
            const auto lower_case = [](unsigned char c) { return static_cast<char>(std::tolower(c)); };
            std::string known;
            for (const std::string& each : names) {
              if (std::ranges::equal(value, each, {}, lower_case)) {
                set(each);
                return;
              }
              known.append(known.empty() ? "" : ", ").append(each);
            }
            table.fail(name, '"' + value + "\" is not one of " + known);
          },
          [name, current = std::move(current)](toml::table& table) {
            if (!current.empty()) table.insert(name, current);
          }};
}

Key choice(std::string_view name, std::string& value, std::vector<std::string> names) {
  return choice(name, std::move(names), value, [&value](const std::string& chosen) { value = chosen; });
}

}  // namespace key
}  // namespace fles::farm
