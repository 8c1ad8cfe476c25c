#include "model/parameters.hpp"

#include <numeric>

#include "compute/kernels.hpp"
#include "compute/pool.hpp"

namespace rbmkit {
namespace {

uint64_t fresh_stamp() {
  static std::atomic<uint64_t> last{0};
  return ++last;
}

template <class Body>
void for_each_panel(Pool& pool, const Panels& matrix, const Body& body) {
  pool.share(threads_for(pool, matrix), matrix.panels(), [&](size_t, Share own) {
    for (auto [p, end] = own.of(matrix.panels()); p < end; ++p) body(p);
  });
}

double dot_in_double(std::span<const float> x, std::span<const float> y) {
  return std::inner_product(x.begin(), x.end(), y.begin(), 0.0, std::plus<>(),
                            std::multiplies<double>());
}

}  // namespace

size_t threads_for(const Pool& pool, const Panels& matrix) {
  constexpr size_t kValuesPerThread = 32768;
  return std::min({pool.threads(), matrix.panels(), matrix.all().size() / kValuesPerThread + 1});
}

Parameters::Parameters(size_t visible_columns, size_t hidden_columns, size_t visible_values,
                       size_t hidden_values)
    : weights_(visible_columns, hidden_columns),
      values_{std::vector<float>(visible_values), std::vector<float>(hidden_values)},
      stamp_(fresh_stamp()) {}

Parameters::Parameters(const Parameters& from)
    : weights_(from.weights_), values_(from.values_), stamp_(fresh_stamp()) {}

Parameters& Parameters::operator=(const Parameters& from) {
  if (this != &from) {
    change_weights() = from.weights_;
    values_ = from.values_;
  }
  return *this;
}

Panels& Parameters::change_weights() {
  stamp_ = fresh_stamp();
  return weights_;
}

std::vector<float>& Parameters::change_values(rbm_layer side) {
  return values_[static_cast<size_t>(side)];
}

const Panels& Parameters::weights_into(rbm_layer side, Pool& pool) const {
  if (side == RBM_HIDDEN) return weights_;
  const std::lock_guard lock(transposing_);
  if (transposed_stamp_ == stamp_) return transposed_;
  transposed_.reshape(weights_.columns(), weights_.rows());
  for_each_panel(pool, transposed_, [&](size_t p) { transpose_panel(p, transposed_.panel(p)); });
  transposed_stamp_ = stamp_;
  return transposed_;
}

void Parameters::transpose_panel(size_t p, float* out) const {
  const size_t rows = std::min(kPanel, weights_.rows() - p * kPanel);
  const auto block = [&](size_t from) { return weights_.panel(from) + p * kPanel * kPanel; };
  for (size_t from = 0; from < weights_.panels(); ++from) {
    for (size_t row = 0; from + 1 < weights_.panels() && row < rows; ++row) {
      __builtin_prefetch(block(from + 1) + row * kPanel, 0, 2);
    }
    kernels().transpose(block(from), rows, weights_.width(from), out + from * kPanel * kPanel);
  }
}

void Parameters::clear() {
  std::ranges::fill(change_weights().all(), 0.0F);
  for (auto& values : values_) std::ranges::fill(values, 0.0F);
}

void Parameters::combine(Pool& pool, float a, const Parameters& x, float b, const Parameters& y) {
  Panels& weights = change_weights();
  for_each_panel(pool, weights, [&](size_t p) {
    kernels().combine(a, x.weights_.panel(p), b, y.weights_.panel(p), weights.rows() * kPanel,
                      weights.panel(p));
  });
  for (size_t side = 0; side < 2; ++side) {
    kernels().combine(a, x.values_[side].data(), b, y.values_[side].data(), values_[side].size(),
                      values_[side].data());
  }
}

double Parameters::dot(const Parameters& with) const {
  double sum =
      dot_in_double(values_[0], with.values_[0]) + dot_in_double(values_[1], with.values_[1]);
  for (size_t p = 0; p < weights_.panels(); ++p) {
    for (size_t at = 0; at < weights_.rows() * kPanel; at += kPanel) {
      sum += dot_in_double({weights_.panel(p) + at, weights_.width(p)},
                           {with.weights_.panel(p) + at, weights_.width(p)});
    }
  }
  return sum;
}

bool Parameters::finite() const {
  const auto is_finite = [](std::span<const float> values) {
    return kernels().all_finite(values.data(), values.size());
  };
  return is_finite(weights_.all()) && is_finite(values_[0]) && is_finite(values_[1]);
}

}  // namespace rbmkit
