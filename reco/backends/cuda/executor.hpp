#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "reco/exec/executor.hpp"
#include "reco/exec/gpus.hpp"

namespace fles {

struct Gpu {
  int number;
  std::string name;
  std::size_t free_bytes;
};

struct GpuSearch {
  std::vector<Gpu> gpus;  ///< Those that can run this build's code.
  std::string why_none;
};

/// Looks at the GPUs with these numbers, or at all if there are none. Each named one must be usable.
[[nodiscard]] GpuSearch find_gpus(const std::vector<int>& numbers);

/// The places of those GPUs, usable or not. Unlike find_gpus(), it creates no context on any.
[[nodiscard]] std::vector<GpuAddress> locate_gpus(const std::vector<int>& numbers);

/// A stream of its own on that GPU. Its calls throw BackendError.
[[nodiscard]] std::unique_ptr<Executor> make_cuda_executor(int gpu);

}  // namespace fles
