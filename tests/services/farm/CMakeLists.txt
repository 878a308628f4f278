find_package(CURL REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(zstd REQUIRED)
pkg_check_modules(CPPZMQ REQUIRED IMPORTED_TARGET cppzmq)

fles_add_test(farm_test
  SOURCES accounting_test.cpp faults_test.cpp formats_test.cpp harness.cpp inputs_test.cpp keys_test.cpp processes_test.cpp
    conditions_test.cpp own_inputs_test.cpp service_test.cpp source_test.cpp
  LIBRARIES fles::farm CURL::libcurl PkgConfig::CPPZMQ zstd::libzstd_shared
    nlohmann_json::nlohmann_json)
target_compile_definitions(farm_test PRIVATE FLES_PROGRAM="$<TARGET_FILE:fles>")
add_dependencies(farm_test fles)

find_package(Python3 3.11)
add_test(NAME Network.PartitionsAndLossLeaveTheResultUnchanged
  COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/network_test.py $<TARGET_FILE:fles>)
set_tests_properties(Network.PartitionsAndLossLeaveTheResultUnchanged
  PROPERTIES DISABLED $<NOT:$<BOOL:${Python3_FOUND}>> SKIP_RETURN_CODE 77 TIMEOUT 600)
add_test(NAME Network.AServiceTakesThreeRunsThroughRandomKills
  COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/beam_time.py $<TARGET_FILE:fles> --sources 8)
set_tests_properties(Network.AServiceTakesThreeRunsThroughRandomKills
  PROPERTIES DISABLED $<NOT:$<BOOL:${Python3_FOUND}>> SKIP_RETURN_CODE 77 TIMEOUT 900)
