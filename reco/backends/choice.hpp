#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "reco/backends/cpu/executor.hpp"
#include "reco/exec/gpus.hpp"
#include "reco/exec/thread_pool.hpp"
#include "reco/fitter.hpp"
#include "reco/tracking/chain/plan.hpp"

namespace fles {

/// An executor that one thread drives.
struct ExecutorSlot {
  std::unique_ptr<Executor> executor;
  std::size_t batch_hits;  ///< It takes windows until it has this many hits.
  int gpu = kNoGpu;
};

struct BackendChoice {
  Backend backend;
  std::string description;
  int threads;
  std::vector<ExecutorSlot> slots;  ///< GPUs first.
  std::string gpu_description{};    ///< Of those alone.

  [[nodiscard]] std::vector<int> gpu_of_each_slot() const;
};

/// How a GPU is kept busy: while some streams compute, the others' threads load and collect.
struct GpuLoad {
  int streams = 16;
  std::size_t batch_hits = 1 << 20;
  std::size_t hits_at_once = 26'000'000;  ///< In all streams, which bounds the memory that a large GPU gives.
  std::size_t bytes_per_hit = 2560;  ///< What a stream takes for each hit of a batch, with its lists at their longest.
  double streams_per_thread = 1;     ///< Each has a thread of its own, which may sleep most of the time.
};

/// What runs on the CPU with these resources, whatever else they name. Throws BackendError if it is absent.
[[nodiscard]] CpuCode cpu_code(const Resources& resources);
[[nodiscard]] std::string describe(const CpuCode& code);

/// For work whose data lie with the host, and would seldom repay their way to a GPU: it takes one only if asked to.
[[nodiscard]] BackendChoice choose_for_host_data(const Resources& resources);

/// Throws BackendError if what was asked for is absent. The precision only changes the description.
[[nodiscard]] BackendChoice choose_backend(const Plan& plan, const Resources& resources,
                                           Precision precision = Precision::kSingle, GpuLoad load = {});

}  // namespace fles
