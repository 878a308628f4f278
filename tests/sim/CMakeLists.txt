fles_add_test(sim_test
  SOURCES decay_test.cpp downstream_test.cpp files_test.cpp gun_test.cpp physics_test.cpp simulation_test.cpp
  LIBRARIES fles::sim)
target_compile_definitions(sim_test PRIVATE FLES_PROGRAM="$<TARGET_FILE:fles>")
add_dependencies(sim_test fles)
