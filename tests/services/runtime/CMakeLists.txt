fles_add_test(runtime_test SOURCES cpu_quota_test.cpp placement_test.cpp slice_reader_test.cpp LIBRARIES fles::farm)
