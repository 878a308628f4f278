fles_sources(fles_io digis -O2 flesnet/byte_stream.cpp flesnet/components.cpp flesnet/digi_*.cpp flesnet/microslice_queue.cpp
             flesnet/r*.cpp flesnet/seekable.cpp flesnet/unpacker.cpp)
# They work once a file or a record, not once a digi.
fles_sources(fles_io archives -O1 flesnet/archive_*.cpp flesnet/build_node.cpp flesnet/core_finder.cpp flesnet/coverage.cpp flesnet/inputs.cpp flesnet/links.cpp
  inputs/*.cpp flesnet/ordered_sources.cpp flesnet/timeslice_order.cpp)
fles_sources(fles_io settings -O0 flesnet/live_address.cpp flesnet/mapping*.cpp flesnet/publisher.cpp flesnet/subscriber.cpp)
fles_sources(fles_io shm -O1 flesnet/shm/*.cpp)
