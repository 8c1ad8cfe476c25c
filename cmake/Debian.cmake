# `cpack` in the build tree writes rbmkit_VERSION_ARCH.deb, and rbmkit-mpi beside it where the MPI
# module is built, so that only clusters need MPI.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The rbmkit developers" CACHE STRING "The packages' Maintainer field")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")

set(CPACK_DEBIAN_MAIN_PACKAGE_NAME rbmkit)
set(CPACK_DEBIAN_MAIN_DESCRIPTION "The rbm command, the library, its plugins and the plugin SDK.")
# The serial OpenBLAS would satisfy the linker, but gives wrong results from two threads.
set(CPACK_DEBIAN_MAIN_PACKAGE_DEPENDS libopenblas0-pthread)
set(CPACK_DEBIAN_MAIN_PACKAGE_SUGGESTS "rbmkit-mpi, cmake, g++, libarmadillo-dev")

set(CPACK_DEBIAN_MPI_DESCRIPTION "Lets mpirun start the rbm command on several machines.")
set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "rbmkit (= ${PROJECT_VERSION}), openmpi-bin")
include(CPack)
