/* CD-k on rbm/plugin.h alone: what a plugin in any language with a C interface has to do. */
#include <rbm/plugin.h>
#include <stdlib.h>

typedef struct {
  const rbm_services* core;
  size_t k;
} plain_cd;

static rbm_status create(const rbm_setup* setup, void** self) {
  plain_cd* cd = malloc(sizeof *cd);
  if (!cd) return setup->services->fail(RBM_FAILED, "out of memory.");
  *cd = (plain_cd){.core = setup->services, .k = (size_t)setup->option_numbers[0]};
  *self = cd;
  return RBM_OK;
}

/* A service that fails has left its message, so returning its status is enough. */
static rbm_status estimate(void* self, rbm_step* step, const rbm_chains* batch) {
  const plain_cd* cd = self;
  rbm_chains* chains = NULL;
  rbm_status status = cd->core->chains_from(step, batch, 1, &chains);
  if (!status) status = cd->core->advance(step, chains, NULL, cd->k);
  if (!status) status = cd->core->gradient_add(step, batch, NULL, RBM_VISIBLE, 1, NULL);
  if (!status) status = cd->core->gradient_add(step, chains, NULL, RBM_VISIBLE, -1, NULL);
  return status;
}

const rbm_plugin* rbm_plugin_entry(void) {
  static const rbm_option k = {.struct_size = sizeof(rbm_option),
                               .name = "k",
                               .type = RBM_OPTION_INTEGER,
                               .default_value = "1",
                               .minimum = 1,
                               .maximum = 1e6,
                               .help = "Sampler steps from each data row"};
  static const rbm_option* const options[] = {&k};
  static const rbm_estimator functions = {.struct_size = sizeof(rbm_estimator),
                                          .estimate = estimate};
  static const rbm_plugin plugin = {.struct_size = sizeof(rbm_plugin),
                                    .abi_version = RBM_ABI_VERSION,
                                    .kind = RBM_KIND_ESTIMATOR,
                                    .name = "plain_cd",
                                    .summary = "Contrastive divergence, written in C",
                                    .options = options,
                                    .option_count = 1,
                                    .functions = &functions,
                                    .create = create,
                                    .destroy = free};
  return &plugin;
}
