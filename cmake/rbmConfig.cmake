# find_package(rbm) gives rbm::rbm for hosts, and rbm::headers and rbm_add_plugin() for plugins.
include(${CMAKE_CURRENT_LIST_DIR}/rbmTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/RbmAddPlugin.cmake)
