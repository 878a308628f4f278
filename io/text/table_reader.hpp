#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "io/text/cells.hpp"
#include "io/text/line_reader.hpp"
#include "io/text/numbers.hpp"

namespace fles::io {

/// Reads named columns from a table, in any of the CSV dialects that docs/reference/hits.md lists. Faults throw
/// FileError.
class TableReader {
 public:
  /// Finds the header. Names are in lower case, and below a `column` is an index into both lists, one after the other.
  TableReader(const std::filesystem::path& path, std::vector<std::string> names,
              const std::vector<std::string>& optional_names = {});

  [[nodiscard]] bool has(std::size_t column) const { return header_.places[column] != kAbsent; }
  /// Takes an optional column as missing.
  void ignore(std::size_t column);
  /// Fails if an optional column is missing; `reason` ends the message.
  void require(std::size_t column, const std::string& reason) const;
  /// Fails if it is missing but the header has something like its name or one of the `synonyms`.
  void refuse_misspelt(std::size_t column, std::initializer_list<std::string_view> synonyms) const;

  /// Makes each named cell of the header a column, in place of the given ones, and returns their names.
  const std::vector<std::string>& take_all_columns();

  /// Moves to the next row; false at the end of the file.
  [[nodiscard]] bool next_row();

  /// The cell as one of the types that parse_number() takes.
  template <class Number>
  [[nodiscard, gnu::always_inline]] Number get(std::size_t column) const {
    Number value;
    if (!parse_number(cells_[header_.places[column]], value, point_)) reject(column, description<Number>());
    return value;
  }
  /// The same, but the cell may be empty.
  template <class Number>
  [[nodiscard]] Number get_or(std::size_t column, Number otherwise) const {
    Number value;
    if (parse_number(cells_[header_.places[column]], value, point_)) return value;
    if (!text(column).empty()) reject(column, description<Number>());
    return otherwise;
  }
  [[nodiscard]] std::string_view text(std::size_t column) const { return trimmed(cells_[header_.places[column]]); }

  /// The line on which the current row starts.
  [[nodiscard]] std::uint64_t line() const { return line_; }
  [[noreturn]] void fail(const std::string& cause) const;
  /// Fails because the cell is not what was `expected`, such as "a finite number".
  [[noreturn]] void reject(std::size_t column, std::string_view expected) const;

 private:
  static constexpr std::size_t kAbsent = std::numeric_limits<std::size_t>::max();

  /// What a line would mean if it were the header.
  struct Header {
    std::uint64_t line = 0;
    char separator = ',';
    std::vector<std::size_t> places{};   ///< The cell of each column, or kAbsent.
    std::size_t found = 0;               ///< How many columns it has.
    std::vector<std::string> missing{};  ///< The required names that it lacks.
    std::vector<std::string> others{};   ///< Its cells that are none of the names.
    std::vector<std::string> cells{};
    std::string repeated{};       ///< A name that was found twice.
    std::size_t width = 0;        ///< The number of cells.
    std::size_t named_width = 0;  ///< The same without the blank ones at the end.
    std::size_t numbers = 0;      ///< How many cells are numbers, as in a row of data.
  };

  template <class Number>
  static constexpr std::string_view description() {
    if (std::is_same_v<Number, Time>) return "a time within 2^62 ns of zero";
    if (std::is_same_v<Number, std::uint64_t>) return "a whole number from 0 to 2^64 - 1";
    if (std::is_same_v<Number, std::int64_t>) return "a whole number of at most 64 bits";
    return "a number";
  }

  void find_header();
  [[noreturn]] void fail_for_missing(const std::vector<std::string>& names, const std::string& reason) const;
  [[nodiscard]] Header as_header(std::string_view text);
  [[nodiscard]] Header as_header(std::string_view text, char separator);
  void split_row(std::string_view text);
  void learn_decimal_mark();
  [[nodiscard]] std::optional<std::string> why_no_data() const;

  LineReader lines_;
  std::vector<std::string> names_;
  std::size_t required_;  ///< So many of the names.
  Header header_;
  std::optional<std::string_view> row_read_ahead_;
  Cells cells_;
  std::string joined_lines_;
  std::uint64_t line_ = 0, rows_ = 0;
  char point_ = '.';
  bool point_known_ = false;
};

}  // namespace fles::io
