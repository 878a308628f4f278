#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string_view>
#include <type_traits>

#include "reco/data/time.hpp"

// The fast path of parse_number(), for the short plain numbers that fill a hit file.
// Each parse_short() gives the exact result or declines.
// All is inlined by force, or else the linker may take its code from a file that is not optimised.
namespace fles::io::detail {

static_assert(std::endian::native == std::endian::little);

[[gnu::always_inline]] inline bool take(std::string_view& text, char character) {
  const bool found = text.starts_with(character);
  text.remove_prefix(found ? 1 : 0);
  return found;
}

/// Up to eight characters in one word, a byte each, as if padded with zeros on the left. Working on all at once avoids
/// a loop, whose end would often be mispredicted.
class DigitWord {
 public:
  static constexpr std::size_t kSize = 8;

  [[nodiscard, gnu::always_inline]] static bool holds(std::string_view text) {
    return !text.empty() && text.size() <= kSize;
  }

  [[gnu::always_inline]] explicit DigitWord(std::string_view text) {
    if (text.size() >= 4) {
      bytes_ = four_at(text.data()) << 8 * (kSize - text.size()) | four_at(text.data() + text.size() - 4) << 32;
    } else {
      for (const char character : text) bytes_ = bytes_ >> 8 | value_of(character) << 56;
    }
  }

  /// If the first character that is no digit is `point`, removes it. Returns the number of characters behind it.
  [[gnu::always_inline]] std::size_t remove_point(char point) {
    const std::uint64_t others = non_digits();
    if (others == 0) return 0;
    const auto place = static_cast<std::size_t>(std::countr_zero(others)) / 8;
    if ((bytes_ >> 8 * place & 0xFF) != value_of(point)) return 0;
    const std::uint64_t behind = ~std::uint64_t{0xFF} << 8 * place;
    bytes_ = (bytes_ & behind) | (bytes_ << 8 & ~behind);
    return kSize - 1 - place;
  }

  [[nodiscard, gnu::always_inline]] bool all_digits() const { return non_digits() == 0; }

  /// Joins neighbours into numbers of two digits, then of four, then of eight.
  [[nodiscard, gnu::always_inline]] std::uint64_t number() const {
    const std::uint64_t twos = (bytes_ * 10 + (bytes_ >> 8)) & 0x00FF00FF00FF00FF;
    const std::uint64_t fours = (twos * 100 + (twos >> 16)) & 0x0000FFFF0000FFFF;
    return (fours * 10000 + (fours >> 32)) & 0xFFFFFFFF;
  }

 private:
  static constexpr std::uint64_t kEachByte = 0x0101010101010101;

  [[gnu::always_inline]] static std::uint64_t value_of(char character) {
    return static_cast<std::uint8_t>(character ^ '0');
  }
  [[gnu::always_inline]] static std::uint64_t four_at(const char* text) {
    std::uint32_t four = 0;
    std::memcpy(&four, text, sizeof four);
    return four ^ static_cast<std::uint32_t>(kEachByte * '0');
  }
  /// The top bit of the first byte above 9, and perhaps of later ones.
  [[nodiscard, gnu::always_inline]] std::uint64_t non_digits() const {
    return ((bytes_ + kEachByte * (0x7F - 9)) | bytes_) & kEachByte * 0x80;
  }

  std::uint64_t bytes_ = 0;
};

/// Moves the leading digits of `text` to the end of `number`, and returns how many they were.
[[gnu::always_inline]] inline std::size_t take_digits(std::string_view& text, std::uint64_t& number) {
  std::size_t count = 0;
  for (; count < text.size() && text[count] >= '0' && text[count] <= '9'; ++count) {
    number = number * 10 + static_cast<std::uint64_t>(text[count] - '0');
  }
  text.remove_prefix(count);
  return count;
}

/// digits / 10^places. If both are exact in `Real`, the division rounds only once, and so correctly.
template <std::floating_point Real>
[[gnu::always_inline]] inline bool divide_exactly(std::uint64_t digits, std::size_t places, Real& value) {
  static constexpr std::array<Real, 11> kPowers{1, 1e1F, 1e2F, 1e3F, 1e4F, 1e5F, 1e6F, 1e7F, 1e8F, 1e9F, 1e10F};
  if (digits >> std::numeric_limits<Real>::digits != 0 || places >= kPowers.size()) return false;
  value = static_cast<Real>(static_cast<std::int64_t>(digits)) / kPowers[places];
  return true;
}

/// Removes an ending from "e-00" to "e-09", as printf writes it, and returns its digit.
[[gnu::always_inline]] inline std::size_t take_small_exponent(std::string_view& text) {
  if (text.size() < 4 || !text.substr(text.size() - 4).starts_with("e-0")) return 0;
  const auto digit = static_cast<unsigned char>(text.back() - '0');
  if (digit > 9) return 0;
  text.remove_suffix(4);
  return digit;
}

template <std::floating_point Real>
[[gnu::always_inline]] inline bool parse_short(std::string_view text, char point, Real& value) {
  if (text.empty()) return false;
  // In arithmetic, since a branch on the sign would be mispredicted half the time.
  const int negative = text.front() == '-' ? 1 : 0;
  text.remove_prefix(static_cast<std::size_t>(negative));
  const std::size_t shift = take_small_exponent(text);
  if (!DigitWord::holds(text) || text.back() == point) return false;
  DigitWord word(text);
  const std::size_t places = word.remove_point(point);
  if (!word.all_digits() || !divide_exactly(word.number(), places + shift, value)) return false;
  value *= static_cast<Real>(1 - 2 * negative);
  return true;
}

template <std::integral Integer>
[[gnu::always_inline]] inline bool parse_short(std::string_view text, char /*point*/, Integer& value) {
  const bool negative = std::is_signed_v<Integer> && take(text, '-');
  if (!DigitWord::holds(text)) return false;
  const DigitWord word(text);
  value = static_cast<Integer>(negative ? -word.number() : word.number());
  return word.all_digits();
}

[[gnu::always_inline]] inline bool parse_short(std::string_view text, char point, Time& value) {
  std::uint64_t ns = 0;
  std::uint64_t digits = 0;
  const std::size_t whole = take_digits(text, ns);
  const std::size_t places = take(text, point) ? take_digits(text, digits) : 0;
  value.ns = static_cast<std::int64_t>(ns);
  return whole > 0 && whole <= std::numeric_limits<std::uint64_t>::digits10 && ns < kMaxTimeNs && text.empty() &&
         divide_exactly(digits, places, value.fraction);
}

}  // namespace fles::io::detail
