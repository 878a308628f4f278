find_package(civetweb REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(prometheus-cpp REQUIRED)
find_package(spdlog REQUIRED)
find_package(TBB REQUIRED)
pkg_check_modules(CPPZMQ REQUIRED IMPORTED_TARGET cppzmq)
pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

# The live page becomes part of the program.
fles_read_files(html monitor/page/page.html)
fles_read_files(style monitor/page/page.css)
fles_read_files(script monitor/page/parts.js monitor/page/charts.js monitor/page/page.js)
fles_read_files(icon monitor/page/icon.svg)
configure_file(monitor/page.cpp.in page.cpp @ONLY)

add_library(fles_farm STATIC ${CMAKE_CURRENT_BINARY_DIR}/page.cpp)
add_library(fles::farm ALIAS fles_farm)
target_link_libraries(fles_farm
  PUBLIC fles::calib fles::io fles::proto fles::scheduler fles::sim fmt::fmt prometheus-cpp::core
  PRIVATE fles::qa civetweb::civetweb nlohmann_json::nlohmann_json PkgConfig::CPPZMQ PkgConfig::HWLOC
    PkgConfig::XXHASH spdlog::spdlog TBB::tbb)

# The daemons work once a message, not once a hit, and their libraries are slow to optimise.
fles_sources(fles_farm rows -O2 store/packing.cpp store/r*.cpp runtime/slice_*.cpp
  monitor/histogram.cpp monitor/quality.cpp monitor/totals.cpp)
fles_sources(fles_farm transport -O1 transport/*.cpp)
fles_sources(fles_farm data_flow -O1 builder/builder.cpp source/*.cpp worker/*.cpp)
fles_sources(fles_farm scheduler -O1 scheduler/*.cpp)
fles_sources(fles_farm store -O1 store/[a-o]*.cpp store/pr*.cpp store/[s-z]*.cpp)
fles_sources(fles_farm runtime -O0 runtime/[a-r]*.cpp runtime/signals.cpp runtime/[t-z]*.cpp)
fles_sources(fles_farm service -O0 service/*.cpp)
fles_sources(fles_farm launcher -O0 config/*.cpp launcher/*.cpp replay/*.cpp)
fles_sources(fles_farm monitor -O0 monitor/[a-g]*.cpp monitor/history.cpp monitor/[i-p]*.cpp monitor/s*.cpp monitor/[u-z]*.cpp)
