fles_add_test(follow_test SOURCES follow_test.cpp LIBRARIES fles::reco)
