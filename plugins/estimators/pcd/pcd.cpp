#include <rbm/plugin.hpp>

/// PCD-k (Tieleman 2008): the negative phase comes from chains that persist between updates.
class Pcd : public rbm::GradientEstimator {
 public:
  static constexpr auto name = "pcd";
  static constexpr auto summary = "Persistent contrastive divergence: chains that are never reset";
  static constexpr uint32_t capabilities = RBM_ESTIMATOR_PERSISTENT;
  static constexpr rbm_option options[] = {
      rbm::integer_option("k", "5", 1, 1e9, "Sampler steps per update"),
      rbm::integer_option("chains", "100", 1, 1e9, "Persistent chains, whatever the batch size")};

  explicit Pcd(const rbm::Setup& setup) : k_(setup.count("k")), count_(setup.count("chains")) {}

  void estimate(const rbm::Batch& batch, rbm::Step& step) override {
    auto chains = step.chains("chains", count_);
    step.advance(chains, k_);
    step.gradient().add(batch);
    step.gradient().subtract(chains);
  }

 private:
  size_t k_, count_;
};

RBM_PLUGIN(Pcd)
