rbm_add_test(support rbm_support)
