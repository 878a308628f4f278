#pragma once

#include <filesystem>

#include "cli/inspect/description.hpp"

namespace fles::inspect {

/// Reads a file or folder to its end with the program's own readers. Its content tells what it is, never its name.
[[nodiscard]] Description describe(const std::filesystem::path& path);

}  // namespace fles::inspect
