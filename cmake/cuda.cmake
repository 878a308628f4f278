# Turns on CUDA where nvcc is found. The runtime is linked statically, so the program starts without a GPU driver.

if(FLES_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()

set(FLES_WITH_CUDA OFF)
if(FLES_CUDA AND CMAKE_CUDA_COMPILER)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE nvcc_says)
  if(nvcc_says MATCHES "release ([0-9.]+)" AND CMAKE_MATCH_1 VERSION_LESS 12)
    message(WARNING "CUDA is left out: ${CMAKE_CUDA_COMPILER} is version ${CMAKE_MATCH_1}, and C++20 needs 12.0 or later")
  else()
    set(FLES_WITH_CUDA ON)
  endif()
endif()

if(FLES_WITH_CUDA)
  # Machine code for Hopper, and portable code that the driver compiles for Turing and anything later.
  set(CMAKE_CUDA_ARCHITECTURES "90-real;75-virtual" CACHE STRING "GPU architectures to build for")
  set(CMAKE_CUDA_STANDARD 20)
  enable_language(CUDA)
  if(NOT CMAKE_CUDA20_STANDARD_COMPILE_OPTION)
    # CMake learns this option in 3.25.2.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  endif()
  find_package(CUDAToolkit REQUIRED)
  # Remark 3189 is about any line that starts with a variable named `module`.
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CUDA>:--diag-suppress=3189>"
    "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;--expt-relaxed-constexpr;-Xcompiler=-Wall,-Wextra,-ffp-contract=off>"
    "$<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${FLES_WERROR}>>:-Werror=all-warnings>")
endif()
