# Installs BUILD under SCRATCH, moves the installation, and uses it as a user would.

function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${SCRATCH}
    OUTPUT_VARIABLE output ERROR_VARIABLE output RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "${ARGN} ended with ${status}:\n${output}")
  endif()
  set(output "${output}" PARENT_SCOPE)
endfunction()

file(REMOVE_RECURSE ${SCRATCH})
file(MAKE_DIRECTORY ${SCRATCH})
run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${SCRATCH}/first)
file(RENAME ${SCRATCH}/first ${SCRATCH}/moved)

# Each header compiles alone.
file(GLOB_RECURSE headers ${SCRATCH}/moved/include/*.hpp)
run(${COMPILER} -std=c++20 -fsyntax-only -I moved/include/fles -x c++ ${headers})

run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/downstream -B downstream -G ${GENERATOR}
  -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_CXX_FLAGS=${FLAGS} -DCMAKE_PREFIX_PATH=${SCRATCH}/moved)
run(${CMAKE_COMMAND} --build downstream)
run(downstream/downstream)

run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/../../examples/analysis -B analysis -G ${GENERATOR}
  -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_CXX_FLAGS=${FLAGS} -DCMAKE_PREFIX_PATH=${SCRATCH}/moved)
run(${CMAKE_COMMAND} --build analysis)
run(moved/bin/fles simulate --setup moved/share/fles/setup.toml --events 4 --out set)
run(moved/bin/fles reco set --menu analysis/menu.toml --out out)
run(downstream/readers)

run(moved/bin/fles demo --events 8)
if(NOT output MATCHES "/moved/share/fles/setup.toml")
  message(FATAL_ERROR "the demo did not use the installed setup:\n${output}")
endif()
file(REMOVE_RECURSE ${SCRATCH})
