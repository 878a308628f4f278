# What `cmake --install` gives: the program with its setup, and the reconstruction library as the package `fles`.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS fles)
install(FILES config/setup.toml config/field.csv.zst config/cbm-charm.toml config/cbm-electron.toml config/cbm-muon.toml
  config/cbm-field.csv.zst DESTINATION ${CMAKE_INSTALL_DATADIR}/fles)
# The program looks for the setup relative to itself, so an installation can be moved.
file(RELATIVE_PATH setup_from_program ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/fles/setup.toml)
target_compile_definitions(fles PRIVATE FLES_INSTALLED_SETUP="${setup_from_program}")

set(include_dir ${CMAKE_INSTALL_INCLUDEDIR}/fles)
foreach(header
    fitter hit_finder identifier kf_particle menu profile reconstructor ring_finder selector settings
    data/column data/digis data/events data/hits data/identities data/time data/tracks
    detector/downstream detector/field_map detector/setup downstream/settings rich/settings)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES reco/${header}.hpp DESTINATION ${include_dir}/reco/${folder})
endforeach()
set_target_properties(fles_reco PROPERTIES EXPORT_NAME reco)
install(TARGETS fles_reco EXPORT fles INCLUDES DESTINATION ${include_dir})

# The library is static, so its users link what it links.
get_target_property(linked fles_reco LINK_LIBRARIES)
list(FILTER linked INCLUDE REGEX "::")
list(TRANSFORM linked REPLACE "::.*" "" OUTPUT_VARIABLE FLES_DEPENDENCIES)
list(TRANSFORM FLES_DEPENDENCIES REPLACE "^CUDA$" CUDAToolkit)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/fles)
configure_file(cmake/fles-config.cmake.in package/fles-config.cmake @ONLY)
write_basic_package_version_file(package/fles-config-version.cmake COMPATIBILITY SameMinorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_dir})
install(EXPORT fles NAMESPACE fles:: FILE fles-targets.cmake DESTINATION ${package_dir})
