#pragma once

#include <string>

namespace fles::io {

/// Makes TOML of what people type for it. Outside quotes and comments, letters become lower case, and the decimal
/// comma of a number that stands alone, as in `z = 30,5`, becomes a point. Lines and columns stay where they are.
[[nodiscard]] std::string as_strict_toml(std::string text);

}  // namespace fles::io
