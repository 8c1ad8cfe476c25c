#include "model/coarse.hpp"

#include <cmath>

namespace rbmkit {

bool CoarseWeights::suit(const Panels& weights) {
  const size_t inner = weights.columns();
  if (weights.rows() <= kPanel || inner < kPanel || inner > kMostCoarseWeights) return false;

  // The weights' mean size, from a cache line in each of a few rows.
  constexpr size_t kRows = 16, kColumns = 16;
  float sizes = 0;
  for (size_t r = 0; r < kRows; ++r) {
    const size_t row = (2 * r + 1) * weights.rows() / (2 * kRows);
    const size_t first = r * (inner / kColumns) / kRows * kColumns;
    for (size_t c = first; c < first + kColumns; ++c) sizes += std::abs(weights.at(row, c));
  }
  // A unit's weights share 2^16 steps, and each widens the bracket by an eighth of one either way.
  const auto count = static_cast<float>(inner);
  const float error = count / 8 * count * sizes / (kRows * kColumns) / (1 << 16);
  // Measured: at wider brackets, in nats, the unsettled draws cost more than the product saves.
  return error < 0.15F;
}

void CoarseWeights::update(const Parameters& parameters, Pool& pool) {
  if (stamp_ == parameters.stamp()) return;
  by_unit_ = &parameters.weights();
  const size_t units = by_unit_->rows();
  const size_t inner = by_unit_->columns();
  pairs_.reshape(inner, units / kCoarsePanel * kPanel + std::min(units % kCoarsePanel, kPanel));
  const size_t panels = pairs_.panels();
  scales_.resize(panels);
  const size_t parts = std::min({pool.threads(), panels, units * inner / kValuesPerThread + 1});
  untransposed_.resize(std::max(parts, untransposed_.size()));
  pool.share(parts, pairs_.work(), [&](size_t part, Share own) {
    Panels& rows = untransposed_[part];
    rows.reshape(kPanel, inner);
    for (auto [p, end] = own.of(pairs_.work()); p < end; ++p) {
      kernels().coarsen(this->units(p), std::min(kCoarsePanel, units - p * kCoarsePanel),
                        rows.panel(0), scales_[p]);
      for (size_t from = 0; from < rows.panels(); ++from) {
        kernels().transpose(rows.panel(from), pairs_.width(p), rows.width(from),
                            pairs_.panel(p) + from * kPanel * kPanel);
      }
    }
  });
  stamp_ = parameters.stamp();
}

UnitWeights CoarseWeights::units(size_t p) const {
  return {by_unit_->panel(0) + p * kCoarsePanel * kPanel, by_unit_->rows() * kPanel,
          by_unit_->panels()};
}

}  // namespace rbmkit
