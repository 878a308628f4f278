find_package(civetweb REQUIRED)
find_package(nlohmann_json REQUIRED)

# What the daemons need to tell of themselves.
add_library(fles_telemetry STATIC histogram.cpp quality.cpp totals.cpp ../transport/log.cpp ../transport/text.cpp)
add_library(fles::telemetry ALIAS fles_telemetry)
target_link_libraries(fles_telemetry PUBLIC fles::proto fmt::fmt PRIVATE spdlog::spdlog)
set_source_files_properties(../transport/log.cpp PROPERTIES COMPILE_OPTIONS -O0)

# The live page becomes part of the program.
fles_read_files(html page/page.html)
fles_read_files(style page/page.css)
fles_read_files(script page/parts.js page/charts.js page/page.js)
fles_read_files(icon page/icon.svg)
configure_file(page.cpp.in page.cpp @ONLY)

# The ways to show a status. They work about once a second.
add_library(fles_site STATIC
  history.cpp metrics.cpp site.cpp status_json.cpp status_text.cpp view.cpp web_server.cpp
  ${CMAKE_CURRENT_BINARY_DIR}/page.cpp)
add_library(fles::site ALIAS fles_site)
target_link_libraries(fles_site
  PUBLIC fles::telemetry prometheus-cpp::core PRIVATE civetweb::civetweb nlohmann_json::nlohmann_json)
target_compile_options(fles_site PRIVATE -O0)

target_sources(fles_farm PRIVATE console.cpp)
target_link_libraries(fles_farm PUBLIC fles::site)
target_sources(fles PRIVATE ../cli/console_commands.cpp)
