# Analyses as users build them, but with the headers of the source tree.
add_library(flow MODULE ${PROJECT_SOURCE_DIR}/examples/analysis/flow.cpp)
add_library(faulty MODULE faulty.cpp)
foreach(analysis flow faulty)
  target_include_directories(${analysis} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${analysis} PRIVATE -O0)
endforeach()

# An interpreter cannot load a module with sanitizers.
set(python "")
if(FLES_PYTHON AND NOT FLES_SANITIZE)
  set(python ${FLES_PYTHON})
endif()
foreach(suite analysis columns examples models tables)
  fles_add_script_test(Python.${suite} run.sh ${PROJECT_BINARY_DIR} ${suite} ${python})
endforeach()
