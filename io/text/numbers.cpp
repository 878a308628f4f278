#include "io/text/numbers.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>
#include <span>
#include <system_error>

namespace fles::io {
namespace {

using detail::take;

template <class Number>
std::errc from_all_chars(std::string_view text, Number& value) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return end == text.data() + text.size() ? error : std::errc::invalid_argument;
}

std::string_view take_digit_text(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

/// Whether the sign, if there is one, is a minus.
bool take_sign(std::string_view& text) { return !take(text, '+') && take(text, '-'); }

/// A number with its exponent worked in, and without any rounding.
struct Decimal {
  bool negative = false;
  std::uint64_t whole = 0;
  std::string fraction;  ///< The digits behind the point, without zeros at the end.
};

std::optional<Decimal> parse_decimal(std::string_view text, char point) {
  constexpr std::int64_t kLargestExponent = 400;
  Decimal number;
  number.negative = take_sign(text);
  std::string digits(take_digit_text(text));
  auto whole_digits = std::ssize(digits);
  if (take(text, point)) digits += take_digit_text(text);
  if (digits.empty()) return std::nullopt;
  if (take(text, 'e') || take(text, 'E')) {
    const bool downwards = take_sign(text);
    std::int64_t exponent = 0;
    if (from_all_chars(take_digit_text(text), exponent) != std::errc{} || exponent > kLargestExponent) {
      return std::nullopt;
    }
    whole_digits += downwards ? -exponent : exponent;
  }
  if (!text.empty()) return std::nullopt;

  if (whole_digits < 1) digits.insert(0, static_cast<std::size_t>(1 - whole_digits), '0');
  const auto split = static_cast<std::size_t>(std::max<std::ptrdiff_t>(whole_digits, 1));
  if (digits.size() < split) digits.resize(split, '0');
  if (from_all_chars(std::string_view(digits).substr(0, split), number.whole) != std::errc{}) return std::nullopt;
  number.fraction = digits.substr(split);
  number.fraction.erase(number.fraction.find_last_not_of('0') + 1);
  return number;
}

/// Turns the digits of a fraction f, the last of which is not 0, into those of 1 - f.
void complement(std::span<char> digits) {
  for (char& digit : digits) digit = static_cast<char>('9' - digit + '0');
  ++digits.back();
}

std::optional<Decimal> parse_whole(std::string_view text, char point) {
  std::optional<Decimal> number = parse_decimal(text, point);
  if (!number || !number->fraction.empty() || may_be_grouped(text, point)) return std::nullopt;
  return number;
}

template <class Real>
bool parse_real(std::string_view text, char point, Real& value) {
  if (take(text, '+') && text.starts_with('-')) return false;
  std::string respelled;
  if (point != '.') {
    // A full stop may be between thousands here, unless the number has an exponent.
    if (text.find('.') != std::string_view::npos && text.find_first_of("eE") == std::string_view::npos) return false;
    respelled = text;
    std::replace(respelled.begin(), respelled.end(), point, '.');
    text = respelled;
  }
  const std::errc error = from_all_chars(text, value);
  if (error != std::errc::result_out_of_range) return error == std::errc{};
  // Too large is an error, but too small is zero: computed field maps hold values such as 1e-60.
  long double wide = 0;
  if (from_all_chars(text, wide) != std::errc{} || std::abs(wide) > 1) return false;
  value = static_cast<Real>(wide);
  return true;
}

}  // namespace

namespace detail {

bool parse_any(std::string_view text, char point, float& value) { return parse_real(text, point, value); }

bool parse_any(std::string_view text, char point, double& value) { return parse_real(text, point, value); }

bool parse_any(std::string_view text, char point, std::int64_t& value) {
  if (from_all_chars(text, value) == std::errc{}) return true;
  const std::optional<Decimal> number = parse_whole(text, point);
  if (!number || number->whole > std::numeric_limits<std::int64_t>::max()) return false;
  value = static_cast<std::int64_t>(number->negative ? -number->whole : number->whole);
  return true;
}

bool parse_any(std::string_view text, char point, std::uint64_t& value) {
  if (from_all_chars(text, value) == std::errc{}) return true;
  const std::optional<Decimal> number = parse_whole(text, point);
  if (!number || (number->negative && number->whole != 0)) return false;
  value = number->whole;
  return true;
}

bool parse_any(std::string_view text, char point, Time& value) {
  if (parse_short(text, point, value)) return true;
  std::optional<Decimal> number = parse_decimal(text, point);
  if (!number || number->whole >= kMaxTimeNs) return false;
  value = {static_cast<std::int64_t>(number->negative ? -number->whole : number->whole), 0};
  if (number->fraction.empty()) return true;
  if (number->negative) {
    // The fraction counts upwards from the nanosecond below. Taking it on the digits avoids a second rounding.
    --value.ns;
    complement(number->fraction);
  }
  if (!parse_real("0." + number->fraction, '.', value.fraction)) return false;
  if (value.fraction == 1) value = {value.ns + 1, 0};
  return true;
}

}  // namespace detail

bool may_be_grouped(std::string_view text, char point) {
  constexpr std::size_t kGroup = 3;
  take_sign(text);
  const std::string_view leading = take_digit_text(text);
  return !leading.empty() && leading.size() <= kGroup && leading.front() != '0' && take(text, point) &&
         take_digit_text(text).size() == kGroup && text.empty();
}

[[gnu::flatten]] char* format_time(char* out, Time time) {
  char* const limit = out + kMaxNumberLength;
  if (time.fraction == 0) return std::to_chars(out, limit, time.ns).ptr;
  if (!(time.fraction > 0 && time.fraction < 1)) {
    // A broken fit must show as such in the output.
    return std::to_chars(out, limit, static_cast<double>(time.ns) + time.fraction).ptr;
  }
  const bool negative = time.ns < 0;
  if (negative) *out++ = '-';
  char* const last_digit = std::to_chars(out, limit, negative ? -(time.ns + 1) : time.ns).ptr - 1;
  // The fraction comes as "0.25", and its zero lands on the last digit of the whole part.
  const char covered = *last_digit;
  char* const end = std::to_chars(last_digit, limit, time.fraction, std::chars_format::fixed).ptr;
  *last_digit = covered;
  if (negative) complement({last_digit + 2, end});
  return end;
}

std::string to_text(double value) {
  constexpr int kDigits = 7;
  std::array<char, kMaxNumberLength> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), value, std::chars_format::general, kDigits).ptr};
}

}  // namespace fles::io
