#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "reco/data/time.hpp"

// Input data lie in large blocks, which may be shared with other processes. They do not change once a view points to
// them.

namespace fles::io {

/// What an allocator is asked for, unless a single array is larger.
inline constexpr std::size_t kBlockBytes = std::size_t{8} << 20;

struct DataBlock {
  std::shared_ptr<const std::byte> memory;
  std::size_t bytes = 0;
  /// Set for a producer's buffer: it keeps only the words of these times there.
  std::optional<TimeRange> borrowed{};

  [[nodiscard]] bool holds(const void* place, std::int64_t ns) const {
    if (borrowed && !borrowed->contains(ns)) return false;
    return reinterpret_cast<std::uintptr_t>(place) - reinterpret_cast<std::uintptr_t>(memory.get()) < bytes;
  }
};

using BlockAllocator = std::function<std::shared_ptr<std::byte>(std::size_t bytes)>;

/// It reuses the blocks that nobody holds any more, because fresh memory costs a page fault every 4 kB.
[[nodiscard]] BlockAllocator recycling_allocator();

/// Fills one block after the other.
class BlockFiller {
 public:
  /// So many bytes stay free at the end of each, so that data which nearly touch are of one block.
  static constexpr std::size_t kGuardBytes = 64;

  /// Without an allocator, it takes recycling_allocator().
  explicit BlockFiller(BlockAllocator allocate = {})
      : allocate_(allocate ? std::move(allocate) : recycling_allocator()) {}

  /// Adds the block of the room to `owners`, unless it is the last of those already.
  [[nodiscard]] std::byte* make_room(std::size_t bytes, std::size_t alignment, std::vector<DataBlock>& owners);

 private:
  BlockAllocator allocate_;
  std::shared_ptr<std::byte> block_;
  std::size_t size_ = 0, filled_ = 0;
};

}  // namespace fles::io
