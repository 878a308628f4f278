find_package(Boost REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

# The page's style and scripts go into its template, and that becomes part of the program.
fles_read_files(style page/report.css)
fles_read_files(scripts page/frame.js page/plots.js page/rings.js page/scene.js page/view.js page/display.js page/report.js)
fles_read_files(page page/report.html)
string(CONFIGURE "${page}" page @ONLY)
configure_file(page_template.cpp.in page_template.cpp @ONLY)

add_library(fles_qa STATIC ${CMAKE_CURRENT_BINARY_DIR}/page_template.cpp)
add_library(fles::qa ALIAS fles_qa)
target_link_libraries(fles_qa PUBLIC fles::calib fles::io PRIVATE Boost::headers fmt::fmt nlohmann_json::nlohmann_json)
# Reading the hits takes most of the time, and that lies in fles::io.
fles_sources(fles_qa rows -O1 display.cpp hit_matching.cpp result.cpp true_scene.cpp truth.cpp)
fles_sources(fles_qa detector -O0 alignment.cpp inspection.cpp residuals.cpp)
fles_sources(fles_qa losses -O0 los*.cpp)
fles_sources(fles_qa statistics -O1 statistics.cpp)
fles_sources(fles_qa figures -O0 efficiency_maps.cpp events.cpp following.cpp identification.cpp json.cpp matches.cpp page.cpp plots.cpp ring*.cpp
  selection.cpp summary.cpp table.cpp tracks.cpp true_decays.cpp)
