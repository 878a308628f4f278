#include "services/runtime/text.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>

namespace fles::farm {
namespace {

/// The length of the printable character with which `words` begin, or zero.
std::size_t printable_length(std::string_view words) {
  const auto lead = static_cast<unsigned char>(words.front());
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length == 0) return lead >= ' ' && lead <= '~' ? 1 : 0;
  if (length == 1 || length > 4 || length > words.size()) return 0;

  char32_t code = lead & (0x7FU >> length);
  for (const unsigned char byte : words.substr(1, length - 1)) {
    if (std::countl_one(byte) != 1) return 0;
    code = code << 6U | (byte & 0x3FU);
  }
  // Below these lie the overlong forms, and the second set of control characters.
  constexpr std::array<char32_t, 5> kLeast{0, 0, 0xA0, 0x800, 0x10000};
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code >= kLeast[length] && code <= 0x10FFFF && !surrogate ? length : 0;
}

}  // namespace

std::string printable(std::string_view words) {
  std::string text;
  while (!words.empty()) {
    if (const std::size_t length = printable_length(words); length > 0) {
      text += words.substr(0, length);
      words.remove_prefix(length);
    } else {
      text += fmt::format("\\x{:02x}", static_cast<unsigned char>(words.front()));
      words.remove_prefix(1);
    }
  }
  return text;
}

}  // namespace fles::farm
