/* CD-2. */
#include <math.h>

#include "faulty.h"

enum { kMostRows = 256 };

static rbm_status estimate(void* self, rbm_step* step, const rbm_chains* batch) {
  static size_t shared_calls;
  faulty* estimator = self;
  const rbm_services* core = estimator->core;
  rbm_chains_info info = {.struct_size = sizeof info};
  rbm_layer_info visible = {.struct_size = sizeof visible};
  rbm_chains* chains = NULL;
  core->chains_describe(batch, &info);
  core->describe_layer(step, RBM_VISIBLE, &visible);
  if (info.count > (has(self, "small_batches") ? 100 : kMostRows)) return RBM_FAILED;
  if (has(self, "binary_only") && !(visible.capabilities & RBM_UNIT_ZERO_ONE)) return RBM_FAILED;

  double factors[kMostRows];
  for (size_t i = 0; i < info.count; ++i) {
    const int unweighted = has(self, "weights") && info.weights[i] > 0;
    factors[i] = unweighted ? info.total_weight / (double)info.count / info.weights[i] : 1;
  }
  size_t k = 2;
  if (has(self, "global")) k += shared_calls++ % 2;
  if (has(self, "unsaved") || has(self, "undeclared")) k += estimator->calls++ % 3;
  double scale = has(self, "downhill") ? -1 : has(self, "summed") ? (double)info.count : 1;
  if (has(self, "nan")) scale = NAN;

  rbm_status status = core->chains_from(step, batch, 1, &chains);
  if (!status) status = core->advance(step, chains, NULL, k);
  if (!status) status = core->gradient_add(step, batch, NULL, RBM_VISIBLE, scale, factors);
  if (status || has(self, "one_phase")) return status;
  return core->gradient_add(step, chains, NULL, RBM_VISIBLE, -scale, NULL);
}

static rbm_status save(void* self, const void** bytes, size_t* size) {
  *bytes = &((faulty*)self)->calls;
  *size = sizeof(uint64_t);
  return RBM_OK;
}

static rbm_status load(void* self, const void* bytes, size_t size) {
  if (size != sizeof(uint64_t)) return RBM_INVALID;
  if (!has(self, "unsaved")) memcpy(&((faulty*)self)->calls, bytes, size);
  return RBM_OK;
}

const rbm_plugin* rbm_plugin_entry(void) {
  static const rbm_estimator functions = {
      .struct_size = sizeof functions, .estimate = estimate, .save = save, .load = load};
  return faulty_plugin(RBM_KIND_ESTIMATOR, &functions);
}
