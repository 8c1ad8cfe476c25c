#pragma once

#include <cstdint>

#include "train/optimizer.hpp"

namespace rbmkit {

/// The hidden layer's size when none is asked for.
size_t default_hidden(size_t visible_columns, size_t rows);

/// The training options, with those that were left open chosen to suit the model and the data.
struct Settings {
  enum class Schedule : uint8_t { kConstant, kLinear, kCosine, kInverse };

  Settings(const Options& options, const Network& network, size_t rows, const Host& host);

  /// For the update that has `done` before it.
  double rate(uint64_t done) const;
  /// The first number of updates above `done` at which the log gets an entry.
  uint64_t next_entry(uint64_t done) const;
  double epochs_after(uint64_t done) const {
    return static_cast<double>(done) / static_cast<double>(updates_per_epoch);
  }

  /// Every option that shapes the model, with the value in use. Paths and times are left out.
  NamedTexts resolved(const Options& options, const Network& network, const Stepper& stepper) const;

  uint64_t batch_size, updates_per_epoch, epochs, updates, log_entries;
  double first_rate;
  Schedule schedule;
  Optimizer::Settings optimizer;
  bool keep_best;
};

/// "--batch-size" for "batch_size".
std::string flag_name(std::string option);

}  // namespace rbmkit
