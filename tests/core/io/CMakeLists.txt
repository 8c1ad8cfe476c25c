rbm_add_test(io rbm_io)
