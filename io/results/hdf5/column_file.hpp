#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "io/result_reader.hpp"

// HDF5 files of flat columns. A table is a group, and a column a compressed and checksummed dataset of one dimension,
// named like "tracks/x". Failures throw FileError.
namespace fles::io::hdf5 {

/// Of a column's values.
struct Type {
  enum Kind { kSigned, kUnsigned, kFloat, kText } kind;
  std::size_t bytes;

  template <class Number>
  [[nodiscard]] static constexpr Type of() {
    static_assert(std::is_arithmetic_v<Number>);
    if (std::is_floating_point_v<Number>) return {kFloat, sizeof(Number)};
    return {std::is_signed_v<Number> ? kSigned : kUnsigned, sizeof(Number)};
  }
};

/// Takes columns piece by piece.
class ColumnSink {
 public:
  virtual ~ColumnSink() = default;

  /// The first call for a name makes the column, even without values. Numbers get the attribute `unit`.
  virtual void append(const std::string& name, std::string_view unit, Type type, std::span<const std::byte> values) = 0;
  /// Throws std::length_error for a text of more than `width` bytes.
  void append_text(const std::string& name, std::size_t width, std::string_view text);
};

/// Like an OutputFile, it has a temporary name until publish().
class ColumnWriter final : public ColumnSink {
 public:
  explicit ColumnWriter(const std::filesystem::path& path);
  ~ColumnWriter() override;
  ColumnWriter(const ColumnWriter&) = delete;
  ColumnWriter& operator=(const ColumnWriter&) = delete;

  void append(const std::string& name, std::string_view unit, Type type, std::span<const std::byte> values) override;
  /// Of the whole file.
  void set_attribute(const char* name, std::string_view text);
  void set_attribute(const char* name, std::int32_t number);

  /// Ends the file, and puts it on the disk.
  void sync();
  void publish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

struct Outline {
  std::string format;  ///< Its attribute of that name, or nothing.
  std::int32_t format_version = 0;
  std::string program_version;
  std::vector<std::pair<std::string, std::uint64_t>> tables;  ///< With their numbers of rows.
};

/// If the file has a `format`, it reads all columns, which checks them.
[[nodiscard]] Outline read_outline(const std::filesystem::path& path);
/// The same without its tables.
[[nodiscard]] Outline read_attributes(const std::filesystem::path& path);

/// Of each table's columns.
[[nodiscard]] std::map<std::string, std::vector<std::string>> read_names(const std::filesystem::path& path);
/// So many rows from `first` on, or fewer at the table's end.
[[nodiscard]] ResultRows read_rows(const std::filesystem::path& path, const std::string& table,
                                   const std::vector<std::string>& columns, std::size_t first, std::size_t rows);

}  // namespace fles::io::hdf5
