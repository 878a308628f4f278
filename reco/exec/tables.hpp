#pragma once

#include <cstddef>
#include <cstring>
#include <vector>

#include "reco/exec/buffer.hpp"
#include "reco/math/search.hpp"

namespace fles {

/// A constant array in an executor's memory. Only stages may read its elements.
template <class T>
struct Table {
  const T* first;
  int count;

  [[nodiscard]] FLES_INLINE const T* begin() const { return first; }
  [[nodiscard]] FLES_INLINE const T* end() const { return first + count; }
  [[nodiscard]] FLES_INLINE int size() const { return count; }
  FLES_INLINE const T& operator[](int row) const { return first[row]; }

  [[nodiscard]] FLES_INLINE bool contains(const T& value) const {
    bool found = false;
    for (const T& own : *this) found = found || own == value;
    return found;
  }
};

/// Lays out tables in one block, so that the rows of one may hold others.
class TableWriter {
 public:
  /// Fills `block` with what `write(writer)` adds, and returns what that returns. It is called twice, since the size
  /// of the block must be known before its address is.
  template <class Write>
  static auto fill(Executor& executor, Buffer<std::byte>& block, const Write& write) {
    TableWriter measured(nullptr);
    write(measured);
    TableWriter writer(block.reserve(measured.bytes_.size()));
    auto tables = write(writer);
    if (!writer.bytes_.empty()) executor.copy(block.data(), writer.bytes_.data(), writer.bytes_.size());
    executor.wait();
    return tables;
  }

  template <class T>
  Table<T> add(const std::vector<T>& rows) {
    const std::size_t offset = (bytes_.size() + alignof(T) - 1) / alignof(T) * alignof(T);
    bytes_.resize(offset + rows.size() * sizeof(T));
    if (!rows.empty()) std::memcpy(&bytes_[offset], rows.data(), rows.size() * sizeof(T));
    return {base_ == nullptr ? nullptr : reinterpret_cast<const T*>(base_ + offset), static_cast<int>(rows.size())};
  }

 private:
  explicit TableWriter(const std::byte* base) : base_(base) {}

  const std::byte* base_;
  std::vector<std::byte> bytes_;
};

/// The rows [begin, end) of some array.
struct RowRange {
  int begin, end;

  [[nodiscard]] FLES_INLINE int size() const { return end - begin; }
};

}  // namespace fles
