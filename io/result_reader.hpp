#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "io/files/file_error.hpp"

namespace fles::io {

struct ResultColumn {
  /// Whole numbers are signed, but for those that may need all 64 bits.
  std::variant<std::vector<std::int64_t>, std::vector<std::uint64_t>, std::vector<float>, std::vector<double>,
               std::vector<std::string>>
      values;
  /// Empty unless its cells are lists. Row `i` then has the values from `offsets[i]` up to `offsets[i + 1]`.
  std::vector<std::int64_t> offsets{};
};

/// Some rows of a table.
struct ResultRows {
  std::size_t size = 0;
  std::map<std::string, ResultColumn> columns{};

  /// Throws std::out_of_range for a column that is not there, and std::bad_variant_access for another type.
  template <class Value>
  [[nodiscard]] const std::vector<Value>& get(const std::string& name) const {
    return std::get<std::vector<Value>>(columns.at(name).values);
  }
};

/// Reads the tables of a result folder of any release, or the truth of a simulated set, with the columns that they were
/// stored with. A time `t` of a CSV table comes as `t_ns` and `t_fraction`, as in HDF5. Failures throw FileError.
class ResultReader {
 public:
  /// Of a result with both formats, it reads HDF5, and from CSV the tables that only that has.
  explicit ResultReader(const std::filesystem::path& folder);
  ~ResultReader();
  ResultReader(ResultReader&& other) noexcept;
  ResultReader& operator=(ResultReader&& other) noexcept;

  [[nodiscard]] std::vector<std::string> tables() const;
  [[nodiscard]] std::vector<std::string> columns(const std::string& table) const;

  /// So many rows from `first` on, or fewer at the table's end. No `columns` means all. CSV is read fastest in order.
  [[nodiscard]] ResultRows read(const std::string& table, const std::vector<std::string>& columns = {},
                                std::size_t first = 0, std::size_t rows = std::numeric_limits<std::size_t>::max());

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fles::io
