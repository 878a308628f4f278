#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/text/toml_table.hpp"

namespace fles::farm {

/// One key of the configuration file, bound to the member that it sets.
struct Key {
  std::string_view name;
  std::function<void(const io::TomlTable&)> read;  ///< Called only if the table has the key.
  std::function<void(toml::table&)> write;
};
using Keys = std::vector<Key>;

[[nodiscard]] io::TomlTable::Keys names_of(const Keys& keys);
/// A key that is left out keeps its default.
void read_keys(const io::TomlTable& table, const Keys& keys);
[[nodiscard]] toml::table table_of(const Keys& keys);

namespace key {

template <class Integer>
Key integer(std::string_view name, Integer& value, std::int64_t low, std::int64_t high) {
  return {name,
          [=, &value](const io::TomlTable& table) { value = static_cast<Integer>(table.integer(name, low, high)); },
          [=, &value](toml::table& table) { table.insert(name, static_cast<std::int64_t>(value)); }};
}

template <class Integer>
Key integer(std::string_view name, std::optional<Integer>& value, std::int64_t low, std::int64_t high) {
  return {name,
          [=, &value](const io::TomlTable& table) { value = static_cast<Integer>(table.integer(name, low, high)); },
          [=, &value](toml::table& table) {
            if (value) table.insert(name, static_cast<std::int64_t>(*value));
          }};
}

[[nodiscard]] Key integers(std::string_view name, std::vector<int>& values, std::int64_t low, std::int64_t high);
[[nodiscard]] Key positive(std::string_view name, std::optional<double>& value);
[[nodiscard]] Key flag(std::string_view name, bool& value);
/// An empty text is not written.
[[nodiscard]] Key text(std::string_view name, std::string& value);
[[nodiscard]] Key host(std::string_view name, std::string& value);
/// Relative to `file` when it is read, and absolute when it is written.
[[nodiscard]] Key path(std::string_view name, std::filesystem::path& value, const std::filesystem::path& file);
/// One of `names`, in any letter case. `current` is written unless it is empty.
[[nodiscard]] Key choice(std::string_view name, std::vector<std::string> names, std::string current,
                         std::function<void(const std::string&)> set);
[[nodiscard]] Key choice(std::string_view name, std::string& value, std::vector<std::string> names);

}  // namespace key

[[nodiscard]] bool is_host(const std::string& host);
[[nodiscard]] std::filesystem::path read_path(const io::TomlTable& table, std::string_view key,
                                              const std::filesystem::path& file);
/// The path for a name in that file.
[[nodiscard]] std::filesystem::path path_named(const std::string& name, const std::filesystem::path& file);
[[nodiscard]] std::string absolute_name(const std::filesystem::path& path);

}  // namespace fles::farm
