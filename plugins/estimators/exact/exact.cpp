#include <rbm/plugin.hpp>

/// The true gradient: the negative phase is the sum of p(x) s(x) over all states x of one layer.
class Exact : public rbm::GradientEstimator {
 public:
  static constexpr auto name = "exact";
  static constexpr auto summary = "The true gradient, where a layer has at most 2^20 states";
  static constexpr uint32_t capabilities = RBM_ESTIMATOR_EXACT_GAPS;

  void estimate(const rbm::Batch& batch, rbm::Step& step) override {
    const rbm_layer layer = smaller_layer(step);
    const auto count = static_cast<uint64_t>(step.layer(layer).state_count);
    const double log_z = step.log_partition();

    double mass = 0;
    for (uint64_t first = 0; first < count; first += kStatesAtOnce) {
      step.check_cancelled();
      const auto states = step.enumerate(layer, first, std::min(kStatesAtOnce, count - first));
      const arma::vec probability = arma::exp(-states.free_energy(layer) - log_z);
      step.gradient().subtract(states, {.given = layer, .factors = probability});
      mass += arma::accu(probability);
    }
    // The mass is 1 but for rounding in the free energies, which dividing by it cancels.
    auto negative = step.gradient().total();
    negative.assign(static_cast<float>(1 / step.sum(mass)), negative, 0, negative);
    step.gradient().add(batch);
  }

 private:
  static constexpr double kMostStates = 1 << 20;
  static constexpr uint64_t kStatesAtOnce = 2048;

  static rbm_layer smaller_layer(const rbm::Step& step) {
    const double visible = step.layer(RBM_VISIBLE).state_count;
    const double hidden = step.layer(RBM_HIDDEN).state_count;
    if (std::min(visible, hidden) > kMostStates) {
      throw rbm::Error(RBM_INVALID,
                       "it needs a discrete layer with at most 2^20 states (20 binary units), and "
                       "this model has none.\nUse --hidden 20 or fewer bernoulli units, or a "
                       "sampling estimator such as pcd.");
    }
    return hidden <= visible ? RBM_HIDDEN : RBM_VISIBLE;
  }
};

RBM_PLUGIN(Exact)
