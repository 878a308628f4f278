#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "io/text/short_numbers.hpp"
#include "reco/data/time.hpp"

// Numbers from and to decimal text. Floats are correctly rounded, and integers and times are exact.
namespace fles::io {

namespace detail {

bool parse_any(std::string_view text, char point, float& value);
bool parse_any(std::string_view text, char point, double& value);
bool parse_any(std::string_view text, char point, std::int64_t& value);
bool parse_any(std::string_view text, char point, std::uint64_t& value);
bool parse_any(std::string_view text, char point, Time& value);

}  // namespace detail

[[nodiscard]] inline std::string_view trimmed(std::string_view text) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

/// Reads a float, double, std::int64_t, std::uint64_t or Time, with `point` as the decimal mark. False if the text is
/// no such number: an integer may be written "12.0" or "1.2e1", but must be whole and in range.
template <class Number>
[[nodiscard, gnu::always_inline]] inline bool parse_number(std::string_view text, Number& value, char point = '.') {
  return detail::parse_short(text, point, value) || detail::parse_any(trimmed(text), point, value);
}

/// Whether the text is like "12.000", which is twelve to some and twelve thousand to others. It is no integer.
[[nodiscard]] bool may_be_grouped(std::string_view text, char point);

/// No number or time takes more characters.
inline constexpr std::size_t kMaxNumberLength = 80;

/// Writes the shortest plain decimal that reads back as `time`, and returns its end.
char* format_time(char* out, Time time);

/// A number for a message.
[[nodiscard]] std::string to_text(double value);

}  // namespace fles::io
