#pragma once

#include <filesystem>

#include "reco/detector/setup.hpp"

namespace fles::io {

/// Reads and validates a setup.toml, with the field map that it names relative to itself. Throws FileError.
[[nodiscard]] Setup read_setup(const std::filesystem::path& path);

}  // namespace fles::io
