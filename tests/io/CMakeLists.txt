find_package(ZLIB REQUIRED)

fles_add_test(io_test
  SOURCES downstream_test.cpp hit_reader_test.cpp menu_file_test.cpp numbers_test.cpp result_writer_test.cpp setup_file_test.cpp
    slice_file_test.cpp hit_stream_test.cpp io_threads_test.cpp sensor_file_test.cpp untimed_hits_test.cpp
    ledger_test.cpp on_disk_test.cpp
  LIBRARIES fles::io fles::proto ZLIB::ZLIB)
