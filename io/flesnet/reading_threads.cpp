#include "io/flesnet/reading_threads.hpp"

#include <utility>

namespace fles::io::flesnet {

ReadingThreads::ReadingThreads(int threads) {
  for (int thread = 1; thread < threads; ++thread) {
    threads_.emplace_back([this](const std::stop_token& stop) {
      std::unique_lock lock(mutex_);
      while (started_.wait(lock, stop, [this] { return next_ < items_; })) take_items(lock);
    });
  }
}

void ReadingThreads::for_each(std::size_t items, const std::function<void(std::size_t item)>& work) {
  std::unique_lock lock(mutex_);
  work_ = &work;
  items_ = items;
  next_ = done_ = 0;
  if (items > 1) started_.notify_all();
  take_items(lock);
  finished_.wait(lock, [this] { return done_ == items_; });
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

void ReadingThreads::take_items(std::unique_lock<std::mutex>& lock) {
  while (next_ < items_) {
    const std::size_t item = next_++;
    lock.unlock();
    std::exception_ptr error;
    try {
      (*work_)(item);
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    if (error) error_ = std::move(error);
    if (++done_ == items_) finished_.notify_one();
  }
}

}  // namespace fles::io::flesnet
