# Built only by tests/fuzz/run, which compiles the whole tree for libFuzzer.
if(NOT CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  return()
endif()

add_executable(fuzz targets.cpp)
target_link_libraries(fuzz PRIVATE rbm_io)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
