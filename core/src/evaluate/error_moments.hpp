#pragma once

#include <vector>

#include "compute/pool.hpp"
#include "model/parameters.hpp"

namespace rbmkit {

/// Splits the squared error of a series of estimates into bias and variance. The series is cut into
/// consecutive blocks, which are taken to be independent even where neighbouring estimates are not.
/// Products between different blocks then give the squared bias without the noise of a finite mean,
/// and leaving out one block at a time (the jackknife) gives standard errors.
class ErrorMoments {
 public:
  struct Figure {
    double value = 0, standard_error = 0;
  };
  struct Summary {
    Figure bias_squared, variance, mean_squared_error;
    /// How many estimates are worth one independent estimate.
    double autocorrelation_time = 1;
    double block_length = 0;
  };

  /// For `repeats` (at least 3) estimates of `truth`, which must outlast this. The variance does
  /// not depend on `truth`.
  ErrorMoments(Pool& pool, const Parameters& truth, size_t repeats);

  void add(const Parameters& estimate);
  /// After all the repeats.
  Summary summary() const;

 private:
  struct Sums {
    Parameters errors;
    double squares = 0, count = 0;
  };

  Pool& pool_;
  const Parameters& truth_;
  size_t repeats_, added_ = 0;
  Parameters error_;
  std::vector<Sums> blocks_;
};

}  // namespace rbmkit
