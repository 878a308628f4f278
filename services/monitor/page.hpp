#pragma once

#include <string_view>

// The files of services/monitor/page, as they were when the program was built.
namespace fles::farm::page {

[[nodiscard]] std::string_view html();
[[nodiscard]] std::string_view style();
[[nodiscard]] std::string_view script();
[[nodiscard]] std::string_view chart_library();
[[nodiscard]] std::string_view icon();

}  // namespace fles::farm::page
