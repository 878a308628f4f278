#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "reco/gpus.hpp"
#include "reco/reconstructor.hpp"

namespace fles {

/// The threads of some Resources: a TBB arena for each of their groups of CPUs. Work is done at numbered seats. A seat
/// always runs on the CPUs of one group, so the memory that it has touched first stays near. Make one call at a time.
class Team {
 public:
  /// Throws std::invalid_argument for an impossible number of threads or group.
  explicit Team(const Resources& resources);
  /// With a seat for each element, which names the GPU that it drives, or kNoGpu.
  Team(const Resources& resources, std::span<const int> gpu_of_seat);
  ~Team();
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  /// The number of seats.
  [[nodiscard]] std::size_t size() const;

  void on_each_seat(const std::function<void(std::size_t seat)>& work);
  /// Each seat takes the next item when it is free. If one throws, the rest may be left undone.
  void for_each(std::size_t items, const std::function<void(std::size_t item, std::size_t seat)>& work);
  /// Runs it on this thread, and keeps its parallel algorithms to the first group's number of threads.
  void execute(const std::function<void()>& work);

 private:
  struct Groups;
  std::unique_ptr<Groups> groups_;
};

/// Calls `work` with a seat's worker. That is made on first use, so by the seat's own thread, and made anew after an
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
