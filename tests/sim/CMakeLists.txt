fles_add_test(sim_test SOURCES gun_test.cpp LIBRARIES fles::sim)
