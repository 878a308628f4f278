#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <vector>

#include "reco/data/column.hpp"
#include "reco/exec/buffer.hpp"
#include "reco/exec/tables.hpp"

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

/// Appends arrays of an executor to columns of the host, with one wait for all.
class Downloads {
 public:
  explicit Downloads(Executor& executor) : executor_(executor), staged_(executor) {}

  /// Neither may change until finish().
  template <class T>
  void append(Table<T> from, Column<T>& to) {
    if (from.size() == 0) return;
    to.resize(to.size() + from.size());
    waiting_.push_back({from.first, to.data() + to.size() - from.size(), from.size() * sizeof(T)});
  }

  void finish() {
    const std::vector<Copy> copies = std::exchange(waiting_, {});
    if (executor_.shares_host_memory()) {
      for (const Copy& copy : copies) std::memcpy(copy.to, copy.from, copy.bytes);
      return;
    }
    std::size_t bytes = 0;
    for (const Copy& copy : copies) bytes += copy.bytes;
    std::byte* next = staged_.reserve(bytes);
    for (const Copy& copy : copies) executor_.copy(std::exchange(next, next + copy.bytes), copy.from, copy.bytes);
    executor_.wait();
    next = staged_.data();
    for (const Copy& copy : copies) std::memcpy(copy.to, std::exchange(next, next + copy.bytes), copy.bytes);
  }

 private:
  struct Copy {
    const void* from;
    void* to;
    std::size_t bytes;
  };

  Executor& executor_;
  Buffer<std::byte, Memory::kHost> staged_;
  std::vector<Copy> waiting_;
};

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

  /// The same, but returns the first itself.
  T* add(std::size_t count) {
    const std::size_t first = extend(count);
    return data() + first;
  }

  [[nodiscard]] Table<T> table() const { return {data(), static_cast<int>(size_)}; }
  [[nodiscard]] T* data() const { return room_ == 0 ? nullptr : kept_.data(); }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  Executor& executor_;
  Buffer<T> kept_, spare_;
  std::size_t size_ = 0, room_ = 0;
};

}  // namespace fles
