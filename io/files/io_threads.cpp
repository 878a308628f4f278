#include "io/files/io_threads.hpp"

#include <algorithm>
#include <utility>

namespace fles::io {

IoThreads::IoThreads(int threads) : threads_(static_cast<std::size_t>(std::clamp(threads, 1, kMostIoThreads))) {}

void IoThreads::for_each(std::size_t items, const ItemWork& work, const ItemWork& in_order) {
  while (others_.size() + 1 < std::min(threads_, items)) {
    others_.emplace_back([this, thread = static_cast<int>(others_.size()) + 1](const std::stop_token& stop) {
      std::unique_lock lock(mutex_);
      while (has_work_.wait(lock, stop, [this] { return has_item(); })) take_items(thread, lock);
    });
  }
  std::unique_lock lock(mutex_);
  work_ = &work;
  in_order_ = in_order ? &in_order : nullptr;
  items_ = items;
  next_ = done_ = 0;
  if (items > 1) has_work_.notify_all();
  take_items(0, lock);
  item_done_.wait(lock, [this] { return done_ == next_; });
  items_ = 0;
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

void IoThreads::take_items(int thread, std::unique_lock<std::mutex>& lock) {
  const auto unlocked = [&](const ItemWork& step, std::size_t item) {
    lock.unlock();
    std::exception_ptr thrown;
    try {
      step(item, thread);
    } catch (...) {
      thrown = std::current_exception();
    }
    lock.lock();
    if (!error_) error_ = std::move(thrown);
  };
  while (has_item()) {
    const std::size_t item = next_++;
    unlocked(*work_, item);
    if (in_order_ != nullptr) {
      item_done_.wait(lock, [&] { return done_ == item; });
      if (!error_) unlocked(*in_order_, item);
    }
    ++done_;
    item_done_.notify_all();
  }
}

}  // namespace fles::io
