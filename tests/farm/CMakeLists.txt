find_package(CURL REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(zstd REQUIRED)
pkg_check_modules(CPPZMQ REQUIRED IMPORTED_TARGET cppzmq)

fles_add_test(farm_test
  SOURCES faults_test.cpp formats_test.cpp harness.cpp inputs_test.cpp keys_test.cpp processes_test.cpp
  LIBRARIES fles::farm fles::flesnet CURL::libcurl PkgConfig::CPPZMQ zstd::libzstd_shared)
target_compile_definitions(farm_test PRIVATE FLES_PROGRAM="$<TARGET_FILE:fles>")
add_dependencies(farm_test fles)
