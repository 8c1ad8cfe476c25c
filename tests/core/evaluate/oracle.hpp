#pragma once

#include <vector>

#include "fixtures.hpp"

namespace testing {

/// Probabilities by brute force in float64, from the units' energies alone: a sum over listed
/// states, and Simpson's rule for real ones. The hidden layer must have few joint states.
class Oracle {
 public:
  explicit Oracle(const rbmkit::Network& network);

  /// log of the sum of exp(-E) over the hidden layer and the row's gaps.
  double log_marginal(const Row& row) const;
  double log_z() const { return log_marginal(Row(visible_.size(), NAN)); }
  /// Of a row without gaps.
  double pseudo_likelihood(const Row& row) const;

 private:
  /// One value of one variable: a column, its value there, and log(measure) - U.
  struct Atom {
    size_t column;
    double value, log_mass;
  };
  using Variable = std::vector<Atom>;
  struct HiddenState {
    double log_mass = 0;
    std::vector<double> field, gap_terms;
  };

  Atom atom(rbm_layer side, size_t variable, float cell) const;
  std::vector<Variable> list(rbm_layer side) const;

  const rbmkit::Network& network_;
  std::vector<Variable> visible_;
  std::vector<HiddenState> hidden_;
};

}  // namespace testing
