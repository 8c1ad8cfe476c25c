#include <rbm/plugin.hpp>

/// CD-k (Hinton 2002): the negative phase comes from chains run for k steps from the data rows.
class Cd : public rbm::GradientEstimator {
 public:
  static constexpr auto name = "cd";
  static constexpr auto summary = "Contrastive divergence: short chains started from the data";
  static constexpr rbm_option options[] = {
      rbm::integer_option("k", "1", 1, 1e9, "Sampler steps from each data row")};

  explicit Cd(const rbm::Setup& setup) : k_(setup.count("k")) {}

  void estimate(const rbm::Batch& batch, rbm::Step& step) override {
    auto chains = step.chains_from(batch);
    step.advance(chains, k_);
    step.gradient().add(batch);
    step.gradient().subtract(chains);
  }

 private:
  size_t k_;
};

RBM_PLUGIN(Cd)
