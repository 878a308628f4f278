#include "reco/backends/opencl/devices.hpp"

#include <algorithm>

#include "reco/backends/opencl/api.hpp"
#include "reco/reconstructor.hpp"

namespace fles::opencl {
namespace {

template <class T>
T property(cl_device_id device, cl_device_info name) {
  T value{};
  check(FLES_CL(clGetDeviceInfo)(device, name, sizeof(value), &value, nullptr), "query a device");
  return value;
}

std::string flaw_of(cl_device_id device) {
  const auto arithmetic = property<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG);
  if ((arithmetic & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) == 0) return "it rounds divisions and roots inexactly";
  if ((arithmetic & CL_FP_DENORM) == 0) return "it has no denormal numbers";
  if ((arithmetic & CL_FP_ROUND_TO_NEAREST) == 0) return "it does not round to nearest";
  if ((arithmetic & CL_FP_INF_NAN) == 0) return "it has no infinities";
  if (property<cl_bool>(device, CL_DEVICE_ENDIAN_LITTLE) == CL_FALSE) return "it is big-endian";
  return "";
}

/// Calls one of the functions that tell a list's length first. They report an empty list as an error.
template <class Id, class List, class... Arguments>
std::vector<Id> ids_from(List list, Arguments... arguments) {
  cl_uint count = 0;
  if (list(arguments..., 0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Id> ids(count);
  check(list(arguments..., count, ids.data(), nullptr), "list its devices");
  return ids;
}

}  // namespace

std::vector<Device> list_devices() {
  std::vector<Device> devices;
  for (cl_platform_id platform : ids_from<cl_platform_id>(FLES_CL(clGetPlatformIDs))) {
    for (cl_device_id id : ids_from<cl_device_id>(FLES_CL(clGetDeviceIDs), platform, CL_DEVICE_TYPE_ALL)) {
      devices.push_back({id, query_text(FLES_CL(clGetDeviceInfo), id, CL_DEVICE_NAME),
                         (property<cl_device_type>(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0, flaw_of(id)});
    }
  }
  return devices;
}

Device choose_device(const std::vector<Device>& devices, const std::string& wanted) {
  const std::string absent = "the opencl back end is not available: ";
  if (devices.empty()) throw BackendError(absent + "no device was found; install a driver, such as PoCL for the CPU");

  const bool by_number = !wanted.empty() && std::ranges::all_of(wanted, [](char c) { return c >= '0' && c <= '9'; });
  const Device* best = nullptr;
  std::string listed;
  for (std::size_t number = 0; number < devices.size(); ++number) {
    const Device& device = devices[number];
    const bool matches = by_number ? wanted == std::to_string(number) : device.name.find(wanted) != std::string::npos;
    if (matches && device.flaw.empty() && (best == nullptr || (device.is_gpu && !best->is_gpu))) best = &device;
    listed += "; " + std::to_string(number) + " is " + device.name;
    if (!device.flaw.empty()) listed += ", which would change the tracks, as " + device.flaw;
  }
  if (best != nullptr) return *best;
  throw BackendError(absent + (wanted.empty() ? "no device is usable" : "no usable device matches '" + wanted + "'") +
                     listed);
}

}  // namespace fles::opencl
