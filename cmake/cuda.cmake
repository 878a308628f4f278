# Turns on CUDA where nvcc is found. The runtime is linked statically, so the program starts without a GPU driver.

if(FLES_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()

if(FLES_CUDA AND CMAKE_CUDA_COMPILER)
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
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;--expt-relaxed-constexpr;-Xcompiler=-Wall,-Wextra,-ffp-contract=off>"
    "$<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${FLES_WERROR}>>:-Werror=all-warnings>")
endif()
