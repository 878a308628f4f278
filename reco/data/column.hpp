#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace fles {

/// A GPU can read large blocks of this memory in place.
[[nodiscard]] void* allocate_column(std::size_t bytes);
void release_column(void* block, std::size_t bytes) noexcept;

template <class T>
struct ColumnAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming)

  ColumnAllocator() = default;
  template <class U>
  explicit ColumnAllocator(const ColumnAllocator<U>& /*other*/) {}
  friend bool operator==(const ColumnAllocator&, const ColumnAllocator&) = default;

  [[nodiscard]] T* allocate(std::size_t size) { return static_cast<T*>(allocate_column(size * sizeof(T))); }
  void deallocate(T* block, std::size_t size) noexcept { release_column(block, size * sizeof(T)); }

  /// Leaves new elements uninitialised, so that the thread which fills a column is the first to touch its pages.
  template <class U, class... Arguments>
  void construct(U* place, Arguments&&... arguments) {
    if constexpr (sizeof...(Arguments) == 0) {
      ::new (static_cast<void*>(place)) U;
    } else {
      std::construct_at(place, std::forward<Arguments>(arguments)...);
    }
  }
};

/// A std::vector whose `resize(n)` does not write zeros.
template <class T>
using Column = std::vector<T, ColumnAllocator<T>>;

}  // namespace fles

// The linker keeps any one copy of an inline function, and an unoptimised one makes five calls for each value. So
// that no file adds such a copy, the common columns are compiled in the library alone.
// NOLINTBEGIN(bugprone-std-namespace-modification): the standard allows it, as the allocator is ours.
extern template class std::vector<char, fles::ColumnAllocator<char>>;
extern template class std::vector<std::byte, fles::ColumnAllocator<std::byte>>;
extern template class std::vector<float, fles::ColumnAllocator<float>>;
extern template class std::vector<std::int32_t, fles::ColumnAllocator<std::int32_t>>;
extern template class std::vector<std::int64_t, fles::ColumnAllocator<std::int64_t>>;
extern template class std::vector<std::uint8_t, fles::ColumnAllocator<std::uint8_t>>;
extern template class std::vector<std::uint16_t, fles::ColumnAllocator<std::uint16_t>>;
extern template class std::vector<std::uint32_t, fles::ColumnAllocator<std::uint32_t>>;
extern template class std::vector<std::uint64_t, fles::ColumnAllocator<std::uint64_t>>;
// NOLINTEND(bugprone-std-namespace-modification)
