#pragma once

#include "model/model.hpp"
#include "support/options.hpp"
#include "support/result.hpp"

namespace rbmkit {

OptionList evaluate_options();

/// The log-likelihood of `table` and the figures that say how far to trust it; docs/evaluation.md
/// lists the keys. On several machines `table` is this one's share, and all get the same result.
Result evaluate(Context& context, const Model& model, const Table& table, const Options& options);

}  // namespace rbmkit
