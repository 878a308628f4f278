#pragma once

#include <cstddef>
#include <map>
#include <memory_resource>
#include <mutex>
#include <string>
#include <thread>

namespace fles::io {

/// While it lasts, it is the default memory of `std::pmr` containers, and keeps all but their first megabytes in
/// ScratchFiles. It must outlive those containers. A full disk throws FileError.
class DiskMemory : private std::pmr::memory_resource {
 public:
  /// `content` is for messages.
  explicit DiskMemory(std::string content);
  ~DiskMemory() override;
  DiskMemory(const DiskMemory&) = delete;
  DiskMemory& operator=(const DiskMemory&) = delete;

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override;
  void do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) override;
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
  void page_out_until(const std::stop_token& stop);

  std::string content_;
  std::size_t heap_bytes_ = 0;
  std::mutex mutex_;
  std::map<void*, std::size_t> mappings_;
  std::pmr::unsynchronized_pool_resource pool_{this};
  std::pmr::memory_resource* previous_;
  std::jthread pager_;
};

}  // namespace fles::io
