#include "proto/frames.hpp"

#include <algorithm>
#include <vector>

namespace fles::proto {
namespace {

template <class Visit, class Table>
void for_each_sent(const Visit& visit, Table& table) {
  if constexpr (std::is_same_v<std::remove_const_t<Table>, Hits>) {
    Hits::for_each_tracker_column(visit, table);
    visit(table.deposit);
  } else {
    Digis::for_each_column(visit, table);
  }
}

struct Layout {
  std::vector<std::size_t> widths;
  std::size_t row_width = 0;
  std::size_t time_column = 0;
};

template <class Table>
const Layout& layout_of() {
  static const Layout layout = [] {
    Layout result;
    const Table table;
    for_each_sent(
        [&]<class T>(const Column<T>& column) {
          if (static_cast<const void*>(&column) == &table.time_ns) result.time_column = result.widths.size();
          result.widths.push_back(sizeof(T));
          result.row_width += sizeof(T);
        },
        table);
    return result;
  }();
  return layout;
}

}  // namespace

template <class Table>
std::size_t Columns<Table>::count() {
  return layout_of<Table>().widths.size();
}

template <class Table>
std::size_t Columns<Table>::bytes_per_row() {
  return layout_of<Table>().row_width;
}

template <class Table>
Frames Columns<Table>::frames(const Table& table, std::size_t begin, std::size_t end) {
  Frames frames;
  for_each_sent([&](const auto& column) { frames.push_back(bytes_of(std::span(column.data() + begin, end - begin))); },
                table);
  return frames;
}

template <class Table>
std::size_t Columns<Table>::rows(std::span<const Bytes> frames) {
  const std::vector<std::size_t>& widths = layout_of<Table>().widths;
  if (frames.size() != widths.size()) throw FormatError("hits or digis come with the wrong number of columns");
  const std::size_t rows = frames[0].size() / widths[0];
  for (std::size_t column = 0; column < frames.size(); ++column) {
    if (frames[column].size() != rows * widths[column]) throw FormatError("columns of hits or digis differ in length");
  }
  return rows;
}

template <class Table>
Bytes Columns<Table>::times(std::span<const Bytes> frames) {
  return frames[layout_of<Table>().time_column];
}

template <class Table>
void Columns<Table>::make_room(Table& table, std::size_t rows) {
  for_each_sent(
      [rows](auto& column) {
        // Pages that are never touched cost nothing, and a GPU goes on reading a column that stays in place.
        column.clear();
        if (rows > column.capacity()) column.reserve(rows + rows / 4);
        column.resize(rows);
      },
      table);
  table.resize(rows);
}

template <class Table>
void Columns<Table>::read(std::span<const Bytes> frames, Table& table) {
  static_cast<void>(rows(frames));
  read_parts(frames, table);
}

template <class Table>
void Columns<Table>::read_parts(std::span<const Bytes> frames, Table& table) {
  std::size_t total = 0;
  std::span<const Bytes> left = frames;
  do {
    total += rows(left.first(std::min(count(), left.size())));
    left = left.subspan(count());
  } while (!left.empty());

  make_room(table, total);
  std::size_t first = 0;
  for_each_sent(
      [&](auto& column) {
        std::byte* place = std::as_writable_bytes(std::span(column)).data();
        for (std::size_t frame = first++; frame < frames.size(); frame += count()) {
          place = std::ranges::copy(frames[frame], place).out;
        }
      },
      table);
}

template struct Columns<Hits>;
template struct Columns<Digis>;

}  // namespace fles::proto
