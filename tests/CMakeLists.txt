find_package(GTest REQUIRED)
include(GoogleTest)

# fles_add_test(NAME SOURCES ... LIBRARIES ...) builds one GoogleTest program and registers its cases.
function(fles_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  target_compile_definitions(${name} PRIVATE FLES_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # Tests spend their time in the libraries, so optimising them would only slow the build.
  target_compile_options(${name} PRIVATE -O0)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 300)
endfunction()

add_subdirectory(bench)
add_subdirectory(cli)
add_subdirectory(io)
add_subdirectory(opencl)
add_subdirectory(reco)
add_subdirectory(selection)
add_subdirectory(sim)
add_subdirectory(scheduler)
add_subdirectory(farm)
add_subdirectory(install)
