#pragma once

#include <cstddef>
#include <span>

#include "proto/bytes.hpp"
#include "reco/data/digis.hpp"
#include "reco/data/hits.hpp"

// Arrays, Hits and Digis as raw frames. The frames that are made here point into their arguments. Those that are read
// are measured against each other, and throw FormatError if they disagree.
namespace fles::proto {

template <class T>
[[nodiscard]] std::size_t count_of(Bytes frame) {
  if (frame.size() % sizeof(T) != 0) throw FormatError("a frame ends inside a record");
  return frame.size() / sizeof(T);
}

template <class T>
void read_array(Bytes frame, Column<T>& column) {
  // Growing an empty column neither copies the old values nor doubles the capacity.
  column.clear();
  column.resize(count_of<T>(frame));
  if (!frame.empty()) std::memcpy(column.data(), frame.data(), frame.size());
}

/// A table has one frame for each column, in the order of its for_each_column().
template <class Table>
struct Columns {
  [[nodiscard]] static std::size_t count();
  [[nodiscard]] static std::size_t bytes_per_row();

  /// Of the rows [begin, end).
  [[nodiscard]] static Frames frames(const Table& table, std::size_t begin, std::size_t end);
  [[nodiscard]] static std::size_t rows(std::span<const Bytes> frames);
  /// The frame of `time_ns`, among frames that rows() has accepted.
  [[nodiscard]] static Bytes times(std::span<const Bytes> frames);
  /// Gives `table` so many rows without values. It keeps its memory, or takes enough for a somewhat longer slice too.
  static void make_room(Table& table, std::size_t rows);
  /// Replaces the contents of `table`, and reuses its memory.
  static void read(std::span<const Bytes> frames, Table& table);
  /// The same for the frames of one or more tables, whose rows follow each other.
  static void read_parts(std::span<const Bytes> frames, Table& table);
};

template <class Table>
[[nodiscard]] Frames frames_of(const Table& table) {
  return Columns<Table>::frames(table, 0, table.size());
}

}  // namespace fles::proto
