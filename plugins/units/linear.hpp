#pragma once

#include <rbm/plugin.hpp>

/// What follows from U(x) = -b.x, whatever values x takes.
class LinearUnit : public rbm::UnitType {
 public:
  using UnitType::UnitType;

  void energy(const Matrix& bias, const Matrix& states, Matrix& out) const override {
    Matrix terms = states;
    terms.each_col() %= bias;
    if (terms.n_rows == out.n_rows) {
      out = -terms;
    } else {
      terms.reshape(terms.n_rows / out.n_rows, out.n_elem);
      out = -arma::reshape(arma::sum(terms), arma::size(out));
    }
  }

  void energy_gradient(const Matrix& /*bias*/, const Matrix& states, size_t /*tensor*/,
                       Matrix& out) const override {
    out = -states;
  }

  void log_partition_gradient(const Matrix& bias, const Matrix& field, size_t /*tensor*/,
                              Matrix& out) const override {
    mean(bias, field, out);
  }

  void shift(const Matrix& delta, Matrix& bias) const override { bias += delta; }

 protected:
  static std::vector<rbm::UnitInfo::Tensor> tensors() {
    return {{"bias", RBM_TENSOR_TRAINABLE | RBM_TENSOR_BIAS}};
  }

  /// out = b + I, on which the distribution alone depends.
  static void add_bias(const Matrix& bias, const Matrix& field, Matrix& out) {
    for (size_t i = 0; i < field.n_cols; ++i) out.unsafe_col(i) = field.unsafe_col(i) + bias;
  }

  /// The log of how often a state was seen, with half a sighting more so that none is impossible.
  static Matrix log_sightings(const arma::vec& frequency, const arma::vec& rows) {
    return arma::conv_to<Matrix>::from(arma::log(frequency % rows + 0.5));
  }
};
