#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <string>
#include <type_traits>

// The OpenCL library is loaded when it is first needed, so the program starts on a machine without one.
namespace fles::opencl {

/// Throws BackendError.
[[nodiscard]] void* find_function(const char* name);

/// An OpenCL function, to be called as usual: FLES_CL(clFinish)(queue).
#define FLES_CL(name) reinterpret_cast<decltype(&(name))>(fles::opencl::find_function(#name))

/// Throws BackendError unless the status is CL_SUCCESS.
void check(cl_int status, const char* action);

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int (*)(Handle)>;

/// Calls a function that makes an object and reports its status through its last argument.
template <class Make, class Handle, class... Arguments>
Owned<Handle> create(const char* action, Make make, cl_int (*release)(Handle), Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  Owned<Handle> object(make(arguments..., &status), release);
  check(status, action);
  return object;
}

/// Calls one of the functions that tell a text's length first.
template <class Query, class... Arguments>
std::string query_text(Query query, Arguments... arguments) {
  std::size_t size = 0;
  check(query(arguments..., 0, nullptr, &size), "answer a query");
  std::string text(size, '\0');
  check(query(arguments..., size, text.data(), nullptr), "answer a query");
  return text.substr(0, text.find('\0'));
}

}  // namespace fles::opencl
