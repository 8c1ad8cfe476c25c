#include <rbm/plugin.hpp>

/// ACD-k-l (Ma & Wang 2016, eq. 8): CD-k with the negative phase averaged over l chains per row.
class Acd : public rbm::GradientEstimator {
 public:
  static constexpr auto name = "acd";
  static constexpr auto summary = "Average contrastive divergence: CD with l chains per data row";
  static constexpr rbm_option options[] = {
      rbm::integer_option("k", "1", 1, 1e9, "Sampler steps from each data row"),
      rbm::integer_option("l", "10", 1, 1e6, "Independent chains per data row")};

  explicit Acd(const rbm::Setup& setup) : k_(setup.count("k")), l_(setup.count("l")) {}

  void estimate(const rbm::Batch& batch, rbm::Step& step) override {
    auto chains = step.chains_from(batch, l_);
    step.advance(chains, k_);
    step.gradient().add(batch);
    step.gradient().subtract(chains);
  }

 private:
  size_t k_, l_;
};

RBM_PLUGIN(Acd)
