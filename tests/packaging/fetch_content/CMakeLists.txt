cmake_minimum_required(VERSION 3.25)
project(fetching_host C CXX)

include(FetchContent)
set(RBM_BUILD_CLI OFF)
FetchContent_Declare(rbm GIT_REPOSITORY ${RBM_URL} GIT_TAG ${RBM_COMMIT})
FetchContent_MakeAvailable(rbm)

add_executable(host ${rbm_SOURCE_DIR}/apps/examples/host_c/host.c)
target_link_libraries(host PRIVATE rbm::rbm)
