find_package(nlohmann_json REQUIRED)

fles_add_test(cli_test SOURCES reco_test.cpp selection_test.cpp LIBRARIES fles::io nlohmann_json::nlohmann_json)
target_compile_definitions(cli_test PRIVATE FLES_PROGRAM="$<TARGET_FILE:fles>")
add_dependencies(cli_test fles)
set(sets ${FLES_INSTRUCTION_SETS})
list(POP_FRONT sets narrowest_set)
target_compile_definitions(cli_test PRIVATE FLES_NARROWEST_SET="${narrowest_set}")
