# `cpack` makes a Debian package of all that `cmake --install` gives.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The fles authors")
set(CPACK_PACKAGE_DESCRIPTION
  "fles cuts a stream of digis or hits into time slices, finds tracks on SIMD
cores and GPUs, builds collisions, fits their decays, and keeps the rare ones.
This package has the program, the C++ library, and files to deploy a farm.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# To link against the library, to find the scheduler's address in a Slurm job, and for the OpenCL back end.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libtbb-dev, iproute2, ocl-icd-libopencl1")
set(CPACK_SOURCE_GENERATOR "")
include(CPack)

install(FILES cmake/copyright TYPE DOC)
