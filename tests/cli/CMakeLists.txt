find_package(nlohmann_json REQUIRED)

fles_add_test(cli_test SOURCES identification_test.cpp physics_test.cpp reco_test.cpp selection_test.cpp
  LIBRARIES fles::io nlohmann_json::nlohmann_json)
target_compile_definitions(cli_test PRIVATE FLES_PROGRAM="$<TARGET_FILE:fles>")
add_dependencies(cli_test fles)
set(sets ${FLES_INSTRUCTION_SETS})
list(POP_FRONT sets narrowest_set)
target_compile_definitions(cli_test PRIVATE FLES_NARROWEST_SET="${narrowest_set}")

fles_add_script_test(Shell.EverySubcommandHasAnExample shell_test.sh help $<TARGET_FILE:fles>)
fles_add_script_test(Shell.BashCompletes shell_test.sh bash $<TARGET_FILE:fles>)
fles_add_script_test(Shell.ZshCompletes shell_test.sh zsh $<TARGET_FILE:fles>)
fles_add_script_test(Shell.OnlyATerminalShowsProgress shell_test.sh progress $<TARGET_FILE:fles>)
fles_add_script_test(Shell.ConfigPrintsValues shell_test.sh config $<TARGET_FILE:fles>)
