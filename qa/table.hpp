#pragma once

#include <string>

#include "qa/report.hpp"

namespace fles::qa {

/// A figure as people read it.
struct Row {
  std::string label;
  std::string value;  ///< With its unit, and as many digits as its error warrants.
  std::string error;
  std::string basis;  ///< Its denominator.
};

[[nodiscard]] Row row_of(const Figure& figure);

/// The figure's value with the digits that it has in JSON.
[[nodiscard]] double rounded(const Figure& figure);

/// All figures and notes, for a terminal.
[[nodiscard]] std::string to_table(const Report& report);

}  // namespace fles::qa
