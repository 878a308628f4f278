find_package(GTest REQUIRED)
include(GoogleTest)

set(timeout_s 300)
if(FLES_SANITIZE)
  set(timeout_s 3000)
endif()

# fles_add_test(NAME SOURCES ... LIBRARIES ...) builds one GoogleTest program and registers its cases.
function(fles_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name})
  fles_sources(${name} cases ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${name} PRIVATE FLES_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # Tests spend their time in the libraries, so optimising them would only slow the build.
  target_compile_options(${name} PRIVATE -O0)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT ${timeout_s})
endfunction()

# fles_add_script_test(NAME SCRIPT ARGUMENT...) registers a shell script that sources checks.sh.
function(fles_add_script_test name script)
  add_test(NAME ${name} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
endfunction()

find_package(Python3 3.11)
add_test(NAME Layers.IncludesPointOneWay COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/layers_test.py)
add_test(NAME Manual.LinksAndPathsExist COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/manual_test.py)
add_test(NAME Sis100.FilesAreCurrent COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/sis100_test.py)
set_tests_properties(Layers.IncludesPointOneWay Manual.LinksAndPathsExist Sis100.FilesAreCurrent
  PROPERTIES DISABLED $<NOT:$<BOOL:${Python3_FOUND}>>)

foreach(folder benchmarks calib cli deploy fuzz install io io/flesnet python qa reco reco/matching reco/opencl reco/rich reco/selection
               scheduler services/farm services/monitor services/runtime services/store sim)
  add_subdirectory(${folder})
endforeach()
