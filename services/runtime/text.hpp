#pragma once

#include <string>
#include <string_view>

namespace fles::farm {

/// A peer's words as one line of valid UTF-8 that cannot steer a terminal. Any other byte is spelt out, as in `\x1b`.
[[nodiscard]] std::string printable(std::string_view words);

}  // namespace fles::farm
