#include "io/files/io_threads.hpp"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace fles::io {

void for_each_on_threads(std::size_t items, int threads, const ItemWork& work, const ItemWork& in_order) {
  std::mutex mutex;
  std::condition_variable turn_changed;
  std::size_t next = 0;
  std::size_t turn = 0;
  std::exception_ptr error;
  const auto take_items = [&](int thread) {
    std::unique_lock lock(mutex);
    const auto unlocked = [&](const ItemWork& step, std::size_t item) {
      lock.unlock();
      std::exception_ptr thrown;
      try {
        step(item, thread);
      } catch (...) {
        thrown = std::current_exception();
      }
      lock.lock();
      if (!error) error = std::move(thrown);
    };
    while (next < items && !error) {
      const std::size_t item = next++;
      unlocked(work, item);
      if (!in_order) continue;
      turn_changed.wait(lock, [&] { return turn == item; });
      if (!error) unlocked(in_order, item);
      ++turn;
      turn_changed.notify_all();
    }
  };
  std::vector<std::jthread> others;
  for (int thread = 1; thread < std::min(threads, kMostIoThreads) && std::cmp_less(thread, items); ++thread)
    others.emplace_back(take_items, thread);
  take_items(0);
  others.clear();
  if (error) std::rethrow_exception(error);
}

}  // namespace fles::io
