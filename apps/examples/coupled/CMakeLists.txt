cmake_minimum_required(VERSION 3.25)
project(coupled LANGUAGES CXX)

find_package(rbm 1 REQUIRED)
rbm_add_plugin(coupled coupled.cpp)

enable_testing()
rbm_check_plugin(coupled)
