#pragma once

#include <rbm/plugin.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

#include "compute/panels.hpp"

namespace rbmkit {

class Pool;

/// How many threads a pass over a matrix repays.
size_t threads_for(const Pool& pool, const Panels& matrix);

/// A value for every parameter of a network: a model, a gradient or an optimiser's moments.
/// Const methods are thread-safe.
class Parameters {
 public:
  Parameters(size_t visible_columns, size_t hidden_columns, size_t visible_values,
             size_t hidden_values);
  Parameters(const Parameters& from);
  Parameters& operator=(const Parameters& from);
  ~Parameters() = default;

  /// A row per visible column.
  const Panels& weights() const { return weights_; }
  /// A layer's unit tensors, laid out as Layer says.
  const std::vector<float>& values(rbm_layer side) const {
    return values_[static_cast<size_t>(side)];
  }
  /// Asking to change the weights outdates every field computed from them, so ask again for each
  /// change.
  Panels& change_weights();
  std::vector<float>& change_values(rbm_layer side);

  /// The weights with a row per column of the other layer, whose sums are `side`'s field.
  const Panels& weights_into(rbm_layer side, Pool& pool) const;
  /// Panel p of weights_into(RBM_VISIBLE), made on the spot.
  void transpose_panel(size_t p, float* out) const;
  /// True for the first caller since the weights changed. If that is also the last, as in CD-1, it
  /// is quicker to transpose each panel in cache than to store them all.
  bool claim_first_use() const { return used_stamp_.exchange(stamp_) != stamp_; }
  /// Differs between any two sets of weights that might differ.
  uint64_t stamp() const { return stamp_; }

  void clear();
  /// *this = a x + b y; either may be *this.
  void combine(Pool& pool, float a, const Parameters& x, float b, const Parameters& y);
  /// Summed over all parameters, in float64.
  double dot(const Parameters& with) const;
  bool finite() const;

 private:
  Panels weights_;
  std::array<std::vector<float>, 2> values_;
  uint64_t stamp_;

  mutable std::mutex transposing_;
  mutable Panels transposed_;
  mutable uint64_t transposed_stamp_ = 0;
  mutable std::atomic<uint64_t> used_stamp_{0};
};

}  // namespace rbmkit
