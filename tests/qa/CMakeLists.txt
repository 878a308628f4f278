find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

fles_add_test(qa_test SOURCES command_test.cpp downstream_test.cpp figures_test.cpp
  LIBRARIES fles::qa fmt::fmt nlohmann_json::nlohmann_json)
target_compile_definitions(qa_test PRIVATE FLES_PROGRAM="$<TARGET_FILE:fles>")
add_dependencies(qa_test fles)
