#include <rbm/plugin.hpp>

/// FPCD-k (Tieleman & Hinton 2009): PCD with the negative phase under theta + fast, where
/// fast <- fast_decay * fast + fast_rate * gradient pushes the chains away from where they are.
class Fpcd : public rbm::GradientEstimator {
 public:
  static constexpr auto name = "fpcd";
  static constexpr auto summary = "Persistent chains, kept moving by fast weights";
  static constexpr uint32_t capabilities = RBM_ESTIMATOR_PERSISTENT;
  static constexpr rbm_option options[] = {
      rbm::integer_option("k", "5", 1, 1e9, "Sampler steps per update"),
      rbm::integer_option("chains", "100", 1, 1e9, "Persistent chains, whatever the batch size"),
      rbm::real_option("fast_rate", "0.01", 0, 100, "Constant learning rate of the fast weights"),
      rbm::real_option("fast_decay", "0.95", 0, 1,
                       "Share of the fast weights kept at each update")};

  explicit Fpcd(const rbm::Setup& setup)
      : k_(setup.count("k")),
        count_(setup.count("chains")),
        rate_(static_cast<float>(setup.real("fast_rate"))),
        decay_(static_cast<float>(setup.real("fast_decay"))) {}

  void estimate(const rbm::Batch& batch, rbm::Step& step) override {
    auto shifted = step.parameters();
    shifted.assign(1, step.model(), 1, step.parameters("fast"));

    auto chains = step.chains("chains", count_);
    step.advance(chains, k_, shifted);
    step.gradient().add(batch);
    step.gradient().subtract(chains, {.parameters = &shifted});
  }

  void observe(const rbm::ParametersView& gradient, rbm::Step& step) override {
    auto fast = step.parameters("fast");
    fast.assign(decay_, fast, rate_, gradient);
  }

 private:
  size_t k_, count_;
  float rate_, decay_;
};

RBM_PLUGIN(Fpcd)
