/* Compiled against the current headers: what version 1 placed, on 64-bit machines, has not moved.
 */
#include <rbm/rbm.h>

#define FIELD(type, name, offset, size)                                                        \
  _Static_assert(sizeof(void*) != 8 ||                                                         \
                     (offsetof(type, name) == (offset) && sizeof(((type*)0)->name) == (size)), \
                 #type "." #name " has moved")
#define VALUE(name, value) _Static_assert((name) == (value), #name " has changed")

FIELD(rbm_option, struct_size, 0, 8);
FIELD(rbm_option, name, 8, 8);
FIELD(rbm_option, type, 16, 4);
FIELD(rbm_option, default_value, 24, 8);
FIELD(rbm_option, minimum, 32, 8);
FIELD(rbm_option, maximum, 40, 8);
FIELD(rbm_option, choices, 48, 8);
FIELD(rbm_option, help, 56, 8);

FIELD(rbm_target, struct_size, 0, 8);
FIELD(rbm_target, parameters, 8, 8);
FIELD(rbm_target, beta, 16, 8);

FIELD(rbm_chains_info, struct_size, 0, 8);
FIELD(rbm_chains_info, count, 8, 8);
FIELD(rbm_chains_info, total_count, 16, 8);
FIELD(rbm_chains_info, weights, 24, 8);
FIELD(rbm_chains_info, total_weight, 32, 8);
FIELD(rbm_chains_info, clamped, 40, 8);
FIELD(rbm_chains_info, missing, 48, 8);

FIELD(rbm_layer_info, struct_size, 0, 8);
FIELD(rbm_layer_info, columns, 8, 8);
FIELD(rbm_layer_info, variables, 16, 8);
FIELD(rbm_layer_info, capabilities, 24, 4);
FIELD(rbm_layer_info, state_count, 32, 8);

FIELD(rbm_services, struct_size, 0, 8);
FIELD(rbm_services, fail, 8, 8);
FIELD(rbm_services, last_error, 16, 8);
FIELD(rbm_services, map, 24, 8);
FIELD(rbm_services, draw, 32, 8);
FIELD(rbm_services, step_index, 40, 8);
FIELD(rbm_services, describe_layer, 48, 8);
FIELD(rbm_services, log, 56, 8);
FIELD(rbm_services, metric, 64, 8);
FIELD(rbm_services, check_cancelled, 72, 8);
FIELD(rbm_services, sum, 80, 8);
FIELD(rbm_services, chains_create, 88, 8);
FIELD(rbm_services, chains_from, 96, 8);
FIELD(rbm_services, chains_select, 104, 8);
FIELD(rbm_services, chains_replica, 112, 8);
FIELD(rbm_services, chains_enumerate, 120, 8);
FIELD(rbm_services, chains_release, 128, 8);
FIELD(rbm_services, chains_describe, 136, 8);
FIELD(rbm_services, chains_read, 144, 8);
FIELD(rbm_services, chains_write, 152, 8);
FIELD(rbm_services, chains_clamp, 160, 8);
FIELD(rbm_services, chains_copy, 168, 8);
FIELD(rbm_services, chains_swap, 176, 8);
FIELD(rbm_services, chains_draw, 184, 8);
FIELD(rbm_services, advance, 192, 8);
FIELD(rbm_services, sweep, 200, 8);
FIELD(rbm_services, sample, 208, 8);
FIELD(rbm_services, conditional, 216, 8);
FIELD(rbm_services, log_density, 224, 8);
FIELD(rbm_services, energy, 232, 8);
FIELD(rbm_services, free_energy, 240, 8);
FIELD(rbm_services, log_partition, 248, 8);
FIELD(rbm_services, model, 256, 8);
FIELD(rbm_services, parameters_create, 264, 8);
FIELD(rbm_services, parameters_combine, 272, 8);
FIELD(rbm_services, tensor_name, 280, 8);
FIELD(rbm_services, parameters_read, 288, 8);
FIELD(rbm_services, parameters_write, 296, 8);
FIELD(rbm_services, gradient_add, 304, 8);
FIELD(rbm_services, gradient, 312, 8);

FIELD(rbm_unit_info, struct_size, 0, 8);
FIELD(rbm_unit_info, columns_per_variable, 8, 8);
FIELD(rbm_unit_info, domain, 16, 4);
FIELD(rbm_unit_info, capabilities, 20, 4);
FIELD(rbm_unit_info, tensor_count, 24, 8);
FIELD(rbm_unit_info, tensor_names, 32, 8);
FIELD(rbm_unit_info, tensor_flags, 40, 8);
FIELD(rbm_unit_info, state_count, 48, 8);
FIELD(rbm_unit_info, states, 56, 8);

FIELD(rbm_statistics, struct_size, 0, 8);
FIELD(rbm_statistics, mean, 8, 8);
FIELD(rbm_statistics, variance, 16, 8);
FIELD(rbm_statistics, count, 24, 8);

FIELD(rbm_unit_type, struct_size, 0, 8);
FIELD(rbm_unit_type, describe, 8, 8);
FIELD(rbm_unit_type, mean, 16, 8);
FIELD(rbm_unit_type, sample, 24, 8);
FIELD(rbm_unit_type, log_partition, 32, 8);
FIELD(rbm_unit_type, energy, 40, 8);
FIELD(rbm_unit_type, energy_gradient, 48, 8);
FIELD(rbm_unit_type, log_partition_gradient, 56, 8);
FIELD(rbm_unit_type, initialize, 64, 8);
FIELD(rbm_unit_type, check, 72, 8);
FIELD(rbm_unit_type, mode, 80, 8);
FIELD(rbm_unit_type, temper, 88, 8);
FIELD(rbm_unit_type, project, 96, 8);
FIELD(rbm_unit_type, shift, 104, 8);
FIELD(rbm_unit_type, tail_precision, 112, 8);

FIELD(rbm_sampler, struct_size, 0, 8);
FIELD(rbm_sampler, advance, 8, 8);
FIELD(rbm_sampler, save, 16, 8);
FIELD(rbm_sampler, load, 24, 8);

FIELD(rbm_estimator, struct_size, 0, 8);
FIELD(rbm_estimator, capabilities, 8, 4);
FIELD(rbm_estimator, estimate, 16, 8);
FIELD(rbm_estimator, observe, 24, 8);
FIELD(rbm_estimator, save, 32, 8);
FIELD(rbm_estimator, load, 40, 8);

FIELD(rbm_setup, struct_size, 0, 8);
FIELD(rbm_setup, services, 8, 8);
FIELD(rbm_setup, user_data, 16, 8);
FIELD(rbm_setup, option_texts, 24, 8);
FIELD(rbm_setup, option_numbers, 32, 8);
FIELD(rbm_setup, variables, 40, 8);

FIELD(rbm_plugin, struct_size, 0, 8);
FIELD(rbm_plugin, abi_version, 8, 4);
FIELD(rbm_plugin, kind, 12, 4);
FIELD(rbm_plugin, name, 16, 8);
FIELD(rbm_plugin, summary, 24, 8);
FIELD(rbm_plugin, options, 32, 8);
FIELD(rbm_plugin, option_count, 40, 8);
FIELD(rbm_plugin, functions, 48, 8);
FIELD(rbm_plugin, user_data, 56, 8);
FIELD(rbm_plugin, create, 64, 8);
FIELD(rbm_plugin, destroy, 72, 8);

FIELD(rbm_progress, struct_size, 0, 8);
FIELD(rbm_progress, task, 8, 8);
FIELD(rbm_progress, done, 16, 8);
FIELD(rbm_progress, total, 24, 8);
FIELD(rbm_progress, entry, 32, 8);

FIELD(rbm_callbacks, struct_size, 0, 8);
FIELD(rbm_callbacks, user_data, 8, 8);
FIELD(rbm_callbacks, log, 16, 8);
FIELD(rbm_callbacks, progress, 24, 8);

FIELD(rbm_collective, struct_size, 0, 8);
FIELD(rbm_collective, user_data, 8, 8);
FIELD(rbm_collective, rank, 16, 8);
FIELD(rbm_collective, size, 24, 8);
FIELD(rbm_collective, sum, 32, 8);

FIELD(rbm_table, struct_size, 0, 8);
FIELD(rbm_table, rows, 8, 8);
FIELD(rbm_table, columns, 16, 8);
FIELD(rbm_table, type, 24, 4);
FIELD(rbm_table, values, 32, 8);
FIELD(rbm_table, row_starts, 40, 8);
FIELD(rbm_table, column_indices, 48, 8);
FIELD(rbm_table, names, 56, 8);
FIELD(rbm_table, labels, 64, 8);
FIELD(rbm_table, weights, 72, 8);

VALUE(RBM_OK, 0);
VALUE(RBM_FAILED, 1);
VALUE(RBM_INVALID, 2);
VALUE(RBM_CANCELLED, 3);
VALUE(RBM_DIVERGED, 4);
VALUE(RBM_VISIBLE, 0);
VALUE(RBM_HIDDEN, 1);
VALUE(RBM_LOG_INFO, 0);
VALUE(RBM_LOG_WARNING, 1);
VALUE(RBM_OPTION_INTEGER, 0);
VALUE(RBM_OPTION_REAL, 1);
VALUE(RBM_OPTION_BOOLEAN, 2);
VALUE(RBM_OPTION_TEXT, 3);
VALUE(RBM_DRAW_UNIFORM, 0);
VALUE(RBM_DRAW_NORMAL, 1);
VALUE(RBM_MAP_EXP, 0);
VALUE(RBM_MAP_LOG, 1);
VALUE(RBM_MAP_SIGMOID, 2);
VALUE(RBM_MAP_SOFTPLUS, 3);
VALUE(RBM_FIELD, 0);
VALUE(RBM_MEAN, 1);
VALUE(RBM_MODE, 2);
VALUE(RBM_DOMAIN_OTHER, 0);
VALUE(RBM_DOMAIN_BINARY, 1);
VALUE(RBM_DOMAIN_SIGN, 2);
VALUE(RBM_DOMAIN_ONE_HOT, 3);
VALUE(RBM_DOMAIN_REAL, 4);
VALUE(RBM_DOMAIN_NON_NEGATIVE, 5);
VALUE(RBM_UNIT_ZERO_ONE, 1);
VALUE(RBM_UNIT_LOGISTIC, 2);
VALUE(RBM_UNIT_QUADRATIC, 4);
VALUE(RBM_TENSOR_TRAINABLE, 1);
VALUE(RBM_TENSOR_DECAYED, 2);
VALUE(RBM_TENSOR_BIAS, 4);
VALUE(RBM_TENSOR_OPTIONAL, 8);
VALUE(RBM_ESTIMATOR_PERSISTENT, 1);
VALUE(RBM_ESTIMATOR_EXACT_GAPS, 2);
VALUE(RBM_KIND_UNIT, 0);
VALUE(RBM_KIND_SAMPLER, 1);
VALUE(RBM_KIND_ESTIMATOR, 2);
VALUE(RBM_FLOAT32, 0);
VALUE(RBM_FLOAT64, 1);
VALUE(RBM_UINT8, 2);
