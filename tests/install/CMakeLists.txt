add_test(NAME Install.ServesADownstreamProjectAndTheDemo
  COMMAND ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR} -DSCRATCH=${CMAKE_CURRENT_BINARY_DIR}/scratch
    -DCOMPILER=${CMAKE_CXX_COMPILER} "-DFLAGS=${CMAKE_CXX_FLAGS}" "-DGENERATOR=${CMAKE_GENERATOR}"
    -P ${CMAKE_CURRENT_SOURCE_DIR}/install_and_use.cmake)
fles_add_script_test(Install.PackageRunsUnpackedForAnyUser package_test.sh ${PROJECT_BINARY_DIR})
# Installing writes to the build folder.
set_tests_properties(Install.ServesADownstreamProjectAndTheDemo Install.PackageRunsUnpackedForAnyUser
  PROPERTIES TIMEOUT 600 RESOURCE_LOCK installing)

fles_add_script_test(Install.RunsOnACpuWithoutAvx old_cpu_test.sh $<TARGET_FILE:fles> ${FLES_INSTRUCTION_SETS})
fles_add_script_test(Install.SubprojectIsOnlyTheLibrary subproject_test.sh configure ${CMAKE_CXX_COMPILER})
fles_add_script_test(Install.SubprojectFitsTracks subproject_test.sh build ${CMAKE_CXX_COMPILER})

# Never built here; it only gives clang-tidy the flags.
add_library(downstream_for_lint OBJECT EXCLUDE_FROM_ALL downstream/main.cpp downstream/readers.cpp)
target_link_libraries(downstream_for_lint PRIVATE fles::reco)
