#pragma once

#include <memory>
#include <utility>
#include <vector>

namespace fles {

/// Leaves new elements uninitialised, so that the thread which fills a column is the first to touch its pages.
template <class T>
struct UninitialisedAllocator : std::allocator<T> {
  using std::allocator<T>::allocator;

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
using Column = std::vector<T, UninitialisedAllocator<T>>;

}  // namespace fles
