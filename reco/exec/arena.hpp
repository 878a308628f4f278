#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <vector>

#include "reco/exec/buffer.hpp"

namespace fles {

/// The scratch arrays of a batch. A warm one allocates nothing.
///
/// On a CPU, the n-th array of one batch reuses the memory of the n-th of the batch before, whose pages are at hand. On
/// a GPU, room that is never touched costs memory too, so the arrays lie end to end in one block as far as they fit.
class Arena {
 public:
  /// What has been taken so far.
  struct Level {
    std::size_t blocks = 0, lines = 0;
  };

  explicit Arena(Executor& executor) : executor_(executor), whole_(executor) {}

  /// Starts a batch; the arrays of the last one are gone.
  void reset() {
    level_ = {};
    if (most_lines_ <= whole_.capacity()) return;
    blocks_.clear();
    whole_.reserve(most_lines_);
  }

  [[nodiscard]] Level level() const { return level_; }
  /// The arrays that were taken since then are gone for all later stages.
  void return_to(Level level) { level_ = level; }

  /// An array of undefined values. Up to 64 bytes a value, it has the margins of a Buffer.
  template <class T>
  T* take(std::size_t size) {
    static_assert(alignof(T) <= alignof(Line));
    return reinterpret_cast<T*>(take_lines(size * sizeof(T) / sizeof(Line) + 1));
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

  Line* take_lines(std::size_t lines) {
    if (!executor_.shares_host_memory()) {
      constexpr std::size_t kStep = kGpuLineBytes / sizeof(Line);
      const std::size_t first = level_.lines;
      level_.lines += (lines + kSpareEntries + 2 * kStep - 1) / kStep * kStep;
      most_lines_ = std::max(most_lines_, level_.lines);
      if (level_.lines <= whole_.capacity()) return whole_.data() + first;
    }
    if (level_.blocks == blocks_.size()) blocks_.push_back(std::make_unique<Buffer<Line>>(executor_));
    return blocks_[level_.blocks++]->reserve(lines);
  }

  Executor& executor_;
  std::vector<std::unique_ptr<Buffer<Line>>> blocks_;
  Buffer<Line> whole_;
  Level level_;
  std::size_t most_lines_ = 0;
};

}  // namespace fles
