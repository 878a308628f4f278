# Installs the reconstruction library as the CMake package `fles`.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(include_dir ${CMAKE_INSTALL_INCLUDEDIR}/fles)

# Installs these headers, and all that they include.
function(fles_install_headers)
  set(pending ${ARGN})
  get_property(installed GLOBAL PROPERTY FLES_INSTALLED_HEADERS)
  while(pending)
    list(POP_FRONT pending header)
    if(header IN_LIST installed)
      continue()
    endif()
    list(APPEND installed ${header})
    cmake_path(GET header PARENT_PATH folder)
    set(file ${PROJECT_SOURCE_DIR}/${header})
    install(FILES ${file} DESTINATION ${include_dir}/${folder})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(STRINGS ${file} includes REGEX "^#include \"")
    list(TRANSFORM includes REPLACE "^#include \"([^\"]+)\".*" "\\1")
    list(APPEND pending ${includes})
  endwhile()
  set_property(GLOBAL PROPERTY FLES_INSTALLED_HEADERS ${installed})
endfunction()

set(public analysis fitter hit_finder identifier kf_particle pipeline profile reconstructor ring_finder selector)
list(TRANSFORM public REPLACE ".+" "reco/\\0.hpp")
fles_install_headers(${public})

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
