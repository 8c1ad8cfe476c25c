rbm_add_test(api rbm::rbm Threads::Threads)
