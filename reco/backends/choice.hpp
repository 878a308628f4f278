#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "reco/backends/cpu.hpp"
#include "reco/chain/plan.hpp"
#include "reco/fitter.hpp"
#include "reco/gpus.hpp"

namespace fles {

/// An executor that one thread drives.
struct Seat {
  std::unique_ptr<Executor> executor;
  std::size_t batch_hits;  ///< It takes windows until it has this many hits.
  int gpu = kNoGpu;
};

struct BackendChoice {
  Backend backend;
  std::string description;
  int threads;
  std::vector<Seat> seats;  ///< GPUs first.

  [[nodiscard]] std::vector<int> gpu_of_each_seat() const;
};

/// What runs on the CPU with these resources, whatever else they name. Throws BackendError if it is absent.
[[nodiscard]] CpuCode cpu_code(const Resources& resources);
[[nodiscard]] std::string describe(const CpuCode& code);
/// Throws std::invalid_argument for an impossible number.
[[nodiscard]] int thread_count(const Resources& resources);

/// Throws BackendError if what was asked for is absent. CPU seats in double precision can only fit.
[[nodiscard]] BackendChoice choose_backend(const Plan& plan, const Resources& resources,
                                           Precision precision = Precision::kSingle);

}  // namespace fles
