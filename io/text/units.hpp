#pragma once

#include <array>
#include <cmath>
#include <span>
#include <string>
#include <string_view>

// The units that text files may have.
namespace fles::io {

/// Ten to the `exponent` times our own unit, which is the centimetre or the tesla.
struct Unit {
  std::string_view name = {};
  int exponent = 0;

  [[nodiscard]] double size() const { return std::pow(10.0, exponent); }
  /// In our own unit. It moves the decimal point, so that 13.2 mm gives the very number that 1.32 cm gives.
  [[nodiscard]] double operator()(double value) const;
};

inline constexpr std::array<Unit, 4> kLengthUnits{{{"cm", 0}, {"mm", -1}, {"m", 2}, {"um", -4}}};
inline constexpr std::array<Unit, 6> kFieldUnits{
    {{"T", 0}, {"tesla", 0}, {"kG", -1}, {"mT", -3}, {"G", -4}, {"gauss", -4}}};

/// In any letter case; null if there is none.
[[nodiscard]] const Unit* unit_named(std::string_view name, std::span<const Unit> units);
/// Such as "one of cm, mm, m, um".
[[nodiscard]] std::string one_of(std::span<const Unit> units);

}  // namespace fles::io
