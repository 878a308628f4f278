#include "io/files/disk_memory.hpp"

#include <sys/mman.h>

#include <chrono>
#include <utility>

#include "io/files/scratch_file.hpp"

namespace fles::io {

DiskMemory::DiskMemory(std::string content)
    : content_(std::move(content)),
      previous_(std::pmr::set_default_resource(&pool_)),
      pager_([this](const std::stop_token& stop) { page_out_until(stop); }) {}

DiskMemory::~DiskMemory() { std::pmr::set_default_resource(previous_); }

void* DiskMemory::do_allocate(std::size_t bytes, std::size_t alignment) {
  constexpr std::size_t kMostHeapBytes = 32 << 20;
  // The system limits the number of mappings.
  constexpr std::size_t kLeastFileBytes = 64 << 10;
  if (bytes < kLeastFileBytes || heap_bytes_ + bytes <= kMostHeapBytes) {
    heap_bytes_ += bytes;
    return std::pmr::new_delete_resource()->allocate(bytes, alignment);
  }
  void* const memory = ScratchFile(content_).map(bytes);
  const std::scoped_lock lock(mutex_);
  mappings_.emplace(memory, bytes);
  return memory;
}

void DiskMemory::do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) {
  const std::scoped_lock lock(mutex_);
  if (mappings_.erase(memory) > 0) {
    ::munmap(memory, bytes);
    return;
  }
  heap_bytes_ -= bytes;
  std::pmr::new_delete_resource()->deallocate(memory, bytes, alignment);
}

/// The system would take mapped pages back only once memory is short. As cache, they are the first that it reuses.
void DiskMemory::page_out_until(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(4));
    const std::scoped_lock lock(mutex_);
    for (const auto& [memory, bytes] : mappings_) ::madvise(memory, bytes, MADV_DONTNEED);
  }
}

}  // namespace fles::io
