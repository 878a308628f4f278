fles_add_test(follow_test SOURCES follow_test.cpp LIBRARIES fles::reco)
fles_add_test(downstream_physics_test SOURCES physics_test.cpp LIBRARIES fles::sim fles::proto)
