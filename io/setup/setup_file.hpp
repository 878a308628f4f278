#pragma once

#include <filesystem>
#include <string_view>

#include "reco/detector/setup.hpp"

namespace fles::io {

/// Reads and validates a setup.toml, with the field map that it names relative to itself. Throws FileError.
[[nodiscard]] Setup read_setup(const std::filesystem::path& path);

/// The same for a text from setup_text(), with this map in place of the one that it names.
[[nodiscard]] Setup parse_setup(std::string_view text, const std::filesystem::path& origin, const FieldMap& map);

}  // namespace fles::io
