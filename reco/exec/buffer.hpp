#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>

#include "reco/exec/executor.hpp"

namespace fles {

/// A warp's loads cost least where they start at a multiple of this.
inline constexpr std::size_t kGpuLineBytes = 128;

/// An array in an executor's memory that only grows, so that a warm chain allocates nothing. Element kNone and
/// kSpareEntries elements after the end exist too.
template <class T, Memory kMemory = Memory::kDevice>
class Buffer {
 public:
  explicit Buffer(Executor& executor) : executor_(executor) {}
  ~Buffer() { executor_.release(kMemory, block_); }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  /// Makes room for `size` elements, whose values are undefined.
  T* reserve(std::size_t size) {
    if (block_ == nullptr || size > capacity_) {
      // Doubling a large one would let the memory of a long run depend on the order of its batches.
      constexpr std::size_t kSmall = (std::size_t{4} << 20U) / sizeof(T);
      // On a CPU, room that is never touched is free, but each move faults in all pages again. And to pin memory holds
      // up all streams of a GPU.
      const bool is_on_host = kMemory == Memory::kHost || executor_.shares_host_memory();
      const std::size_t capacity = is_on_host
                                       ? std::max(size + size / 4, std::min(4 * size, 4 * kSmall))
                                       : std::max(size + size / 8, std::min(2 * std::max(size, capacity_), kSmall));
      executor_.release(kMemory, std::exchange(block_, nullptr));
      block_ = executor_.allocate(kMemory, kFront + (capacity + kSpareEntries) * sizeof(T));
      capacity_ = capacity;
    }
    return data();
  }

  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(static_cast<std::byte*>(block_) + kFront); }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }

 private:
  static constexpr std::size_t kFront = (sizeof(T) + kGpuLineBytes - 1) / kGpuLineBytes * kGpuLineBytes;

  Executor& executor_;
  void* block_ = nullptr;
  std::size_t capacity_ = 0;
};

/// An array that both the host and the stages use. Where they share memory, it exists once and is never copied.
template <class T>
class Mirror {
 public:
  explicit Mirror(Executor& executor) : executor_(executor), host_(executor), device_(executor) {}

  /// Makes room on the host, to be filled and uploaded.
  T* reserve_host(std::size_t size) { return host_.reserve(size); }
  /// Makes room for stages to fill, to be downloaded.
  T* reserve_device(std::size_t size) { return shared() ? host_.reserve(size) : device_.reserve(size); }

  /// Sends the elements [first, end), where `first` is 0 or kNone. Returns the stages' array.
  T* upload(std::size_t end, int first = 0) {
    if (shared()) return host();
    executor_.copy(device_.reserve(end) + first, host() + first, (end + static_cast<std::size_t>(-first)) * sizeof(T));
    return device_.data();
  }
  T* upload(std::span<const T> values) {
    std::copy(values.begin(), values.end(), reserve_host(values.size()));
    return upload(values.size());
  }

  /// Fetches the first `size` elements. They are there after Executor::wait().
  std::span<const T> download(std::size_t size) {
    if (!shared()) executor_.copy(host_.reserve(size), device_.data(), size * sizeof(T));
    return {host(), size};
  }

  [[nodiscard]] T* host() const { return host_.data(); }

 private:
  [[nodiscard]] bool shared() const { return executor_.shares_host_memory(); }

  Executor& executor_;
  Buffer<T, Memory::kHost> host_;
  Buffer<T> device_;
};

}  // namespace fles
