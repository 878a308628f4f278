#pragma once

#include <string>
#include <string_view>

#include "reco/data/stable.hpp"
#include "reco/data/variables.hpp"

// The names in a menu. Failures throw MenuError for `place`.
namespace fles {

inline constexpr std::string_view kAnti = "anti-";

/// Such as "pi-" or "he3++".
[[nodiscard]] std::string name_of(const Stable& stable, int sign);

/// Such as "line[2]".
[[nodiscard]] std::string place_in(const std::string& list, std::size_t index);

/// Names go into tables, lists with spaces and metric labels.
void check_spelling(const std::string& place, const std::string& name);

[[nodiscard]] Variable variable_named(const std::string& place, std::string_view name, const VariableRange& range);

}  // namespace fles
