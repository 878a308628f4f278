fles_add_test(scheduler_test SOURCES policy_test.cpp rules_test.cpp LIBRARIES fles::scheduler)
