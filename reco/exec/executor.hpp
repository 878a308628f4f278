#pragma once

#include <cstddef>
#include <cstdint>

#include "reco/exec/kernel.hpp"
#include "reco/profile.hpp"

namespace fles {

enum class Memory {
  kDevice,  ///< What stages read and write.
  kHost,    ///< What is copied to and from there.
};

/// A stable sort of keys by their bits [low_bit, end_bit). Both arrays have room for Launch::most_items.
struct SortKeys {
  std::uint64_t* keys;  ///< Undefined afterwards.
  std::uint64_t* sorted;
  int low_bit, end_bit;
};

/// A queue of work on one CPU thread or one GPU stream. Calls take effect in order, and by wait() at the latest.
class Executor {
 public:
  Executor() = default;
  virtual ~Executor();
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  /// Whether stages can use host memory as it is, so that nothing need be copied.
  [[nodiscard]] virtual bool shares_host_memory() const = 0;
  /// Aligned to 64 bytes.
  [[nodiscard]] virtual void* allocate(Memory memory, std::size_t bytes) = 0;
  virtual void release(Memory memory, void* block) noexcept = 0;
  /// Tells that parts of the Column at `data` will be copied, which may make that faster.
  virtual void expect_column(const void* /*data*/) {}
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void fill(void* device, unsigned char byte, std::size_t bytes) = 0;
  virtual void launch(const Kernel& kernel, const void* stage, const Launch& launch) = 0;
  /// The items must start at zero.
  virtual void sort(const SortKeys& sort, const Launch& launch) = 0;
  virtual void wait() = 0;

  template <class S>
  void run(const S& stage, const Launch& where) {
    launch(kernel_of<S>(), &stage, where);
  }
  void run(const SortKeys& keys, const Launch& where) { sort(keys, where); }

  Profile* profile = nullptr;  ///< If set, it gets the time of each call, by wait() at the latest.
};

}  // namespace fles
