# rbm_add_plugin(NAME SOURCE...)
