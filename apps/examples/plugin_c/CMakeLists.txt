cmake_minimum_required(VERSION 3.25)
project(plain_cd LANGUAGES C)

find_package(rbm 1 REQUIRED)
rbm_add_plugin(plain_cd plain_cd.c)

enable_testing()
rbm_check_plugin(plain_cd)
