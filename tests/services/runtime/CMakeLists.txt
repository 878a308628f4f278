fles_add_test(runtime_test SOURCES placement_test.cpp LIBRARIES fles::farm)
