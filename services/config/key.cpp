#include "services/config/key.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

namespace fles::farm {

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
  return file.parent_path() / path;
}

std::string absolute_name(const std::filesystem::path& path) { return std::filesystem::absolute(path).string(); }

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
