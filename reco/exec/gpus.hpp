#pragma once

#include <vector>

namespace fles {

struct Resources;

inline constexpr int kNoGpu = -1;

/// A GPU's number, and its place on the PCI bus.
struct GpuAddress {
  int number;
  int domain;
  int bus;
  int device;
};

/// Of the GPUs that a Reconstructor with these resources would use.
[[nodiscard]] std::vector<GpuAddress> gpu_addresses(const Resources& resources);

}  // namespace fles
