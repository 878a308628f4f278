#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "reco/backends/executor.hpp"
#include "reco/chain/plan.hpp"
#include "reco/fitter.hpp"

namespace fles {

/// An executor that one thread drives.
struct Seat {
  std::unique_ptr<Executor> executor;
  std::size_t batch_hits;  ///< It takes windows until it has this many hits.
};

struct BackendChoice {
  Backend backend;
  std::string description;
  int threads;
  std::vector<Seat> seats;  ///< GPUs first.
};

/// Throws BackendError if what was asked for is absent. CPU seats in double precision can only fit.
[[nodiscard]] BackendChoice choose_backend(const Plan& plan, const Resources& resources,
                                           Precision precision = Precision::kSingle);

}  // namespace fles
