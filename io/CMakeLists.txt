find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(ZLIB REQUIRED)
find_package(zstd REQUIRED)

add_library(fles_io STATIC
  field_file.cpp hit_reader.cpp hit_stream.cpp hit_writer.cpp input_file.cpp output_file.cpp result_writer.cpp
  setup_file.cpp slicer.cpp summary.cpp toml_table.cpp unique_ids.cpp
  text/cells.cpp text/line_reader.cpp text/numbers.cpp text/table_reader.cpp text/table_writer.cpp)
add_library(fles::io ALIAS fles_io)
target_link_libraries(fles_io
  PUBLIC fles::reco tomlplusplus::tomlplusplus
  PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB zstd::libzstd_shared)
set_source_files_properties(summary.cpp PROPERTIES COMPILE_DEFINITIONS FLES_VERSION="${PROJECT_VERSION}")
# These run once, and their libraries are slow to optimise.
set_source_files_properties(setup_file.cpp summary.cpp toml_table.cpp PROPERTIES COMPILE_OPTIONS -O0)
