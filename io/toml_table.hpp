#pragma once

#include <toml++/toml.h>

#include <array>
#include <cstddef>
#include <filesystem>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fles::io {

/// Parses a TOML file. Throws FileError.
[[nodiscard]] toml::table read_toml(const std::filesystem::path& path);

/// A checked view of one table from read_toml(). A key that is missing, unknown or of the wrong type throws a
/// FileError with its line.
class TomlTable {
 public:
  using Keys = std::initializer_list<std::string_view>;

  /// `place` is the table's own name in messages, such as "station[2]"; `keys` are all that it may have.
  TomlTable(const toml::table& table, std::string place, Keys keys);

  [[nodiscard]] bool has(std::string_view key) const { return table_->contains(key); }

  /// An integer serves as a number too.
  [[nodiscard]] double number(std::string_view key) const;
  [[nodiscard]] bool flag(std::string_view key) const;
  [[nodiscard]] std::string text(std::string_view key) const;
  template <std::size_t Count>
  [[nodiscard]] std::array<double, Count> numbers(std::string_view key) const {
    std::array<double, Count> values{};
    read_numbers(key, values);
    return values;
  }
  [[nodiscard]] TomlTable table(std::string_view key, Keys keys) const;
  [[nodiscard]] std::vector<TomlTable> tables(std::string_view key, Keys keys) const;

  [[noreturn]] void fail(std::string_view key, const std::string& cause) const;

 private:
  [[nodiscard]] const toml::node& at(std::string_view key) const;
  [[nodiscard]] std::string place_of(std::string_view key) const;
  void read_numbers(std::string_view key, std::span<double> values) const;

  const toml::table* table_;
  std::string place_;
};

}  // namespace fles::io
