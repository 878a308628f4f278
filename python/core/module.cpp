#include <exception>

#include "io/files/file_error.hpp"
#include "io/setup/settings_file.hpp"
#include "python/core/bindings.hpp"
#include "reco/analysis.hpp"

namespace fles::python {
namespace {

/// Unlike nanobind's own, it takes messages that quote bytes of a damaged file.
template <class Error>
void translate(nb::handle type) {
  const auto raise = [](const std::exception_ptr& thrown, void* python_type) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      PyErr_SetObject(static_cast<PyObject*>(python_type), text_of(error.what()).ptr());
    }
  };
  nb::register_exception_translator(raise, type.ptr());
}

template <class Error>
void add_error(nb::module_& core, const std::string& name, PyObject* base) {
  const nb::handle type = PyErr_NewException(("fles." + name).c_str(), base, nullptr);
  core.attr(name.c_str()) = type;
  translate<Error>(type);
}

template <class Value>
Value known(std::optional<Value> value, const std::string& name, const std::vector<std::string>& names) {
  if (value) return *value;
  std::string message = "'" + name + "' is not one of";
  for (const std::string& other : names) message.append(other == names.front() ? " " : ", ").append(other);
  throw std::invalid_argument(message);
}

void make_options(Options* place, const std::optional<std::filesystem::path>& settings, const std::string& finder,
                  const std::string& backend, int threads, std::vector<int> gpus) {
  // The interpreter's threads are not ours to pin.
  Options options{.settings = {},
                  .resources = {.backend = known(backend_named(backend), backend, backend_names()),
                                .threads = threads,
                                .gpus = std::move(gpus),
                                .pin = false}};
  if (settings) io::read_settings(*settings, options.settings);
  options.settings.method = known(finder_named(finder), finder, finder_names());
  new (place) Options(std::move(options));
}

void bind_all(nb::module_& core) {
  using nb::literals::operator""_a;
  core.attr("version") = FLES_VERSION;
  for (const auto& [name, range] : {std::pair{"track_variables", kOfTrack}, {"candidate_variables", kOfCandidate}})
    core.attr(name) =
        std::vector<std::string>(kVariableNames.begin() + range.first, kVariableNames.begin() + range.end);
  translate<std::invalid_argument>(PyExc_ValueError);
  add_error<io::FileError>(core, "FileError", PyExc_OSError);
  add_error<BackendError>(core, "BackendError", PyExc_RuntimeError);
  nb::class_<Options>(core, "Options", "The finder's settings, and where the work runs.")
      .def("__init__", &make_options, nb::kw_only(), "settings"_a = nb::none(), "finder"_a = "ca", "backend"_a = "auto",
           "threads"_a = 0, "gpus"_a = std::vector<int>());
  add_error<AnalysisError>(core, "AnalysisError", PyExc_RuntimeError);
  bind_files(core);
  bind_pipeline(core);
  bind_particles(core);
}

}  // namespace
}  // namespace fles::python

NB_MODULE(_core, core) { fles::python::bind_all(core); }  // NOLINT: the macro's own code.
