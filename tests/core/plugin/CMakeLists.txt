rbm_add_test(plugin rbm_plugin)
add_dependencies(test_plugin rbm_plugins)

# Libraries that must be refused, each for its own reason.
foreach(fault too_new no_entry null_entry unresolved)
  add_library(refused_${fault} MODULE fixtures/refused.c)
  target_link_libraries(refused_${fault} PRIVATE rbm::headers)
  string(TOUPPER ${fault} macro)
  target_compile_definitions(refused_${fault} PRIVATE ${macro})
  set_target_properties(refused_${fault} PROPERTIES
    PREFIX "" OUTPUT_NAME ${fault} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/refused)
  add_dependencies(test_plugin refused_${fault})
endforeach()
