#pragma once

#include "model/model.hpp"
#include "support/options.hpp"
#include "support/result.hpp"

namespace rbmkit {

OptionList diagnose_options();

/// Each estimator's error against the exact gradient, with `table` as one batch. The option
/// `estimator` is given once for each.
Result diagnose(Context& context, const Model& model, const Table& table, const Options& options);

}  // namespace rbmkit
