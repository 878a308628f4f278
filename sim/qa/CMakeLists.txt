find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

set(row_by_row result.cpp statistics.cpp truth.cpp)
set(once events.cpp json.cpp plots.cpp selection.cpp summary.cpp table.cpp tracks.cpp true_decays.cpp)
add_library(fles_qa STATIC ${row_by_row} ${once})
add_library(fles::qa ALIAS fles_qa)
target_link_libraries(fles_qa PUBLIC fles::io PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
# Reading the hits takes most of the time, and that lies in fles::io.
set_source_files_properties(${row_by_row} PROPERTIES COMPILE_OPTIONS -O1)
set_source_files_properties(${once} PROPERTIES COMPILE_OPTIONS -O0)
