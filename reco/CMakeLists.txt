find_package(TBB REQUIRED)

add_library(fles_reco STATIC
  backends/choice.cpp
  backends/cpu.cpp
  backends/double_fit.cpp
  backends/downstream.cpp
  backends/downstream_launch.cpp
  backends/rings.cpp
  backends/scalar.cpp
  backends/selection.cpp
  backends/stage_names.cpp
  chain/assembler.cpp
  chain/batch.cpp
  chain/chain.cpp
  chain/ckf_sweep.cpp
  chain/list_fit.cpp
  chain/loader.cpp
  chain/plan.cpp
  chain/windows.cpp
  ckf/limits.cpp
  ckf/own_seeds.cpp
  data/column.cpp
  data/column_memory.cpp
  data/digis.cpp
  data/hits.cpp
  detector/downstream.cpp
  detector/field_map.cpp
  detector/model.cpp
  detector/setup.cpp
  detector/volume.cpp
  downstream/choices.cpp
  downstream/follower.cpp
  downstream/hit_grid.cpp
  downstream/route.cpp
  downstream/sweep.cpp
  downstream/trd_likelihood.cpp
  downstream/window.cpp
  events/builder.cpp
  events/overlap.cpp
  fitter.cpp
  hit_finder.cpp
  identifier.cpp
  kf_particle.cpp
  names.cpp
  particles/decay_finder.cpp
  particles/measuring.cpp
  particles/variables.cpp
  reconstructor.cpp
  rich/dealer.cpp
  rich/fit.cpp
  rich/frame.cpp
  rich/judge.cpp
  rich/matching.cpp
  rich/mirror.cpp
  rich/odds.cpp
  rich/search.cpp
  rich/settings.cpp
  rich/shapes.cpp
  rich/window_rings.cpp
  ring_finder.cpp
  selection/keep.cpp
  selection/program.cpp
  selection/trigger.cpp
  selector.cpp
  species/flight_times.cpp
  species/leptons.cpp
  team.cpp
  sts/chunk.cpp
  sts/clusters.cpp
  sts/crossings.cpp
  sts/modules.cpp
  sts/sensors.cpp)
add_library(fles::reco ALIAS fles_reco)
target_include_directories(fles_reco PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_compile_features(fles_reco PUBLIC cxx_std_20)
target_link_libraries(fles_reco PRIVATE TBB::tbb)

# The stages rely on inlining, in debug builds too: see backends/cpu_launch.hpp.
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
set_source_files_properties(backends/scalar.cpp backends/double_fit.cpp backends/selection.cpp backends/downstream.cpp
  backends/rings.cpp PROPERTIES COMPILE_OPTIONS "${stage_options}")

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  find_package(xsimd REQUIRED)
  set(FLES_INSTRUCTION_SETS "sse2;avx2;avx512" CACHE STRING "The SIMD code to build; fewer build faster")
endif()

function(fles_add_simd name arch)
  if(NOT name IN_LIST FLES_INSTRUCTION_SETS)
    return()
  endif()
  add_library(fles_${name} OBJECT backends/simd.cpp backends/double_fit.cpp backends/selection.cpp
    backends/downstream.cpp
    backends/rings.cpp)
  target_include_directories(fles_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(fles_${name} PRIVATE xsimd)
  target_compile_definitions(fles_${name} PRIVATE
    FLES_SIMD_LAUNCH=launch_${name} FLES_SIMD_DOUBLE_FIT=double_fit_${name} FLES_SIMD_SELECT=select_${name}
    FLES_SIMD_ARCH=${arch})
  target_compile_options(fles_${name} PRIVATE ${stage_options} ${ARGN})
  target_sources(fles_reco PRIVATE $<TARGET_OBJECTS:fles_${name}>)
  string(TOUPPER ${name} upper)
  set_property(SOURCE backends/cpu.cpp backends/downstream_launch.cpp backends/rings.cpp
    APPEND PROPERTY COMPILE_DEFINITIONS FLES_HAS_${upper})
endfunction()

fles_add_simd(sse2 sse2)
fles_add_simd(avx2 avx2 -mavx2 -mbmi -mbmi2 "$<$<CXX_COMPILER_ID:GNU>:-mmove-max=256$<SEMICOLON>-mstore-max=256>")
# GCC 12 warns about the placeholder values in its own AVX-512 headers.
fles_add_simd(avx512 avx512dq -mavx512f -mavx512bw -mavx512cd -mavx512dq -mavx512vl -mbmi -mbmi2
  "$<$<CXX_COMPILER_ID:GNU>:-mmove-max=512$<SEMICOLON>-mstore-max=512>" -Wno-uninitialized -Wno-maybe-uninitialized)

if(CMAKE_CUDA_COMPILER AND FLES_CUDA)
  target_sources(fles_reco PRIVATE backends/cuda.cu)
  target_link_libraries(fles_reco PRIVATE CUDA::cudart_static)
else()
  target_sources(fles_reco PRIVATE backends/no_cuda.cpp)
endif()

find_path(FLES_OPENCL_HEADERS CL/cl.h)
if(FLES_OPENCL AND FLES_OPENCL_HEADERS)
  set(opencl_sources api.cpp device_fit.cpp devices.cpp kernel.cpp printed_lanes.cpp)
  list(TRANSFORM opencl_sources PREPEND backends/opencl/)
  target_sources(fles_reco PRIVATE ${opencl_sources})
  target_include_directories(fles_reco SYSTEM PRIVATE ${FLES_OPENCL_HEADERS})
  target_link_libraries(fles_reco PRIVATE ${CMAKE_DL_LIBS})
  # It prints once, and would take minutes to optimise.
  set_source_files_properties(backends/opencl/kernel.cpp PROPERTIES COMPILE_OPTIONS -O0)
else()
  target_sources(fles_reco PRIVATE backends/opencl/absent.cpp)
endif()
