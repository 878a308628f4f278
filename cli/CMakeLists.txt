find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(fles)
target_link_libraries(fles
  PRIVATE fles::bench fles::farm fles::model fles::qa CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(fles PRIVATE FLES_SOURCE_SETUP="${PROJECT_SOURCE_DIR}/config/setup.toml")

# Nothing here is hot, and CLI11 takes several times as long to compile when optimised.
fles_sources(fles commands -O0 main.cpp completion.cpp *_command.cpp *_commands.cpp)
fles_sources(fles jobs -O0 *_job.cpp progress_line.cpp recorded_run.cpp rings/*.cpp)
fles_sources(fles inspect -O0 inspect/archive.cpp inspect/description.cpp inspect/generator_file.cpp inspect/hdf5_file.cpp
  inspect/inspect.cpp inspect/key_file.cpp inspect/settings.cpp inspect/store_file.cpp inspect/summary.cpp)
# These look at every row.
fles_sources(fles inspect_rows -O1 inspect/slice_file.cpp inspect/table.cpp)
