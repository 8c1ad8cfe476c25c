#pragma once

#include <rbm/plugin.h>

#include <cmath>
#include <string>
#include <vector>

namespace rbmkit {

/// How one column of the data becomes one variable of the visible layer. A cell is first turned
/// into a code, which is the index of its category or else its number. The code is then one-hot, or
/// the state is (code - offset) / scale.
struct Variable {
  size_t position = 0;  ///< of its column in the training data

  // What its unit type says.
  size_t block = 0;
  int32_t domain = RBM_DOMAIN_OTHER;
  size_t width = 1;

  /// Categories that are words, or else categories that are numbers, ascending, or neither.
  std::vector<std::string> labels{};
  std::vector<double> values{};
  bool boolean = false;  ///< the two labels stand for false and true, in any spelling
  /// Binarised: a cell is a brightness from 0 to `scale`, and there is no offset.
  bool intensity = false;
  double offset = 0, scale = 1;

  size_t categories() const { return labels.size() + values.size(); }
  bool two_valued() const { return domain == RBM_DOMAIN_BINARY || domain == RBM_DOMAIN_SIGN; }
  /// Whether rounding a cell to a float costs little beside the column's spread.
  bool near_zero() const { return std::abs(offset) <= 32 * scale; }
  bool one_hot() const { return domain == RBM_DOMAIN_ONE_HOT; }
  bool scaled() const { return domain == RBM_DOMAIN_REAL || domain == RBM_DOMAIN_NON_NEGATIVE; }

  /// Makes the codes 0 and 1 of two categories the unit's two states.
  void place_categories() {
    if (domain == RBM_DOMAIN_SIGN && categories() > 0) offset = scale = 0.5;
  }
};

}  // namespace rbmkit
