#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "proto/bytes.hpp"
#include "proto/columns.hpp"
#include "proto/results.pb.h"

// Tables as raw frames, each of which a FrameLayout describes. A frame has some of the columns of one table.
namespace fles::proto {

using FrameLayouts = google::protobuf::RepeatedPtrField<FrameLayout>;

/// Lists arrays as they lie in memory, so nothing is copied. Those without rows are left out.
class FrameList {
 public:
  /// Replaces the contents of `layouts`.
  explicit FrameList(FrameLayouts& layouts) : layouts_(layouts) { layouts.Clear(); }

  template <class Row>
  void operator()(const char* table, const std::string& columns, const Column<Row>& rows, const Row& /*missing*/) {
    if (rows.empty()) return;
    FrameLayout& layout = *layouts_.Add();
    layout.set_table(table);
    layout.set_columns(columns);
    frames_.push_back(bytes_of(rows));
  }

  [[nodiscard]] const Frames& frames() const { return frames_; }

 private:
  FrameLayouts& layouts_;
  Frames frames_;
};

/// Finds columns by name. Failures throw FormatError.
class FrameTables {
 public:
  /// Checks that the frames fit their layouts, and that those of a table have the same number of rows.
  FrameTables(const FrameLayouts& layouts, std::span<const Bytes> frames);

  /// Zero for a table that is not there.
  [[nodiscard]] std::size_t rows(std::string_view table) const;

  /// Replaces the contents of `rows`, whose members are `columns`. Those that the table lacks are taken from `missing`.
  template <class Row>
  void operator()(const char* table, const std::string& columns, Column<Row>& rows, const Row& missing) const {
    // Growing an empty column neither copies the old values nor doubles the capacity.
    rows.clear();
    rows.resize(this->rows(table));
    if (!rows.empty()) read(table, columns, std::as_writable_bytes(std::span(rows)), bytes_of(std::span(&missing, 1)));
  }

 private:
  struct Part {
    std::string_view columns;
    RowLayout layout;
    Bytes frame;
  };
  struct Table {
    std::size_t rows = 0;
    std::vector<Part> parts{};
  };

  void read(std::string_view table, std::string_view columns, std::span<std::byte> rows, Bytes missing) const;

  std::map<std::string_view, Table> tables_;
};

}  // namespace fles::proto
