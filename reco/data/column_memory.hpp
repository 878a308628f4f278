#pragma once

#include <cstddef>

namespace fles {

/// Locks pages in memory, so that a device can read them without a copy.
struct PageLock {
  bool (*lock)(void* block, std::size_t bytes);  ///< Returns whether it could.
  void (*unlock)(void* block);
};

/// Notes that a device is about to read the column that starts at `data`. Locking costs more than one copy, so a
/// large column is locked when it comes a second time. It stays locked until its memory is released.
void lock_if_reused(const void* data, const PageLock& page_lock);

[[nodiscard]] bool is_locked(const void* data);

}  // namespace fles
