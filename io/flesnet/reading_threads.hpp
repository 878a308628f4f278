#pragma once

#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace fles::io::flesnet {

/// Threads that wait for a disk or copy from the page cache. They are not TBB's, which reconstruction keeps busy.
class ReadingThreads {
 public:
  /// The caller is one of them.
  explicit ReadingThreads(int threads);

  /// Does all items, and then throws what one of them has thrown.
  void for_each(std::size_t items, const std::function<void(std::size_t item)>& work);

 private:
  void take_items(std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable_any started_;
  std::condition_variable finished_;
  const std::function<void(std::size_t)>* work_ = nullptr;
  std::size_t items_ = 0;
  std::size_t next_ = 0;
  std::size_t done_ = 0;
  std::exception_ptr error_;
  std::vector<std::jthread> threads_;  ///< Last, so that they end first.
};

}  // namespace fles::io::flesnet
