# Compiles the files under reco/backends/kernels/ once for each back end. See reco/backends/kernel_definition.hpp.

# The stages rely on inlining, in debug builds too: see reco/backends/cpu/launch.hpp.
set(stage_options -O2)
if(FLES_SANITIZE)
  # With a check at every access, such huge functions would take hours to compile. So the attributes are left empty.
  list(APPEND stage_options -Dalways_inline= -Dflatten=)
elseif(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Lets a whole Kalman state be taken apart into registers.
  list(APPEND stage_options --param=sra-max-scalarization-size-Ospeed=8192)
  # GCC's `flatten` passes over lambdas in functions that are always inlined.
  foreach(limit max-inline-insns-single max-inline-insns-auto large-function-growth large-stack-frame-growth
                inline-unit-growth)
    list(APPEND stage_options --param=${limit}=100000)
  endforeach()
endif()

list(TRANSFORM kernels REPLACE ".+" "backends/kernels/\\0.cpp")
list(TRANSFORM cpu_kernels REPLACE ".+" "backends/kernels/\\0.cpp")

function(fles_add_kernels name)
  add_library(fles_${name} OBJECT ${kernels} ${cpu_kernels})
  target_include_directories(fles_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(fles_${name} PRIVATE ${stage_options} ${ARGN})
  target_sources(fles_reco PRIVATE $<TARGET_OBJECTS:fles_${name}>)
endfunction()

function(fles_add_simd name arch)
  if(NOT name IN_LIST FLES_INSTRUCTION_SETS)
    return()
  endif()
  fles_add_kernels(${name} ${ARGN})
  target_link_libraries(fles_${name} PRIVATE xsimd)
  target_compile_definitions(fles_${name} PRIVATE FLES_SIMD_RUN=run_${name} FLES_SIMD_ARCH=${arch})
  string(TOUPPER ${name} upper)
  target_compile_definitions(fles_scalar PRIVATE FLES_HAS_${upper})
  set_property(SOURCE backends/cpu/executor.cpp APPEND PROPERTY COMPILE_DEFINITIONS FLES_HAS_${upper})
endfunction()

fles_add_kernels(scalar)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  find_package(xsimd REQUIRED)
  set(FLES_INSTRUCTION_SETS "sse2;avx2;avx512" CACHE STRING "The SIMD code to build; fewer build faster")
endif()
fles_add_simd(sse2 sse2)
fles_add_simd(avx2 avx2 -mavx2 -mfma -mbmi -mbmi2 "$<$<CXX_COMPILER_ID:GNU>:-mmove-max=256$<SEMICOLON>-mstore-max=256>")
# GCC 12 warns about the placeholder values in its own AVX-512 headers.
fles_add_simd(avx512 avx512dq -mavx512f -mavx512bw -mavx512cd -mavx512dq -mavx512vl -mfma -mbmi -mbmi2
  "$<$<CXX_COMPILER_ID:GNU>:-mmove-max=512$<SEMICOLON>-mstore-max=512>" -Wno-uninitialized -Wno-maybe-uninitialized)

if(FLES_WITH_CUDA)
  foreach(file IN LISTS kernels)
    cmake_path(GET file STEM name)
    file(CONFIGURE OUTPUT units/${name}.cu CONTENT "#include \"reco/${file}\"\n")
    target_sources(fles_reco PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/units/${name}.cu)
  endforeach()
  set_property(SOURCE ${kernels} APPEND PROPERTY COMPILE_DEFINITIONS
    $<$<STREQUAL:$<TARGET_PROPERTY:NAME>,fles_scalar>:FLES_HAS_CUDA>)
endif()
