#pragma once

#include "model/model.hpp"
#include "support/result.hpp"

namespace rbmkit {

/// The trainer's own options, followed by schema_options().
OptionList train_options();

struct Trained {
  Model model;
  /// Its keys, and those of the log entries that Host::progress gets, are in docs/training.md.
  Result summary;
};

/// `validation` and `initial` may be null. Throws RBM_DIVERGED if the model blows up, and
/// RBM_CANCELLED, after writing the option "checkpoint"'s file, if the host asks to stop.
Trained train(Context& context, const Table& data, const Table* validation, const Model* initial,
              const Options& options);

}  // namespace rbmkit
