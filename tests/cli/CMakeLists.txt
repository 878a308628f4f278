fles_add_test(cli_test SOURCES reco_test.cpp LIBRARIES fles::io)
target_compile_definitions(cli_test PRIVATE FLES_PROGRAM="$<TARGET_FILE:fles>")
add_dependencies(cli_test fles)
