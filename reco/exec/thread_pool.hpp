#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <thread>

#include "reco/exec/gpus.hpp"
#include "reco/reconstructor.hpp"

namespace fles {

/// Throws std::invalid_argument for an impossible number.
[[nodiscard]] int thread_count(const Resources& resources);

/// The threads of some Resources: a TBB arena for each of their groups of CPUs. Work is done at numbered slots. A slot
/// always runs on the CPUs of one group, so the memory that it has touched first stays near. Make one call at a time.
class ThreadPool {
 public:
  /// Throws std::invalid_argument for an impossible number of threads or group.
  explicit ThreadPool(const Resources& resources);
  /// With a slot for each element, which names the GPU that it drives, or kNoGpu.
  ThreadPool(const Resources& resources, std::span<const int> gpu_of_slot);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  /// The number of slots.
  [[nodiscard]] std::size_t size() const;

  void on_each_slot(const std::function<void(std::size_t slot)>& work);
  /// Each slot takes the next item when it is free. If one throws, the rest may be left undone.
  void for_each(std::size_t items, const std::function<void(std::size_t item, std::size_t slot)>& work);
  /// Runs it on this thread, and keeps its parallel algorithms to the first group's number of threads.
  void execute(const std::function<void()>& work);

 private:
  struct Groups;
  std::unique_ptr<Groups> groups_;
};

/// For work that goes on beside the caller's: a thread of its own for each slot, on the CPUs that a ThreadPool would
/// give it. `work` must not throw.
[[nodiscard]] std::vector<std::jthread> start_slot_threads(
    const Resources& resources, std::span<const int> gpu_of_slot,
    const std::function<void(const std::stop_token&, std::size_t slot)>& work);

/// Calls `work` with a slot's worker. That is made on first use, so by the slot's own thread, and made anew after an
/// exception, which may have left it in any state.
template <class Worker, class Shared, class Work>
void with_worker(std::unique_ptr<Worker>& worker, Shared* shared, const Work& work) {
  if (!worker) worker = std::make_unique<Worker>(shared);
  try {
    work(*worker);
  } catch (...) {
    worker.reset();
    throw;
  }
}

}  // namespace fles
