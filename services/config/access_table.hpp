#pragma once

#include "io/text/toml_table.hpp"
#include "services/config/access.hpp"

namespace fles::farm {

/// Reads the key files too, relative to `file`. Throws FileError.
[[nodiscard]] Access read_access(const io::TomlTable& root, const std::filesystem::path& file);

/// It names the key files, and holds no key.
[[nodiscard]] toml::table table_of(const Access& access);

}  // namespace fles::farm
