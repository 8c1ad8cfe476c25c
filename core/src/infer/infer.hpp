#pragma once

#include "io/table.hpp"
#include "model/model.hpp"
#include "support/options.hpp"

namespace rbmkit {

// Jobs that give a table in the data's own terms. Each runs on one machine.

OptionList score_options();
/// A row per input row: the columns that the model does not use, "free_energy", "estimated" where
/// the data has gaps, and "pseudo_likelihood" if asked for.
Table score(Context& context, const Model& model, const Table& table, const Options& options);

OptionList transform_options();
/// The columns that the model does not use, then each hidden unit's mean given the row.
Table transform(Context& context, const Model& model, const Table& table, const Options& options);

OptionList impute_options();
/// `table` with its gaps filled, then any of the model's columns that it lacks, then probabilities.
Table impute(Context& context, const Model& model, const Table& table, const Options& options);

OptionList sample_options();
/// Chains start from the rows of `start` in turn, or from the base model if it is null.
Table sample(Context& context, const Model& model, const Table* start, const Options& options);

}  // namespace rbmkit
