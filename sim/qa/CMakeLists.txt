find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

# The page's style and scripts go into its template, and that becomes part of the program.
function(read_page_files variable)
  set(all "")
  foreach(name ${ARGN})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${name})
    file(READ page/${name} text)
    string(APPEND all "${text}")
  endforeach()
  set(${variable} "${all}" PARENT_SCOPE)
endfunction()
read_page_files(style report.css)
read_page_files(scripts frame.js plots.js rings.js scene.js view.js display.js report.js)
read_page_files(page report.html)
string(CONFIGURE "${page}" page @ONLY)
configure_file(page_template.cpp.in page_template.cpp @ONLY)

set(row_by_row display.cpp result.cpp statistics.cpp truth.cpp)
set(once events.cpp following.cpp identification.cpp json.cpp page.cpp plots.cpp ring_pictures.cpp rings.cpp selection.cpp
  summary.cpp table.cpp tracks.cpp true_decays.cpp)
add_library(fles_qa STATIC ${row_by_row} ${once} ${CMAKE_CURRENT_BINARY_DIR}/page_template.cpp)
add_library(fles::qa ALIAS fles_qa)
target_link_libraries(fles_qa PUBLIC fles::io PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
# Reading the hits takes most of the time, and that lies in fles::io.
set_source_files_properties(${row_by_row} PROPERTIES COMPILE_OPTIONS -O1)
set_source_files_properties(${once} PROPERTIES COMPILE_OPTIONS -O0)
