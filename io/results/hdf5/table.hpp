#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <string>

#include "io/results/hdf5/column_file.hpp"
#include "io/results/measured_columns.hpp"

namespace fles::io::hdf5 {

inline constexpr std::int64_t kNoRow = -1;

/// Appends some rows to a table, a column at a time.
template <class Row>
class Table {
 public:
  Table(ColumnSink& file, const std::string& name, std::span<const Row> rows)
      : file_(file), prefix_(name + '/'), rows_(rows) {}

  template <class Value>
  void add(const std::string& name, std::string_view unit, const Value& value) const {
    using Number = std::remove_cvref_t<std::invoke_result_t<Value, const Row&>>;
    Column<Number> values(rows_.size());
    std::ranges::transform(rows_, values.begin(), value);
    file_.append(prefix_ + name, unit, Type::of<Number>(), std::as_bytes(std::span(values)));
  }
  template <class Value>
  void add(const std::string& name, const Value& value) const {
    add(name, kNoUnit, value);
  }

  void add(const MeasuredColumns<Row>& columns) const {
    for (const auto& [name, unit, value] : columns) add(name, unit, value);
  }

  /// A whole column, as wide as its longest text.
  template <class Text>
  void add_texts(const std::string& name, const Text& text_of) const {
    std::size_t width = 1;
    for (const Row& row : rows_) width = std::max(width, std::invoke(text_of, row).size());
    std::string cells;
    for (const Row& row : rows_) cells.append(std::invoke(text_of, row)).resize((place_of(row) + 1) * width);
    file_.append(prefix_ + name, {}, {Type::kText, width}, std::as_bytes(std::span(cells)));
  }

  /// Where each row's hits start in another table, which had `before` rows.
  void add_first_hit(std::int64_t before) const {
    add("first_hit", [&](const Row& row) { return before + static_cast<std::int64_t>(row.first_hit); });
  }

  [[nodiscard]] std::size_t place_of(const Row& row) const { return static_cast<std::size_t>(&row - rows_.data()); }

 private:
  ColumnSink& file_;
  std::string prefix_;
  std::span<const Row> rows_;
};

template <class Rows>
Table(ColumnSink&, const std::string&, const Rows&) -> Table<typename Rows::value_type>;

}  // namespace fles::io::hdf5
