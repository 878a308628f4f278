#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>

#include "reco/data/time.hpp"

// Numbers from and to decimal text. Floats are correctly rounded, and integers and times are exact.
// The inline parts take the short plain numbers that fill a hit file; the rest takes every other spelling.
namespace fles::io {

namespace detail {

bool parse_any(std::string_view text, char point, float& value);
bool parse_any(std::string_view text, char point, double& value);
bool parse_any(std::string_view text, char point, std::int64_t& value);
bool parse_any(std::string_view text, char point, std::uint64_t& value);
bool parse_any(std::string_view text, char point, Time& value);

/// So many digits cannot overflow 64 bits.
inline constexpr std::size_t kSafeDigits = 19;

/// Moves the leading digits of `text` to the end of `number`, and returns how many they were.
inline std::size_t take_digits(std::string_view& text, std::uint64_t& number) {
  std::size_t count = 0;
  for (; count < text.size(); ++count) {
    const auto digit = static_cast<unsigned char>(text[count] - '0');
    if (digit > 9) break;
    number = number * 10 + digit;
  }
  text.remove_prefix(count);
  return count;
}

inline bool take(std::string_view& text, char character) {
  const bool found = text.starts_with(character);
  text.remove_prefix(found ? 1 : 0);
  return found;
}

/// digits / 10^places. If both are exact in `Real`, the division rounds only once, and so correctly (Clinger, 1990).
template <std::floating_point Real>
bool divide_exactly(std::uint64_t digits, std::size_t places, Real& value) {
  static constexpr std::array<Real, 11> kPowers{1, 1e1F, 1e2F, 1e3F, 1e4F, 1e5F, 1e6F, 1e7F, 1e8F, 1e9F, 1e10F};
  if (digits >> std::numeric_limits<Real>::digits != 0 || places >= kPowers.size()) return false;
  value = static_cast<Real>(static_cast<std::int64_t>(digits)) / kPowers[places];
  return true;
}

template <std::floating_point Real>
bool parse_plain(std::string_view text, char point, Real& value) {
  static constexpr std::array<Real, 2> kSigns{1, -1};  // A branch on the sign would be mispredicted half the time.
  const Real sign = kSigns[take(text, '-') ? 1 : 0];
  std::uint64_t digits = 0;
  const std::size_t whole = take_digits(text, digits);
  std::size_t places = take(text, point) ? take_digits(text, digits) : 0;
  if (whole == 0 || whole + places > kSafeDigits) return false;
  if (!text.empty()) {
    std::uint64_t shift = 0;
    if (!take(text, 'e') || !take(text, '-') || take_digits(text, shift) != 2 || !text.empty()) return false;
    places += shift;
  }
  if (!divide_exactly(digits, places, value)) return false;
  value *= sign;
  return true;
}

template <std::integral Integer>
bool parse_plain(std::string_view text, char /*point*/, Integer& value) {
  const bool negative = std::is_signed_v<Integer> && take(text, '-');
  std::uint64_t digits = 0;
  const std::size_t count = take_digits(text, digits);
  value = static_cast<Integer>(negative ? -digits : digits);
  return count > 0 && count <= std::numeric_limits<Integer>::digits10 && text.empty();
}

inline bool parse_plain(std::string_view text, char point, Time& value) {
  std::uint64_t ns = 0;
  std::uint64_t digits = 0;
  const std::size_t whole = take_digits(text, ns);
  const std::size_t places = take(text, point) ? take_digits(text, digits) : 0;
  value.ns = static_cast<std::int64_t>(ns);
  return whole > 0 && whole <= kSafeDigits && ns < kMaxTimeNs && text.empty() &&
         divide_exactly(digits, places, value.fraction);
}

}  // namespace detail

[[nodiscard]] std::string_view trimmed(std::string_view text);

/// Reads a float, double, std::int64_t, std::uint64_t or Time, with `point` as the decimal mark. False if the text is
/// no such number: an integer may be written "12.0" or "1.2e1", but must be whole and in range.
template <class Number>
[[nodiscard]] bool parse_number(std::string_view text, Number& value, char point = '.') {
  return detail::parse_plain(text, point, value) || detail::parse_any(trimmed(text), point, value);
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
