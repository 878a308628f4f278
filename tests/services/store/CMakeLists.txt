find_package(CURL REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)

fles_add_test(store_test
  SOURCES access_test.cpp export_test.cpp result_file_test.cpp series_test.cpp disk_watch_test.cpp
  LIBRARIES fles::farm ZLIB::ZLIB)

fles_add_test(repair_test
  SOURCES repair_test.cpp ../farm/harness.cpp
  LIBRARIES fles::farm CURL::libcurl nlohmann_json::nlohmann_json)
target_compile_definitions(repair_test PRIVATE FLES_PROGRAM="$<TARGET_FILE:fles>")
add_dependencies(repair_test fles)

# Debian's h5py and matplotlib are for its own Python, whichever comes first in the path.
find_program(FLES_SYSTEM_PYTHON python3 HINTS /usr/bin)
add_test(NAME Hdf5.InPython COMMAND ${FLES_SYSTEM_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/hdf5_test.py $<TARGET_FILE:fles>)
set_tests_properties(Hdf5.InPython
  PROPERTIES DISABLED $<NOT:$<BOOL:${FLES_SYSTEM_PYTHON}>> SKIP_RETURN_CODE 77 TIMEOUT ${timeout_s})
