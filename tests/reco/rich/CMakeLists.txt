find_package(nlohmann_json REQUIRED)

fles_add_test(rich_test SOURCES finder_test.cpp identifier_test.cpp LIBRARIES fles::io fles::sim)

fles_add_test(rings_command_test SOURCES command_test.cpp LIBRARIES fles::io nlohmann_json::nlohmann_json)
target_compile_definitions(rings_command_test PRIVATE FLES_PROGRAM="$<TARGET_FILE:fles>")
add_dependencies(rings_command_test fles)
