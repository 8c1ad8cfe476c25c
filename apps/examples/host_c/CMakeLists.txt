cmake_minimum_required(VERSION 3.25)
project(host_c C)

if(NOT TARGET rbm::rbm)
  find_package(rbm 1 REQUIRED)
endif()

add_executable(host_c host.c)
target_link_libraries(host_c PRIVATE rbm::rbm)
