#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "io/result_reader.hpp"
#include "io/text/table_reader.hpp"

namespace fles::io {

/// Reads a CSV table of a result or of a set's truth from the top down. Its columns' names tell their types.
class CsvResultReader {
 public:
  /// `key` is a column by which the header is known.
  CsvResultReader(const std::filesystem::path& file, std::string table, const std::string& key);

  [[nodiscard]] std::vector<std::string> columns() const;
  /// Of the next row.
  [[nodiscard]] std::size_t position() const { return position_; }
  /// From `first` on, which must not be below position(). The columns must be among its own.
  [[nodiscard]] ResultRows read(const std::vector<std::string>& columns, std::size_t first, std::size_t rows);

 private:
  enum class Kind { kReal, kDouble, kWhole, kBits, kId, kIds, kText, kTimeNs, kTimeFraction };
  struct Source {
    std::string name;
    std::size_t cell;
    Kind kind;
  };

  [[nodiscard]] Kind kind_of(const std::string& name) const;
  [[nodiscard]] static ResultColumn empty_column(Kind kind);
  void append(const Source& source, ResultColumn& column) const;

  TableReader reader_;
  std::string table_;
  std::vector<Source> sources_;
  std::size_t position_ = 0;
};

}  // namespace fles::io
