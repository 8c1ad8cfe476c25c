rbm_add_test(data rbm_data)
