#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace fles::opencl {

struct Device {
  void* id;  ///< A cl_device_id.
  std::string name;
  bool is_gpu;
  std::string flaw;  ///< Why it cannot give the bits of the other back ends; empty if it can.
};

/// Those of all platforms. Throws BackendError if there is no OpenCL library.
[[nodiscard]] std::vector<Device> list_devices();

/// `wanted` is as Resources::opencl_device. Throws BackendError, with the list, if no sound device matches.
[[nodiscard]] Device choose_device(const std::vector<Device>& devices, const std::string& wanted);

}  // namespace fles::opencl
