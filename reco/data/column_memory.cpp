#include "reco/data/column_memory.hpp"

#include <sys/mman.h>

#include <cstdint>
#include <mutex>
#include <new>
#include <unordered_map>

#include "reco/data/column.hpp"

namespace fles {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20;
constexpr std::align_val_t kCacheLine{64};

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

/// Huge pages spare most page faults and address translations, which are dear in a virtual machine.
void* map_huge_pages(std::size_t bytes) {
  void* const mapped = mmap(nullptr, bytes + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  const std::size_t before = -reinterpret_cast<std::uintptr_t>(mapped) % kHugePage;
  std::byte* const block = static_cast<std::byte*>(mapped) + before;
  if (before > 0) munmap(mapped, before);
  munmap(block + bytes, kHugePage - before);
  madvise(block, bytes, MADV_HUGEPAGE);  // Only a hint.
  return block;
}

}  // namespace

void* allocate_column(std::size_t bytes) {
  if (bytes < kHugePage) return ::operator new(bytes, kCacheLine);
  const std::size_t whole = (bytes + kHugePage - 1) / kHugePage * kHugePage;
  void* const block = map_huge_pages(whole);
  const std::scoped_lock lock(large_blocks().mutex);
  large_blocks().by_address.emplace(block, LargeBlock{whole});
  return block;
}

void release_column(void* block) noexcept {
  std::unique_lock lock(large_blocks().mutex, std::defer_lock);
  if (reinterpret_cast<std::uintptr_t>(block) % kHugePage == 0) {
    lock.lock();
    if (const auto large = large_blocks().by_address.extract(block)) {
      lock.unlock();
      if (large.mapped().unlock != nullptr) large.mapped().unlock(block);
      munmap(block, large.mapped().bytes);
      return;
    }
  }
  ::operator delete(block, kCacheLine);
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
