cmake_minimum_required(VERSION 3.25)
project(@NAME@ LANGUAGES CXX)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# If rbmkit is not installed system-wide, configure with -DCMAKE_PREFIX_PATH=PREFIX.
find_package(rbm 1 REQUIRED)
rbm_add_plugin(plugin @NAME@.cpp)
set_target_properties(plugin PROPERTIES OUTPUT_NAME @NAME@)

enable_testing()
rbm_check_plugin(plugin)
