#include "reco/data/column_memory.hpp"

#include <sys/mman.h>

#include <mutex>
#include <new>
#include <unordered_map>

#include "reco/data/column.hpp"

namespace fles {
namespace {

/// Blocks from this size on have pages of their own, which can be locked.
constexpr std::size_t kLarge = std::size_t{2} << 20;
/// Huge pages make locking and copying faster, but each costs milliseconds when first touched in a virtual machine.
constexpr std::size_t kHuge = std::size_t{32} << 20;

struct LargeBlock {
  std::size_t bytes;
  int reads = 0;
  void (*unlock)(void*) = nullptr;
};

struct LargeBlocks {
  std::mutex mutex;
  std::unordered_map<const void*, LargeBlock> by_address;
};

LargeBlocks& large_blocks() {
  static auto* const blocks = new LargeBlocks;  // Never destroyed, since static columns may outlive it.
  return *blocks;
}

}  // namespace

void* allocate_column(std::size_t bytes) {
  if (bytes < kLarge) return ::operator new(bytes);
  void* const block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) throw std::bad_alloc();
  if (bytes >= kHuge) madvise(block, bytes, MADV_HUGEPAGE);  // Only a hint.
  const std::scoped_lock lock(large_blocks().mutex);
  large_blocks().by_address.emplace(block, LargeBlock{bytes});
  return block;
}

void release_column(void* block, std::size_t bytes) noexcept {
  if (bytes < kLarge) return ::operator delete(block);
  std::unique_lock lock(large_blocks().mutex);
  const auto unlock_pages = large_blocks().by_address.extract(block).mapped().unlock;
  lock.unlock();
  if (unlock_pages != nullptr) unlock_pages(block);
  munmap(block, bytes);
}

void lock_if_reused(const void* data, const PageLock& page_lock) {
  const std::scoped_lock lock(large_blocks().mutex);
  const auto found = large_blocks().by_address.find(data);
  if (found == large_blocks().by_address.end()) return;
  LargeBlock& block = found->second;
  if (block.reads < 2 && ++block.reads == 2 && page_lock.lock(const_cast<void*>(data), block.bytes)) {
    block.unlock = page_lock.unlock;
  }
}

bool is_locked(const void* data) {
  const std::scoped_lock lock(large_blocks().mutex);
  const auto found = large_blocks().by_address.find(data);
  return found != large_blocks().by_address.end() && found->second.unlock != nullptr;
}

}  // namespace fles
