#pragma once

#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <mutex>

#include "python/core/columns.hpp"
#include "reco/menu.hpp"
#include "reco/reconstructor.hpp"

// The module fles._core. python/fles/_core.pyi has its types.
namespace fles::python {

struct Options {
  Settings settings;
  Resources resources;
};

/// For a class that takes one call at a time. Other threads of the interpreter go on meanwhile.
template <class Object>
class Guarded {
 public:
  template <class... Arguments>
  explicit Guarded(const Arguments&... arguments) : object_(arguments...) {}

  template <class Work>
  auto with(const Work& work) {
    const nb::gil_scoped_release released;
    const std::scoped_lock lock(mutex_);
    return work(object_);
  }

 private:
  std::mutex mutex_;
  Object object_;
};

using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

/// Throws std::invalid_argument for a name that is neither.
[[nodiscard]] std::optional<Keep> keep_of(const std::optional<std::string>& name);

void bind_files(nb::module_& core);
void bind_pipeline(nb::module_& core);
void bind_particles(nb::module_& core);

}  // namespace fles::python
