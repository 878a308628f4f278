find_package(PkgConfig REQUIRED)
pkg_check_modules(CPPZMQ REQUIRED IMPORTED_TARGET cppzmq)
pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET libisal)

# They work once a file or a record, not once a digi.
set(cold_sources archive_reader.cpp archive_writer.cpp inputs.cpp mapping.cpp subscriber.cpp)
set_source_files_properties(${cold_sources} PROPERTIES COMPILE_OPTIONS -O0)

add_library(fles_flesnet STATIC
  byte_stream.cpp components.cpp digi_reader.cpp digi_table.cpp digi_writer.cpp records.cpp unpacker.cpp ${cold_sources})
add_library(fles::flesnet ALIAS fles_flesnet)
target_link_libraries(fles_flesnet PUBLIC fles::io PRIVATE PkgConfig::CPPZMQ PkgConfig::ISAL zstd::libzstd_shared)
