#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace fles::io {

/// Makes TOML of what people type for it. Outside quotes and comments, letters become lower case, and the decimal
/// comma of a number that stands alone, as in `z = 30,5`, becomes a point. Lines and columns stay where they are.
[[nodiscard]] std::string as_strict_toml(std::string text);

/// Throws FileError for a key like `a.b.c` with very many parts. toml++ would overflow the stack on it.
void check_key_depth(std::string_view text, const std::filesystem::path& origin);

}  // namespace fles::io
