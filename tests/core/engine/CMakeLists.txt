rbm_add_test(engine rbm_train)
add_dependencies(test_engine rbm_plugins)
