# The linker keeps any one copy of a weak function. If that is the copy compiled for a wide instruction set, the program
# dies on an older processor. So each weak function in OBJECTS must have their instruction set, TAG, in its name.

execute_process(COMMAND ${NM} --demangle --defined-only ${OBJECTS} OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
if(NOT symbols MATCHES "${TAG}")
  message(FATAL_ERROR "no symbol of ${OBJECTS} mentions ${TAG}, so this test checks nothing")
endif()

# Square brackets would join the entries of a CMake list.
string(REGEX REPLACE "[][]" "|" symbols "${symbols}")
string(REGEX MATCHALL " W [^\n]*" shared "${symbols}")
list(FILTER shared EXCLUDE REGEX "${TAG}")
if(shared)
  list(JOIN shared "\n " shared)
  message(FATAL_ERROR "other translation units could share these functions; force them inline:\n ${shared}")
endif()
