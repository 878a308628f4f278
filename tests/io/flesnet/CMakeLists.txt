find_package(PkgConfig REQUIRED)
find_package(zstd REQUIRED)
pkg_check_modules(CPPZMQ REQUIRED IMPORTED_TARGET cppzmq)

fles_add_test(flesnet_test
  SOURCES archive_test.cpp commands_test.cpp digis_test.cpp shm_test.cpp split_test.cpp
  LIBRARIES fles::io PkgConfig::CPPZMQ zstd::libzstd_shared)
target_compile_definitions(flesnet_test PRIVATE FLES_PROGRAM="$<TARGET_FILE:fles>")
add_dependencies(flesnet_test fles)
