#pragma once

#include <string>

#include "qa/report.hpp"

namespace fles::qa {

inline constexpr int kJsonFormatVersion = 1;

/// The figures, as docs/reference/qa.md lays them out.
[[nodiscard]] std::string to_json(const Report& report);

}  // namespace fles::qa
