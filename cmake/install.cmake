# Installs the program with its setups, the files for deployment, the manual and the shells' completion.

set(data_dir ${CMAKE_INSTALL_DATADIR}/fles)

install(TARGETS fles)
install(DIRECTORY config/ DESTINATION ${data_dir} PATTERN __pycache__ EXCLUDE)
install(DIRECTORY deploy DESTINATION ${data_dir} USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
# The program looks for the setup relative to itself, so an installation can be moved.
file(RELATIVE_PATH setup_from_program ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/fles/setup.toml)
target_compile_definitions(fles PRIVATE FLES_INSTALLED_SETUP="${setup_from_program}")

install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)
# The manual links to both folders as they lie in the source tree.
file(RELATIVE_PATH data_from_manual ${CMAKE_INSTALL_FULL_DOCDIR} ${CMAKE_INSTALL_FULL_DATADIR}/fles)
set(staged ${PROJECT_BINARY_DIR}/staged)
file(MAKE_DIRECTORY ${staged})
file(CREATE_LINK ${data_from_manual} ${staged}/config SYMBOLIC)
file(CREATE_LINK ${data_from_manual}/deploy ${staged}/deploy SYMBOLIC)
install(FILES ${staged}/config ${staged}/deploy TYPE DOC)

function(fles_install_completion shell folder name)
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:fles>\" completion ${shell} OUTPUT_FILE \"${staged}/${name}\"
    COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${staged}/${name} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder})
endfunction()

if(NOT CMAKE_CROSSCOMPILING)
  fles_install_completion(bash bash-completion/completions fles)
  fles_install_completion(zsh zsh/vendor-completions _fles)
endif()
