fles_add_test(store_test
  SOURCES access_test.cpp export_test.cpp placement_test.cpp result_file_test.cpp
  LIBRARIES fles::farm)
