#pragma once

#include <cstddef>
#include <span>

#include "reco/exec/buffer.hpp"

// Between the host's own arrays and an executor's. Where they share memory, nothing is copied.
namespace fles {

/// Returns null for no values.
template <class T>
const T* for_stages(Executor& executor, std::span<const T> values, Mirror<T>& mirror) {
  if (values.empty()) return nullptr;
  return executor.shares_host_memory() ? values.data() : mirror.upload(values);
}

/// The values are there after Executor::wait().
template <class T>
std::span<const T> for_host(Executor& executor, const T* values, std::size_t size, Buffer<T, Memory::kHost>& buffer) {
  if (executor.shares_host_memory()) return {values, size};
  executor.copy(buffer.reserve(size), values, size * sizeof(T));
  return {buffer.data(), size};
}

/// A struct of counts that stages write and the host steers by.
template <class Counts>
class Tally {
 public:
  explicit Tally(Executor& executor) : executor_(executor), mirror_(executor), device_(mirror_.reserve_device(1)) {}

  /// Sets all to zero. Returns them in the executor's memory.
  Counts* reset() {
    executor_.fill(device_, 0, sizeof(Counts));
    return device_;
  }
  /// Waits for the stages.
  Counts fetch() {
    const Counts* const counts = mirror_.download(1).data();
    executor_.wait();
    return *counts;
  }

 private:
  Executor& executor_;
  Mirror<Counts> mirror_;
  Counts* device_;
};

/// An array in an executor's memory that keeps its elements when it grows.
template <class T>
class GrowingBuffer {
 public:
  explicit GrowingBuffer(Executor& executor) : executor_(executor), kept_(executor), spare_(executor) {}

  void clear() { size_ = 0; }
  /// Adds `count` undefined elements, and returns the row of the first.
  std::size_t extend(std::size_t count) {
    if (size_ + count > room_) {
      room_ = 2 * (size_ + count);
      if (size_ > 0) executor_.copy(spare_.reserve(size_), kept_.data(), size_ * sizeof(T));
      kept_.reserve(room_);
      if (size_ > 0) executor_.copy(kept_.data(), spare_.data(), size_ * sizeof(T));
    }
    return std::exchange(size_, size_ + count);
  }

  [[nodiscard]] T* data() const { return room_ == 0 ? nullptr : kept_.data(); }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  Executor& executor_;
  Buffer<T> kept_, spare_;
  std::size_t size_ = 0, room_ = 0;
};

}  // namespace fles
