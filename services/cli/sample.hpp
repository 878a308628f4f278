#pragma once

#include <filesystem>

namespace fles::cli {

/// The sample beside an installed program, or else that of the source tree.
inline std::filesystem::path sample_folder() {
  const auto installed = std::filesystem::read_symlink("/proc/self/exe").parent_path() / FLES_INSTALLED_SAMPLE_DIR;
  return std::filesystem::exists(installed) ? installed.lexically_normal() : FLES_SAMPLE_DIR;
}

}  // namespace fles::cli
