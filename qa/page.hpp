#pragma once

#include <string>
#include <string_view>

#include "qa/display.hpp"
#include "qa/report.hpp"

namespace fles::qa {

/// page/report.html with its style and scripts, as it was when the program was built.
[[nodiscard]] std::string_view page_template();

/// One HTML page that needs no other file. The display may be null.
[[nodiscard]] std::string to_page(const Report& report, const Display* display);

}  // namespace fles::qa
