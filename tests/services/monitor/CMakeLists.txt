fles_add_test(monitor_test SOURCES links_test.cpp occupancy_test.cpp site_test.cpp telemetry_test.cpp LIBRARIES fles::farm)

# ./dev test makes that environment.
set(sdk_python ${PROJECT_BINARY_DIR}/grafana-sdk/bin/python)
add_test(NAME Grafana.Dashboards
  COMMAND sh -c "test -x \"$0\" || exit 77; exec \"$0\" -B \"$1\"" ${sdk_python} ${CMAKE_CURRENT_SOURCE_DIR}/dashboards_test.py)
set(scripted Grafana.Dashboards)

find_package(Python3 3.11)
foreach(suite Console Demo Detector Prometheus)
  add_test(NAME RunningFarm.${suite}
    COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/running_farm_test.py $<TARGET_FILE:fles> ${suite})
  set_tests_properties(RunningFarm.${suite} PROPERTIES DISABLED $<NOT:$<BOOL:${Python3_FOUND}>>)
  list(APPEND scripted RunningFarm.${suite})
endforeach()
set_tests_properties(${scripted} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT ${timeout_s})
