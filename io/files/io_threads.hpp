#pragma once

#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace fles::io {

/// More threads only contend for the page cache.
inline constexpr int kMostIoThreads = 8;

/// Gets an item, and the number of its thread, which is below kMostIoThreads.
using ItemWork = std::function<void(std::size_t item, int thread)>;

/// Up to so many threads, of which the caller's is one. The others start when they are first needed. They are not those
/// of the reconstruction, which keeps them busy.
class IoThreads {
 public:
  explicit IoThreads(int threads);

  /// Does `work` for all items. If `in_order` is given, the same thread then calls that, once it has returned for all
  /// earlier items. An exception ends the work, and is thrown again here.
  void for_each(std::size_t items, const ItemWork& work, const ItemWork& in_order = {});

 private:
  [[nodiscard]] bool has_item() const { return next_ < items_ && !error_; }
  void take_items(int thread, std::unique_lock<std::mutex>& lock);

  std::size_t threads_;
  std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::condition_variable item_done_;
  const ItemWork *work_ = nullptr, *in_order_ = nullptr;
  std::size_t items_ = 0, next_ = 0, done_ = 0;
  std::exception_ptr error_;
  std::vector<std::jthread> others_;  ///< Last, so that they end first.
};

/// For work that is too seldom to keep threads for.
inline void for_each_on_threads(std::size_t items, int threads, const ItemWork& work, const ItemWork& in_order = {}) {
  IoThreads(threads).for_each(items, work, in_order);
}

}  // namespace fles::io
