find_package(Eigen3 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

fles_add_test(calib_test SOURCES files_test.cpp model_faults_test.cpp raw_test.cpp telescope_test.cpp
  trajectory_test.cpp v0s_test.cpp
  LIBRARIES fles::calib fles::sim Eigen3::Eigen fmt::fmt nlohmann_json::nlohmann_json)
target_compile_definitions(calib_test PRIVATE FLES_PROGRAM="$<TARGET_FILE:fles>")
add_dependencies(calib_test fles)
