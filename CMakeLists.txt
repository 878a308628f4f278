cmake_minimum_required(VERSION 3.25)
project(fles VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "First-level event selection for CBM")

option(FLES_PROGRAM "Build the program fles, and not only the library" ${PROJECT_IS_TOP_LEVEL})
option(FLES_TESTS "Build the tests, which need the program" ${PROJECT_IS_TOP_LEVEL})
option(FLES_WERROR "Treat compiler warnings as errors" OFF)
option(FLES_CUDA "Build the CUDA back end if nvcc is found" ON)
option(FLES_OPENCL "Build the OpenCL back end if its headers are found" ON)

include(cmake/compiler.cmake)
include(cmake/cuda.cmake)
include(cmake/read_files.cmake)

add_subdirectory(reco)
include(cmake/install_library.cmake)
if(NOT FLES_PROGRAM)
  return()
endif()

# What clang-tidy needs before it can parse the sources. Code generators add themselves as dependencies.
add_custom_target(generated_sources)

add_subdirectory(io)
add_subdirectory(sim)
add_subdirectory(sim/qa)
add_subdirectory(proto)
add_subdirectory(scheduler)
add_subdirectory(benchmarks)
add_subdirectory(services/cli)
add_subdirectory(services)
include(cmake/install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/package.cmake)
endif()

if(FLES_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
