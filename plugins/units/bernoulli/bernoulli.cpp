#include "../linear.hpp"

/// x in {0, 1}, with U(x) = -b x and so p(x = 1 | I) = sigmoid(b + I).
class Bernoulli : public LinearUnit {
 public:
  static constexpr auto name = "bernoulli";
  static constexpr auto summary = "Binary units, 0 or 1";

  using LinearUnit::LinearUnit;

  rbm::UnitInfo describe() const override {
    return {.domain = RBM_DOMAIN_BINARY,
            .capabilities = RBM_UNIT_ZERO_ONE | RBM_UNIT_LOGISTIC,
            .tensors = tensors(),
            .states = {0, 1}};
  }

  void mean(const Matrix& bias, const Matrix& field, Matrix& out) const override {
    add_bias(bias, field, out);
    map(RBM_MAP_SIGMOID, out);
  }

  void sample(const Matrix& bias, const Matrix& field, rbm::Random& random,
              Matrix& out) const override {
    Matrix uniform(arma::size(out), arma::fill::none);
    random.uniform(uniform);
    mean(bias, field, out);
    for (size_t i = 0; i < out.n_elem; ++i) out[i] = uniform[i] < out[i] ? 1 : 0;
  }

  void log_partition(const Matrix& bias, const Matrix& field, Matrix& out) const override {
    add_bias(bias, field, out);
    map(RBM_MAP_SOFTPLUS, out);
  }

  void initialize(const Statistics* data, Matrix& start, Matrix& base) const override {
    if (!data) return;
    const arma::vec on = arma::clamp(data->mean, 0, 1);
    start = base = log_sightings(on, data->count) - log_sightings(1 - on, data->count);
  }
};

RBM_PLUGIN(Bernoulli)
