#include "io/text/units.hpp"

#include <algorithm>
#include <charconv>

#include "io/text/numbers.hpp"
#include "reco/data/spelling.hpp"

namespace fles::io {

double Unit::operator()(double value) const {
  if (exponent == 0 || !std::isfinite(value)) return value;
  std::array<char, kMaxNumberLength> digits{};
  const std::string text(digits.data(),
                         std::to_chars(digits.begin(), digits.end(), value, std::chars_format::scientific).ptr);
  const std::size_t power = text.find('e') + 1;
  double moved = 0;
  const bool in_range =
      parse_number(text.substr(0, power) + std::to_string(std::stoi(text.substr(power)) + exponent), moved);
  return in_range ? moved : value * size();
}

const Unit* unit_named(std::string_view name, std::span<const Unit> units) {
  const auto found = std::ranges::find(units, lower_case(name), [](const Unit& unit) { return lower_case(unit.name); });
  return found == units.end() ? nullptr : &*found;
}

std::string one_of(std::span<const Unit> units) {
  std::string list;
  for (const Unit& unit : units) list.append(list.empty() ? "one of " : ", ").append(unit.name);
  return list;
}

}  // namespace fles::io
