add_library(fles_scheduler STATIC assignment.cpp intake.cpp ledger.cpp policy.cpp pool.cpp range_set.cpp slicer.cpp)
add_library(fles::scheduler ALIAS fles_scheduler)
target_link_libraries(fles_scheduler PUBLIC fles::reco)

find_package(PkgConfig REQUIRED)
pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc)
target_sources(fles_scheduler PRIVATE placement.cpp topology.cpp)
target_link_libraries(fles_scheduler PRIVATE PkgConfig::HWLOC)
set_source_files_properties(placement.cpp topology.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_subdirectory(model)
