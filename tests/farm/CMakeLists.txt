find_package(CURL REQUIRED)

fles_add_test(farm_test SOURCES formats_test.cpp harness.cpp processes_test.cpp LIBRARIES fles::farm CURL::libcurl)
target_compile_definitions(farm_test PRIVATE FLES_PROGRAM="$<TARGET_FILE:fles>")
add_dependencies(farm_test fles)
