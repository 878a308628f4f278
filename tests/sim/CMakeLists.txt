fles_add_test(sim_test SOURCES decay_test.cpp gun_test.cpp LIBRARIES fles::sim)
