rbm_add_test(train rbm_train Threads::Threads)
add_dependencies(test_train rbm_plugins)
