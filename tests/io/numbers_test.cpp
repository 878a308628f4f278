#include "io/text/numbers.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <random>
#include <string>

namespace fles::io {
namespace {

template <class Number>
std::optional<Number> parsed(std::string_view text, char point = '.') {
  Number value{};
  return parse_number(text, value, point) ? std::optional(value) : std::nullopt;
}

std::string formatted(Time time) {
  std::array<char, kMaxNumberLength> text{};
  return {text.data(), format_time(text.data(), time)};
}

std::string random_text(std::mt19937& random, std::string_view letters, std::size_t shortest, std::size_t longest) {
  std::string text(shortest + random() % (longest - shortest + 1), ' ');
  for (char& character : text) character = letters[random() % letters.size()];
  return text;
}

constexpr std::string_view kDigits = "0123456789";

TEST(Numbers, FloatsHaveTheBitsThatTheCLibraryGives) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 100'000; ++trial) {
    std::string text = (random() % 2 == 0 ? "-" : "") + random_text(random, kDigits, 1, 5);
    if (random() % 4 != 0) text += "." + random_text(random, kDigits, 0, 7);
    if (random() % 3 == 0) text += "e-0" + random_text(random, kDigits, 1, 2);
    ASSERT_EQ(std::bit_cast<std::uint32_t>(parsed<float>(text).value()),
              std::bit_cast<std::uint32_t>(std::strtof(text.c_str(), nullptr)))
        << text;
    ASSERT_EQ(parsed<double>(text), std::strtod(text.c_str(), nullptr)) << text;
  }
}

TEST(Numbers, JumbledTextIsANumberOnlyIfTheCLibraryAgrees) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 100'000; ++trial) {
    const std::string text = random_text(random, "00112399..--+e/:,\xB9", 1, 9);
    char* end = nullptr;
    const float expected = std::strtof(text.c_str(), &end);
    const bool valid = *end == '\0' && std::isfinite(expected);
    if (valid && expected == 0 && text.find('e') != std::string::npos) continue;  // Absurd exponents may be refused.
    ASSERT_EQ(parsed<float>(text), valid ? std::optional(expected) : std::nullopt) << text;
    if (const auto integer = parsed<std::int64_t>(text)) {
      ASSERT_TRUE(valid) << text;
      ASSERT_EQ(*integer, std::strtold(text.c_str(), nullptr)) << text;
    }
  }
}

TEST(Numbers, FloatsTakeOtherSpellings) {
  EXPECT_EQ(parsed<float>(" +1.5E2\t"), 150);
  EXPECT_EQ(parsed<float>(".5"), 0.5F);
  EXPECT_EQ(parsed<float>("-1,25", ','), -1.25F);
  EXPECT_EQ(parsed<float>("1e-60"), 0);
  EXPECT_EQ(parsed<float>("1e60"), std::nullopt);
  EXPECT_EQ(parsed<float>("1.250", ','), std::nullopt);
  EXPECT_EQ(parsed<float>(""), std::nullopt);
}

TEST(Numbers, IntegersAreExactOrRefused) {
  EXPECT_EQ(parsed<std::uint64_t>("18446744073709551615"), UINT64_MAX);
  EXPECT_EQ(parsed<std::int64_t>("-9223372036854775808"), INT64_MIN);
  EXPECT_EQ(parsed<std::uint64_t>("9007199254740993.0"), 9007199254740993U);
  EXPECT_EQ(parsed<std::int64_t>("-1.376000e+03"), -1376);
  for (const char* text : {"18446744073709551616", "-1", "1.5", "12.000", "1e20", "0x10", "1 2", "-", ""}) {
    EXPECT_EQ(parsed<std::uint64_t>(text), std::nullopt) << text;
  }
  EXPECT_EQ(parsed<std::int64_t>("9223372036854775808"), std::nullopt);
}

TEST(Numbers, TimesKeepTheirFraction) {
  EXPECT_EQ(parsed<Time>("1717986918400003544.42"), (Time{1717986918400003544, 0.42F}));
  EXPECT_EQ(parsed<Time>("1.71798691840000354442e+18"), (Time{1717986918400003544, 0.42F}));
  EXPECT_EQ(parsed<Time>("-5.25"), (Time{-6, 0.75F}));
  EXPECT_EQ(parsed<Time>("-5.00"), (Time{-5, 0}));
  EXPECT_EQ(parsed<Time>("-25e-3"), (Time{-1, 0.975F}));
  EXPECT_EQ(parsed<Time>("7.99999999999"), (Time{8, 0}));
  EXPECT_EQ(parsed<Time>("-1e-30"), (Time{0, 0}));
  for (const char* text : {"4611686018427387904", "-5e18", "1e999", "nan", "inf", "1.2.3", ".", "e5", "1e", ""}) {
    EXPECT_EQ(parsed<Time>(text), std::nullopt) << text;
  }
}

TEST(Numbers, AFractionIsTheSameAtAnyEpoch) {
  std::mt19937 random(3);
  for (int trial = 0; trial < 10'000; ++trial) {
    const std::string fraction = "." + random_text(random, "012345678", 1, 22);
    const std::string whole = random_text(random, kDigits, 1, 18);
    ASSERT_EQ(parsed<Time>(whole + fraction), (Time{std::stoll(whole), std::stof(fraction)})) << whole << fraction;
  }
}

TEST(Numbers, WrittenTimesReadBackTheSame) {
  EXPECT_EQ(formatted({1717986918400003544, 0.42F}), "1717986918400003544.42");
  EXPECT_EQ(formatted({-1, 0.75F}), "-0.25");
  EXPECT_EQ(formatted({-12, 0}), "-12");
  EXPECT_EQ(formatted({3, NAN}), "nan");

  std::mt19937_64 random(4);
  for (int trial = 0; trial < 10'000; ++trial) {
    const auto below_one = static_cast<std::uint32_t>(random() % std::bit_cast<std::uint32_t>(1.0F));
    const auto bits = static_cast<std::int64_t>(random());
    const Time time{bits >> (2 + random() % 62), std::bit_cast<float>(below_one)};
    ASSERT_EQ(parsed<Time>(formatted(time)), time) << formatted(time);
  }
}

}  // namespace
}  // namespace fles::io
