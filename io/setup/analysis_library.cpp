#include "io/setup/analysis_library.hpp"

#include <dlfcn.h>

#include <limits>
#include <map>
#include <mutex>

#include "io/files/checksum.hpp"
#include "io/files/file_error.hpp"
#include "reco/analysis.hpp"

namespace fles::io {
namespace {

using MakeAnalysis = Analysis* (*)(const Booking&);

std::uint64_t checksum_of_library(const std::filesystem::path& library) {
  return sampled_checksum(library, std::numeric_limits<std::uint32_t>::max()).value_or(0);
}

/// It stays loaded, since its objects and exceptions may be anywhere.
MakeAnalysis load_library(const std::filesystem::path& library, std::uint64_t checksum) {
  struct Loaded {
    std::uint64_t checksum;
    MakeAnalysis make;
  };
  static std::mutex mutex;
  static std::map<std::filesystem::path, Loaded> loaded;
  const std::scoped_lock lock(mutex);
  if (const auto known = loaded.find(library); known != loaded.end()) {
    if (known->second.checksum == checksum) return known->second.make;
    throw FileError(library, "it has changed since this process loaded it; start anew, or give it another name");
  }
  if (checksum_of_library(library) != checksum) throw FileError(library, "it has changed since the menu was read");
  void* const handle = ::dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) throw std::runtime_error(::dlerror());  // NOLINT(concurrency-mt-unsafe): glibc's is safe.
  const auto layout = reinterpret_cast<std::uint64_t (*)()>(::dlsym(handle, "fles_analysis_layout"));
  const auto make = reinterpret_cast<MakeAnalysis>(::dlsym(handle, "fles_make_analysis"));
  if (layout == nullptr || make == nullptr || layout() != kAnalysisLayout) {
    ::dlclose(handle);
    throw FileError(library, make == nullptr ? "it has no analysis; name the class with FLES_ANALYSIS()"
                                             : "it was built for another version of fles; build it again");
  }
  return (loaded[library] = {checksum, make}).make;
}

}  // namespace

void take_code_from(const std::filesystem::path& library, AnalysisSettings& analysis) {
  analysis.checksum = checksum_of_library(library);
  analysis.make = [library, checksum = analysis.checksum](const Booking& booking) {
    return std::unique_ptr<Analysis>(load_library(library, checksum)(booking));
  };
}

}  // namespace fles::io
