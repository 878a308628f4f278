#pragma once

#include <string>
#include <string_view>

namespace fles::farm {

/// A peer's words as one line of valid UTF-8 that cannot steer a terminal. Control characters are spelt out, as in
/// `\x1b`, and bytes that are not UTF-8 become U+FFFD.
[[nodiscard]] std::string printable(std::string_view words);

}  // namespace fles::farm
