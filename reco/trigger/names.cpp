#include "reco/trigger/names.hpp"

#include <algorithm>
#include <vector>

#include "reco/data/spelling.hpp"
#include "reco/menu.hpp"

namespace fles {

std::string name_of(const Stable& stable, int sign) {
  return std::string(stable.name).append(static_cast<std::size_t>(stable.units), sign > 0 ? '+' : '-');
}

std::string place_in(const std::string& list, std::size_t index) { return list + "[" + std::to_string(index) + "]"; }

void check_spelling(const std::string& place, const std::string& name) {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  const auto is_allowed = [&](char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || std::string_view("_+.-").find(c) != std::string_view::npos;
  };
  if (name.empty() || !is_letter(name.front()) || !std::ranges::all_of(name, is_allowed)) {
    throw MenuError(place, "'" + name + "' must start with a letter, and may hold letters, digits and _ + . -");
  }
}

Variable variable_named(const std::string& place, std::string_view name, const VariableRange& range) {
  std::string known;
  std::vector<std::string_view> names;
  for (int variable = range.first; variable < range.end; ++variable) {
    if (names.emplace_back(name_of(Variable(variable))) == name) return Variable(variable);
    known.append(known.empty() ? "" : ", ").append(names.back());
  }
  throw MenuError(place, std::string(range.owner) + " has no such variable, but " + known + "; the nearest is " +
                             nearest_name(name, names));
}

}  // namespace fles
