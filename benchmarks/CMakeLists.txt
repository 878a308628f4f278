find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(TBB REQUIRED)
pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc)

set(steering bench.cpp chain_bench.cpp cores.cpp downstream_bench.cpp fit_bench.cpp report.cpp ring_bench.cpp
  selection_bench.cpp)
add_library(fles_bench STATIC ${steering} stream.cpp yardstick.cpp)
add_library(fles::bench ALIAS fles_bench)
target_link_libraries(fles_bench
  PUBLIC fles::reco
  PRIVATE fles::sim fmt::fmt nlohmann_json::nlohmann_json PkgConfig::HWLOC TBB::tbb)
set_source_files_properties(report.cpp PROPERTIES COMPILE_DEFINITIONS FLES_VERSION="${PROJECT_VERSION}")
# What is timed lies in the libraries.
set_source_files_properties(${steering} PROPERTIES COMPILE_OPTIONS -O0)
# As it was built for the peer.
set_source_files_properties(yardstick.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fmath-errno")

pkg_check_modules(CPPZMQ REQUIRED IMPORTED_TARGET cppzmq)
set(farm_sections farm_bench.cpp scheduler_bench.cpp testbed.cpp)
set_source_files_properties(${farm_sections} PROPERTIES COMPILE_OPTIONS -O0)
target_sources(fles_bench PRIVATE ${farm_sections})
target_link_libraries(fles_bench PRIVATE fles::farm PkgConfig::CPPZMQ)
