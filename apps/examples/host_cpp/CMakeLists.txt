cmake_minimum_required(VERSION 3.25)
project(host_cpp CXX)

if(NOT TARGET rbm::rbm)
  find_package(rbm 1 REQUIRED)
endif()
# Only rbm/plugin.hpp, for the host's own estimator, needs Armadillo's headers.
find_path(RBM_ARMADILLO_INCLUDE armadillo REQUIRED)

add_executable(host_cpp host.cpp)
target_link_libraries(host_cpp PRIVATE rbm::rbm)
target_include_directories(host_cpp SYSTEM PRIVATE ${RBM_ARMADILLO_INCLUDE})
