find_package(TBB REQUIRED)

add_library(fles_reco STATIC)
add_library(fles::reco ALIAS fles_reco)
target_include_directories(fles_reco PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_compile_features(fles_reco PUBLIC cxx_std_20)
target_link_libraries(fles_reco PRIVATE TBB::tbb)

fles_sources(fles_reco data data/*.cpp exec/*.cpp)
fles_sources(fles_reco detector detector/*.cpp)
fles_sources(fles_reco sts sts/*.cpp)
fles_sources(fles_reco tracking tracking/*/*.cpp)
fles_sources(fles_reco matching pid/matching/*.cpp)
fles_sources(fles_reco pid pid/*.cpp pid/rich/*.cpp pid/tof/*.cpp)
fles_sources(fles_reco selection kfparticle/*.cpp trigger/*.cpp vertexing/*.cpp)
fles_sources(fles_reco pipeline pipeline/analysis_runner.cpp pipeline/batch_worker.cpp pipeline/joining.cpp pipeline/pipeline.cpp
             pipeline/slice_*.cpp)
fles_sources(fles_reco tracker pipeline/assembler.cpp pipeline/fitter.cpp pipeline/hit_finder.cpp pipeline/names.cpp
             pipeline/reconstructor.cpp)
fles_sources(fles_reco identification pipeline/identifi*.cpp pipeline/ring_finder.cpp)
fles_sources(fles_reco decays pipeline/kf_particle.cpp pipeline/selector.cpp)
target_sources(fles_reco PRIVATE backends/choice.cpp backends/cpu/executor.cpp backends/cpu/radix_sort.cpp)

set(kernels ca ckf decays fit grid kfparticle rows sts vertexing)
set(cpu_kernels double_fit matching rich)
include(../cmake/kernels.cmake)

if(FLES_WITH_CUDA)
  target_sources(fles_reco PRIVATE backends/cuda/executor.cpp backends/cuda/sort.cu)
  target_link_libraries(fles_reco PRIVATE CUDA::cudart_static)
else()
  target_sources(fles_reco PRIVATE backends/cuda/absent.cpp)
endif()

find_path(FLES_OPENCL_HEADERS CL/cl.h)
if(FLES_OPENCL AND FLES_OPENCL_HEADERS)
  fles_sources(fles_reco opencl backends/opencl/api.cpp backends/opencl/devic*.cpp backends/opencl/printed_lanes.cpp)
  # It prints once, and would take minutes to optimise.
  fles_sources(fles_reco opencl_text -O0 backends/opencl/kernel.cpp)
  target_include_directories(fles_reco SYSTEM PRIVATE ${FLES_OPENCL_HEADERS})
  target_link_libraries(fles_reco PRIVATE ${CMAKE_DL_LIBS})
else()
  target_sources(fles_reco PRIVATE backends/opencl/absent.cpp)
endif()
