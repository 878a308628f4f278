find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(TBB REQUIRED)
pkg_check_modules(CPPZMQ REQUIRED IMPORTED_TARGET cppzmq)
pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc)

add_library(fles_bench STATIC stream.cpp)
add_library(fles::bench ALIAS fles_bench)
target_link_libraries(fles_bench
  PUBLIC fles::reco
  PRIVATE fles::farm fles::model fmt::fmt nlohmann_json::nlohmann_json PkgConfig::CPPZMQ PkgConfig::HWLOC TBB::tbb)
# What is timed lies in the libraries.
fles_sources(fles_bench sections -O0 bench.cpp *_bench.cpp cores.cpp peers.cpp report.cpp testbed.cpp)
# As it was built for the peer.
fles_sources(fles_bench yardstick -O2 -fmath-errno yardstick.cpp)
