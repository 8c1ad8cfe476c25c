find_package(Threads REQUIRED)
rbm_add_test(evaluate rbm_evaluate Threads::Threads)
add_dependencies(test_evaluate rbm_plugins)
