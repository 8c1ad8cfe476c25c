/* A host in C: trains on rows in its own memory with an estimator of its own, follows progress,
 * cancels, saves, loads and scores.   Usage: host_c MODEL_FILE */
#include <rbm/rbm.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 16, COLUMNS = 16 };

static void check(rbm_status status) {
  if (status == RBM_OK) return;
  fprintf(stderr, "host_c: %s\n", rbm_last_error());
  exit(EXIT_FAILURE);
}

/* CD-5. Its only state is the table of services, which outlasts it. */
static rbm_status create(const rbm_setup* setup, void** self) {
  *self = (void*)setup->services;
  return RBM_OK;
}

static void destroy(void* self) { (void)self; }

static rbm_status estimate(void* self, rbm_step* step, const rbm_chains* batch) {
  const rbm_services* core = self;
  rbm_chains* chains = NULL;
  rbm_status status = core->chains_from(step, batch, 1, &chains);
  if (status == RBM_OK) status = core->advance(step, chains, NULL, 5);
  if (status == RBM_OK) status = core->gradient_add(step, batch, NULL, RBM_VISIBLE, 1, NULL);
  if (status == RBM_OK) status = core->gradient_add(step, chains, NULL, RBM_VISIBLE, -1, NULL);
  return status;
}

static const rbm_estimator functions = {.struct_size = sizeof functions, .estimate = estimate};
static const rbm_plugin plugin = {.struct_size = sizeof plugin,
                                  .abi_version = RBM_ABI_VERSION,
                                  .kind = RBM_KIND_ESTIMATOR,
                                  .name = "cd5",
                                  .summary = "CD-5, in the host",
                                  .functions = &functions,
                                  .create = create,
                                  .destroy = destroy};

static int on_progress(void* user_data, const rbm_progress* progress) {
  const int* stop = user_data;
  if (progress->entry) printf("%s\n", progress->entry);
  return *stop;
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: host_c MODEL_FILE\n");
    return EXIT_FAILURE;
  }
  rbm_context* context = NULL;
  int stop = 0;
  const rbm_callbacks callbacks = {
      .struct_size = sizeof callbacks, .user_data = &stop, .progress = on_progress};
  check(rbm_context_create(NULL, &context));
  check(rbm_context_set_callbacks(context, &callbacks));
  check(rbm_context_register(context, &plugin));

  /* Every 4 x 4 image of vertical bars. The library reads this array in place. */
  uint8_t bars[ROWS][COLUMNS];
  for (int row = 0; row < ROWS; ++row) {
    for (int pixel = 0; pixel < COLUMNS; ++pixel) bars[row][pixel] = (row >> pixel % 4) & 1;
  }
  const rbm_table table = {.struct_size = sizeof table,
                           .rows = ROWS,
                           .columns = COLUMNS,
                           .type = RBM_UINT8,
                           .values = bars};
  rbm_data* data = NULL;
  check(rbm_data_view(context, &table, &data));

  const char* options[] = {"hidden", "8", "estimator", "cd5", "log_entries", "3", NULL};
  rbm_model* model = NULL;
  stop = 1;
  if (rbm_train(context, data, NULL, NULL, options, &model, NULL) == RBM_CANCELLED) {
    printf("cancelled the first run\n");
  }
  stop = 0;
  check(rbm_train(context, data, NULL, NULL, options, &model, NULL));
  check(rbm_model_save(context, model, argv[1]));
  rbm_model_destroy(model);

  rbm_data* scores = NULL;
  rbm_result* evaluation = NULL;
  double free_energies[ROWS];
  double log_likelihood = 0;
  check(rbm_model_load(context, argv[1], &model));
  check(rbm_score(context, model, data, NULL, &scores));
  check(rbm_data_values(scores, RBM_FLOAT64, free_energies, ROWS));
  check(rbm_evaluate(context, model, data, NULL, &evaluation));
  check(rbm_result_number(evaluation, "log_likelihood", &log_likelihood));
  printf("free energy of the first row: %.2f\n", free_energies[0]);
  printf("log-likelihood: %.2f\n", log_likelihood);

  rbm_result_destroy(evaluation);
  rbm_data_destroy(scores);
  rbm_model_destroy(model);
  rbm_data_destroy(data);
  rbm_context_destroy(context);
  return EXIT_SUCCESS;
}
