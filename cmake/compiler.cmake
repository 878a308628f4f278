# Language level, warnings and floating-point rules for every target of the project.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CCACHE})
endif()

# A fused multiply-add rounds once where other hardware rounds twice, so contraction would make
# results depend on the instruction set.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow;-ffp-contract=off;-fno-math-errno>"
  "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${FLES_WERROR}>>:-Werror>")

if(FLES_SANITIZE)
  # A finding must fail the test that has met it. With sanitizers GCC also warns of faults that are not there.
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${FLES_SANITIZE};-fno-sanitize-recover=all;-fno-omit-frame-pointer;-g1;-Wno-error>")
  add_link_options(-fsanitize=${FLES_SANITIZE})
  # As a shared library beside the other, this one ignores log_path.
  if(FLES_SANITIZE MATCHES "undefined" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    add_link_options(-static-libasan -static-libubsan)
  endif()
endif()
