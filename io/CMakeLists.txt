find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(ZLIB REQUIRED)
find_package(zstd REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

# The default menu becomes part of the program.
set(menu_file ${PROJECT_SOURCE_DIR}/config/menu.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${menu_file})
file(READ ${menu_file} default_menu)
configure_file(default_menu.cpp.in default_menu.cpp @ONLY)

add_library(fles_io STATIC
  ${CMAKE_CURRENT_BINARY_DIR}/default_menu.cpp
  field_file.cpp hit_reader.cpp hit_stream.cpp hit_writer.cpp input_file.cpp menu_file.cpp output_file.cpp
  result_rows.cpp result_writer.cpp setup_file.cpp setup_writer.cpp slicer.cpp summary.cpp toml_table.cpp unique_ids.cpp
  text/cells.cpp text/line_reader.cpp text/numbers.cpp text/table_reader.cpp text/table_writer.cpp
  downstream_file.cpp event_packer.cpp misplaced_hits.cpp units.cpp text/typed_toml.cpp)
add_library(fles::io ALIAS fles_io)
target_sources(fles_io PRIVATE feed.cpp ring_events.cpp slice_file.cpp)
target_link_libraries(fles_io PRIVATE PkgConfig::XXHASH)
target_link_libraries(fles_io
  PUBLIC fles::reco tomlplusplus::tomlplusplus
  PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB zstd::libzstd_shared)
set_source_files_properties(summary.cpp PROPERTIES COMPILE_DEFINITIONS FLES_VERSION="${PROJECT_VERSION}")
# These run once, and their libraries are slow to optimise.
set_source_files_properties(menu_file.cpp setup_file.cpp setup_writer.cpp summary.cpp toml_table.cpp PROPERTIES COMPILE_OPTIONS -O0)

pkg_check_modules(HDF5 REQUIRED IMPORTED_TARGET hdf5>=1.10.7)
set(hdf5_sources hdf5/column_writer.cpp hdf5/outline.cpp hdf5/result_tables.cpp)
target_sources(fles_io PRIVATE csv_tables.cpp set_aside.cpp ${hdf5_sources})
target_link_libraries(fles_io PRIVATE PkgConfig::HDF5)
# Their time goes into the library's compression.
set_source_files_properties(${hdf5_sources} PROPERTIES COMPILE_OPTIONS -O1)

add_subdirectory(flesnet)
