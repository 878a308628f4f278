#pragma once

#include <filesystem>

namespace fles::cli {

/// The setup beside an installed program, or else config/setup.toml of the source tree.
inline std::filesystem::path shipped_setup() {
  const auto installed = std::filesystem::read_symlink("/proc/self/exe").parent_path() / FLES_INSTALLED_SETUP;
  return std::filesystem::exists(installed) ? installed.lexically_normal() : FLES_SOURCE_SETUP;
}

}  // namespace fles::cli
