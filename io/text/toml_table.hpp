#pragma once

#include <toml++/toml.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fles::io {

/// Parses a TOML file. Throws FileError.
[[nodiscard]] toml::table read_toml(const std::filesystem::path& path);
/// Its two halves. The text has no byte-order mark, and its lines end in LF.
[[nodiscard]] std::string read_toml_text(const std::filesystem::path& path);
[[nodiscard]] toml::table parse_toml(std::string_view text, const std::filesystem::path& origin);

/// The line of a place such as "station[2].z", or of the nearest thing around it if the file leaves it out.
[[nodiscard]] std::uint64_t line_of(const toml::table& document, std::string_view place);

/// A checked view of one table from read_toml(). A key that is missing, unknown or of the wrong type throws a
/// FileError with its line.
class TomlTable {
 public:
  using Keys = std::vector<std::string_view>;

  /// `place` is the table's own name in messages, such as "station[2]"; `keys` are all that it may have.
  TomlTable(const toml::table& table, std::string place, const Keys& keys);
  /// A table that may have any keys.
  TomlTable(const toml::table& table, std::string place);

  /// The constructor's check of the keys.
  void allow_only(const Keys& keys) const;
  /// Refuses a `format_version` above this. A newer file may have other keys, so check it before those.
  void check_version(int newest) const;

  [[nodiscard]] bool has(std::string_view key) const { return table_->contains(key); }
  /// In the order of the file.
  [[nodiscard]] std::vector<std::string> keys() const;
  [[nodiscard]] const toml::node& at(std::string_view key) const;

  /// An integer serves as a number too.
  [[nodiscard]] double number(std::string_view key) const;
  /// It may be written like 1e6.
  [[nodiscard]] std::int64_t integer(std::string_view key, std::int64_t low, std::int64_t high) const;
  [[nodiscard]] std::vector<std::int64_t> integers(std::string_view key, std::int64_t low, std::int64_t high) const;
  [[nodiscard]] bool flag(std::string_view key) const;
  [[nodiscard]] std::string text(std::string_view key) const;
  [[nodiscard]] std::vector<std::string> texts(std::string_view key) const;
  template <std::size_t Count>
  [[nodiscard]] std::array<double, Count> numbers(std::string_view key) const {
    std::array<double, Count> values{};
    read_numbers(key, values);
    return values;
  }
  [[nodiscard]] std::vector<double> number_list(std::string_view key) const;
  [[nodiscard]] TomlTable table(std::string_view key, const Keys& keys) const;
  [[nodiscard]] std::vector<TomlTable> tables(std::string_view key, const Keys& keys) const;
  /// An inner table that may have any keys.
  [[nodiscard]] TomlTable open_table(std::string_view key) const;
  /// An element of a list, which the caller knows to be a table.
  [[nodiscard]] TomlTable element(std::string_view key, std::size_t index, const Keys& keys) const;

  [[noreturn]] void fail(std::string_view key, const std::string& cause) const;

 private:
  [[nodiscard]] std::int64_t integer_in(std::string_view key, const toml::node& node, std::int64_t low,
                                        std::int64_t high) const;
  [[nodiscard]] std::string place_of(std::string_view key) const;
  void read_numbers(std::string_view key, std::span<double> values) const;

  const toml::table* table_;
  std::string place_;
};

}  // namespace fles::io
