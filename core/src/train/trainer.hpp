#pragma once

#include "model/model.hpp"
#include "support/result.hpp"

namespace rbmkit {

/// The trainer's own options, followed by schema_options().
OptionList train_options();

struct Trained {
  Model model;
  /// JSON with "train_seconds", "epochs", "updates", "resumed_from", "threads", "rows", "options"
  /// and "history". Each log entry, which Host::progress also gets, has "update", "epoch",
  /// "seconds" and "learning_rate", and where they apply "metrics" (the plugins', by name),
  /// "validation" with "validation_metric", and "gradient_error".
  Result summary;
};

/// `validation` and `initial` may be null. Throws RBM_DIVERGED if the model blows up, and
/// RBM_CANCELLED, after writing the option "checkpoint"'s file, if the host asks to stop.
Trained train(Context& context, const Table& data, const Table* validation, const Model* initial,
              const Options& options);

}  // namespace rbmkit
