#include "reco/backends/opencl/api.hpp"

#include <dlfcn.h>

#include "reco/reconstructor.hpp"

namespace fles::opencl {
namespace {

void* load_library() {
  void* const library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw BackendError(std::string("the opencl back end is not available: ") + dlerror());
  return library;
}

std::string name_of_status(cl_int status) {
  switch (status) {
    case CL_DEVICE_NOT_AVAILABLE:
      return "the device is not available";
    case CL_COMPILER_NOT_AVAILABLE:
      return "the driver has no compiler";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_OUT_OF_RESOURCES:
      return "the device is out of memory or other resources";
    case CL_OUT_OF_HOST_MEMORY:
      return "out of memory";
    default:
      return "error " + std::to_string(status) + " of CL/cl.h";
  }
}

}  // namespace

void* find_function(const char* name) {
  static void* const kLibrary = load_library();
  void* const function = dlsym(kLibrary, name);
  if (function == nullptr) throw BackendError(std::string("the OpenCL library lacks ") + name);
  return function;
}

void check(cl_int status, const char* action) {
  if (status != CL_SUCCESS)
    throw BackendError(std::string("OpenCL could not ") + action + ": " + name_of_status(status));
}

}  // namespace fles::opencl
