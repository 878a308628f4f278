#pragma once

#include <string>
#include <string_view>

#include "qa/display.hpp"
#include "qa/report.hpp"

namespace fles::qa {

/// page/report.html with its style and scripts, as it was when the program was built.
[[nodiscard]] std::string_view page_template();

/// One HTML page that needs no other file.
[[nodiscard]] std::string to_page(const Report& report, const Truth& truth, const Display& display);

/// What the display holds and how to see the rest, for the page and the terminal. Empty if it holds all.
[[nodiscard]] std::string limit_of(const Truth& truth, const Display& display);

}  // namespace fles::qa
