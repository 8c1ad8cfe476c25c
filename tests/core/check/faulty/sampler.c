/* Gibbs sampling. */
#include "faulty.h"

static rbm_status advance(void* self, rbm_step* step, rbm_chains* chains, const rbm_target* target,
                          size_t steps) {
  static size_t shared_calls;
  faulty* sampler = self;
  const rbm_services* core = sampler->core;
  rbm_target used = *target;
  if (has(self, "fails")) return core->fail(RBM_FAILED, "out of order");
  if (has(self, "stuck")) return RBM_OK;
  if (has(self, "half_step")) return core->sample(step, chains, target, RBM_VISIBLE);
  if (has(self, "parameters")) used.parameters = NULL;
  if (has(self, "beta")) used.beta = NULL;
  if (has(self, "clamps")) core->chains_clamp(step, chains, NULL);
  if (has(self, "global")) steps += shared_calls++ % 2;
  if (has(self, "unsaved")) steps += sampler->calls++ % 2;
  return core->sweep(step, chains, &used, steps);
}

const rbm_plugin* rbm_plugin_entry(void) {
  static const rbm_sampler functions = {.struct_size = sizeof functions, .advance = advance};
  return faulty_plugin(RBM_KIND_SAMPLER, &functions);
}
