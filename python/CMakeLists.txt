# The package fles. pip builds it through pyproject.toml; `./dev test` names an interpreter in FLES_PYTHON.

if(FLES_PYTHON)
  set(Python_EXECUTABLE ${FLES_PYTHON})
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_DIR
  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(fles_python NB_SUPPRESS_WARNINGS NOMINSIZE)
target_compile_options(nanobind-static PRIVATE -w)
set_target_properties(fles_python PROPERTIES OUTPUT_NAME _core)
fles_sources(fles_python bindings -O1 core/*.cpp)
target_link_libraries(fles_python PRIVATE fles::farm)
# Other modules of the process may have their own protobuf or CUDA runtime.
target_link_options(fles_python PRIVATE LINKER:--exclude-libs,ALL)

set(only_for_python COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY fles DESTINATION . ${only_for_python} PATTERN __pycache__ EXCLUDE)
install(TARGETS fles_python LIBRARY DESTINATION fles ${only_for_python})
install(PROGRAMS $<TARGET_FILE:fles> DESTINATION fles/${CMAKE_INSTALL_BINDIR} ${only_for_python})
install(DIRECTORY ../config/ DESTINATION fles/${CMAKE_INSTALL_DATADIR}/fles ${only_for_python} PATTERN *.py EXCLUDE
  PATTERN __pycache__ EXCLUDE)
