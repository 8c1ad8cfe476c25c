find_package(doctest REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(rbm_test_support STATIC ${support_sources})
target_include_directories(rbm_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(rbm_test_support PUBLIC doctest::doctest)
target_compile_definitions(rbm_test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
rbm_optimize(rbm_test_support 0)

# rbm_add_test(NAME LIBRARY...): one doctest program, test_NAME, from the calling folder's sources.
function(rbm_add_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE rbm_test_support ${ARGN})
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  rbm_optimize(test_${name} 0)
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

set_source_files_properties(support/files.cpp PROPERTIES COMPILE_DEFINITIONS
  "RBM_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";RBM_BUILD_DIR=\"${PROJECT_BINARY_DIR}\"")

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt core/*/CMakeLists.txt apps/*/CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
