# What the daemons need to tell of themselves.
add_library(fles_telemetry STATIC histogram.cpp quality.cpp totals.cpp ../transport/log.cpp ../transport/text.cpp)
add_library(fles::telemetry ALIAS fles_telemetry)
target_link_libraries(fles_telemetry PUBLIC fles::proto fmt::fmt PRIVATE spdlog::spdlog)
set_source_files_properties(../transport/log.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_link_libraries(fles_farm PUBLIC fles::telemetry)
