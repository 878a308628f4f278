add_test(NAME Install.ServesADownstreamProjectAndTheDemo
  COMMAND ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR} -DSCRATCH=${CMAKE_CURRENT_BINARY_DIR}/scratch
    -DCOMPILER=${CMAKE_CXX_COMPILER} "-DFLAGS=${CMAKE_CXX_FLAGS}" "-DGENERATOR=${CMAKE_GENERATOR}"
    -P ${CMAKE_CURRENT_SOURCE_DIR}/install_and_use.cmake)
set_tests_properties(Install.ServesADownstreamProjectAndTheDemo PROPERTIES TIMEOUT 300)

# Never built here; it only gives clang-tidy the flags.
add_library(downstream_for_lint OBJECT EXCLUDE_FROM_ALL downstream/main.cpp)
target_link_libraries(downstream_for_lint PRIVATE fles::reco)
