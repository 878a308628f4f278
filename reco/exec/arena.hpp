#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <vector>

#include "reco/exec/buffer.hpp"

namespace fles {

/// The scratch arrays of a batch. The n-th array of one batch reuses the memory of the n-th of the batch before,
/// so a warm chain allocates nothing.
class Arena {
 public:
  explicit Arena(Executor& executor) : executor_(executor) {}

  /// Starts a batch; the arrays of the last one are gone.
  void reset() { next_ = 0; }

  /// An array of undefined values. Up to 64 bytes a value, it has the margins of a Buffer.
  template <class T>
  T* take(std::size_t size) {
    static_assert(alignof(T) <= alignof(Line));
    if (next_ == blocks_.size()) blocks_.push_back(std::make_unique<Buffer<Line>>(executor_));
    return reinterpret_cast<T*>(blocks_[next_++]->reserve(size * sizeof(T) / sizeof(Line) + 1));
  }

  /// An array with each byte set.
  template <class T>
  T* take(std::size_t size, unsigned char byte) {
    T* const array = take<T>(size);
    executor_.fill(array, byte, size * sizeof(T));
    return array;
  }

 private:
  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };

  Executor& executor_;
  std::vector<std::unique_ptr<Buffer<Line>>> blocks_;
  std::size_t next_ = 0;
};

}  // namespace fles
