find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

set(cold_sources design.cpp measurements.cpp report.cpp sizing.cpp)
set_source_files_properties(${cold_sources} PROPERTIES COMPILE_OPTIONS -O0)
add_library(fles_model STATIC simulation.cpp ${cold_sources})
add_library(fles::model ALIAS fles_model)
target_link_libraries(fles_model PUBLIC fles::scheduler PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
