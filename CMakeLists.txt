cmake_minimum_required(VERSION 3.25)
project(fles VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "First-level event selection for CBM")

option(FLES_PROGRAM "Build the program fles, and not only the library" ${PROJECT_IS_TOP_LEVEL})
option(FLES_TESTS "Build the tests, which need the program" ${PROJECT_IS_TOP_LEVEL})
option(FLES_WERROR "Treat compiler warnings as errors" OFF)
option(FLES_CUDA "Build the CUDA back end if nvcc is found" ON)
option(FLES_OPENCL "Build the OpenCL back end if its headers are found" ON)
option(FLES_UNITY "Compile the files of a folder together, which is faster" ON)
set(FLES_SANITIZE "" CACHE STRING "The sanitizers to build with: address,undefined or thread")

include(cmake/compiler.cmake)
include(cmake/cuda.cmake)
include(cmake/read_files.cmake)
include(cmake/sources.cmake)

add_subdirectory(reco)
include(cmake/install_library.cmake)
if(NOT FLES_PROGRAM)
  return()
endif()

# What clang-tidy needs before it can parse the sources. Code generators add themselves as dependencies.
add_custom_target(generated_sources)

add_compile_definitions(FLES_VERSION="${PROJECT_VERSION}")
# The pages carry their chart library with them, so that they need no network.
find_file(FLES_D3 d3.min.js PATHS /usr/share/javascript/d3 REQUIRED DOC "D3.js, version 3")
fles_read_files(d3 ${FLES_D3})

add_subdirectory(io)
add_subdirectory(sim)
add_subdirectory(calib)
add_subdirectory(qa)
add_subdirectory(proto)
add_subdirectory(scheduler)
add_subdirectory(services)
add_subdirectory(benchmarks)
add_subdirectory(cli)
include(cmake/install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/package.cmake)
endif()

if(FLES_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
