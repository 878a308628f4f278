find_package(nlohmann_json REQUIRED)

add_library(fles_inspect STATIC
  archive.cpp description.cpp generator_file.cpp inspect.cpp settings.cpp slice_file.cpp store_file.cpp summary.cpp
  table.cpp hdf5_file.cpp key_file.cpp)
add_library(fles::inspect ALIAS fles_inspect)
target_link_libraries(fles_inspect PUBLIC fles::flesnet PRIVATE fles::farm fles::sim nlohmann_json::nlohmann_json)
# Only the two that look at every row are worth the optimiser's time.
target_compile_options(fles_inspect PRIVATE -O0)
set_source_files_properties(slice_file.cpp table.cpp PROPERTIES COMPILE_OPTIONS -O1)

target_sources(fles PRIVATE ../cli/file_commands.cpp)
target_link_libraries(fles PRIVATE fles::inspect)
