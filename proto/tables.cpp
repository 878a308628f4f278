#include "proto/tables.hpp"

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

namespace fles::proto {

FrameTables::FrameTables(const FrameLayouts& layouts, std::span<const Bytes> frames) {
  if (std::cmp_not_equal(layouts.size(), frames.size())) {
    throw FormatError("a slice comes with the wrong number of frames");
  }
  std::set<std::pair<std::string_view, std::string>> names;
  auto frame = frames.begin();
  for (const FrameLayout& described : layouts) {
    Part part{described.columns(), RowLayout(described.columns()), *frame++};
    if (part.frame.size() % part.layout.row_bytes() != 0) throw FormatError("a frame ends inside a row");
    const std::size_t rows = part.frame.size() / part.layout.row_bytes();
    Table& table = tables_.try_emplace(described.table(), Table{rows}).first->second;
    if (rows != table.rows) throw FormatError("the columns of a table differ in length");
    for (const RowLayout::Field& field : part.layout.fields()) {
      if (!names.emplace(described.table(), field.name).second) throw FormatError("a table has a column twice");
    }
    table.parts.push_back(std::move(part));
  }
}

std::size_t FrameTables::rows(std::string_view table) const {
  const auto found = tables_.find(table);
  return found == tables_.end() ? 0 : found->second.rows;
}

void FrameTables::read(std::string_view table, std::string_view columns, std::span<std::byte> rows,
                       Bytes missing) const {
  const auto& [count, parts] = tables_.at(table);
  if (const auto same = std::ranges::find(parts, columns, &Part::columns); same != parts.end()) {
    std::memcpy(rows.data(), same->frame.data(), rows.size());
    return;
  }
  const RowLayout wanted(columns);
  for (const RowLayout::Field& field : wanted.fields()) {
    const std::byte* from = &missing[field.offset];
    std::size_t stride = 0;
    for (const Part& part : parts) {
      if (const RowLayout::Field* const found = part.layout.find(field.name, field.type)) {
        from = &part.frame[found->offset];
        stride = part.layout.row_bytes();
      }
    }
    for (std::size_t row = 0; row < count; ++row) {
      std::memcpy(&rows[row * wanted.row_bytes() + field.offset], from + row * stride, field.bytes);
    }
  }
}

}  // namespace fles::proto
