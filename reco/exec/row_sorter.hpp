#pragma once

#include <cstdint>
#include <initializer_list>

#include "reco/exec/buffer.hpp"

namespace fles {

/// An entry of a list of rows. Its upper half is free for a key.
[[nodiscard]] FLES_INLINE int row_in(std::uint64_t entry) { return static_cast<int>(entry & 0xFFFFFFFF); }

/// Up to 32 bits of a column, or of a member of records, by which rows are sorted: `(value - zero) >> shift`.
struct SortField {
  const void* first;
  int value_bytes, stride;
  int bits, shift;
  std::int64_t zero;

  template <class T>
  [[nodiscard]] static SortField of(const T* column, int bits, std::int64_t zero = 0) {
    return {column, sizeof(T), sizeof(T), bits, 0, zero};
  }

  template <class Record, class T>
  [[nodiscard]] static SortField of(const Record* records, T Record::*member, int bits, std::int64_t zero = 0) {
    return {&(records->*member), sizeof(T), sizeof(Record), bits, 0, zero};
  }

  [[nodiscard]] FLES_INLINE std::uint64_t at(int row) const {
    const void* const place = static_cast<const char*>(first) + std::ptrdiff_t{stride} * row;
    const std::uint64_t value = value_bytes == 2   ? load_unaligned<std::uint16_t>(place)
                                : value_bytes == 4 ? load_unaligned<std::uint32_t>(place)
                                                   : load_unaligned<std::uint64_t>(place);
    return (value - static_cast<std::uint64_t>(zero)) >> shift & ((std::uint64_t{1} << bits) - 1);
  }
};

/// For each entry of a list of rows.
struct KeyRows {
  const std::uint64_t* rows;  ///< Null: all, in their order.
  SortField field;
  std::uint64_t* keys;

  FLES_INLINE void operator()(int i) const {
    const int row = rows == nullptr ? i : row_in(rows[i]);
    keys[i] = field.at(row) << 32U | static_cast<std::uint64_t>(row);
  }
};

/// The bits that the numbers below `count` take, and at least one.
[[nodiscard]] int bits_for(std::int64_t count);

/// Sorts lists of rows on an executor.
class RowSorter {
 public:
  explicit RowSorter(Executor& executor) : executor_(executor), keys_(executor), sorted_(executor), stop_(executor) {}

  /// A stable sort, with the least significant field first. Null `rows` are all of them. The upper half of each entry
  /// of the result is the last field. It lasts until the next call.
  [[nodiscard]] const std::uint64_t* sort(const std::uint64_t* rows, int count,
                                          std::initializer_list<SortField> fields);

 private:
  Executor& executor_;
  Buffer<std::uint64_t> keys_, sorted_;
  Buffer<int> stop_;
};

}  // namespace fles
