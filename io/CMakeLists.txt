# The shared libarchive would load 35 MB of libraries for formats that are never read.
find_library(LibArchive_LIBRARY NAMES libarchive.a archive)
find_package(LibArchive REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(ZLIB REQUIRED)
find_package(zstd REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(CPPZMQ REQUIRED IMPORTED_TARGET cppzmq)
pkg_check_modules(HDF5 REQUIRED IMPORTED_TARGET hdf5>=1.10.7)
pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

# The default menu becomes part of the program.
fles_read_files(default_menu ${PROJECT_SOURCE_DIR}/config/menu.toml)
configure_file(setup/default_menu.cpp.in default_menu.cpp @ONLY)

add_library(fles_io STATIC ${CMAKE_CURRENT_BINARY_DIR}/default_menu.cpp)
add_library(fles::io ALIAS fles_io)
target_link_libraries(fles_io
  PUBLIC fles::reco tomlplusplus::tomlplusplus
  PRIVATE LibArchive::LibArchive $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> PkgConfig::CPPZMQ PkgConfig::HDF5 PkgConfig::ISAL
    PkgConfig::XXHASH ZLIB::ZLIB zstd::libzstd_shared ${CMAKE_DL_LIBS})
fles_sources(fles_io text files/*.cpp text/cells.cpp text/line_reader.cpp text/numbers.cpp text/table_*.cpp text/units.cpp
  setup/field_file.cpp setup/material_file.cpp setup/regular_grid.cpp)
fles_sources(fles_io hits hits/*.cpp)
fles_sources(fles_io slices -O2 slices/*.cpp)
fles_sources(fles_io results -O2 results/csv_*.cpp results/ledger.cpp results/measured_columns.cpp results/originals.cpp results/result_*.cpp
  results/set_aside.cpp)
# Their time goes into the library's compression.
fles_sources(fles_io hdf5 -O1 results/hdf5/*.cpp)
# These run once, and their libraries are slow to optimise.
fles_sources(fles_io setup -O0 setup/conditions_file.cpp setup/downstream_file.cpp setup/menu_*.cpp setup/analysis_library.cpp setup/se*.cpp text/toml_table.cpp
  text/typed_toml.cpp)
fles_sources(fles_io model -O1 setup/model_file.cpp)
fles_sources(fles_io summary -O0 results/summary.cpp)

include(flesnet/sources.cmake)

set_target_properties(fles_io PROPERTIES EXPORT_NAME io)
install(TARGETS fles_io EXPORT fles_io)
install(EXPORT fles_io NAMESPACE fles:: FILE fles-io-targets.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/fles)
fles_install_headers(io/flesnet/mapping.hpp io/input_reader.hpp io/result_reader.hpp io/setup/menu_file.hpp
  io/setup/settings_file.hpp io/setup/setup_file.hpp)
