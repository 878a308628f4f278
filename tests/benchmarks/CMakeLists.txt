find_package(nlohmann_json REQUIRED)
fles_add_test(bench_test SOURCES bench_test.cpp LIBRARIES fles::bench fles::io fles::sim nlohmann_json::nlohmann_json)
target_compile_definitions(bench_test PRIVATE FLES_PROGRAM="$<TARGET_FILE:fles>")
add_dependencies(bench_test fles)
