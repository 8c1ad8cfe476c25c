rbm_add_test(infer rbm_infer)
add_dependencies(test_infer rbm_plugins)
