#include <rbm/plugin.hpp>

/// Contrastive divergence with the negative phase averaged over all k steps of each chain. Put your
/// own rule in estimate(); rbm/sdk/step.hpp and rbm/sdk/chains.hpp list what it can call.
class @CLASS@ : public rbm::GradientEstimator {
 public:
  static constexpr auto name = "@NAME@";
  static constexpr auto summary = "CD averaged along the chain";
  static constexpr rbm_option options[] = {
      rbm::integer_option("k", "5", 1, 1e6, "Sampler steps from each data row")};

  explicit @CLASS@(const rbm::Setup& setup) : k_(setup.count("k")) {}

  /// The uphill gradient of the batch's mean log-likelihood: the data's statistics less the model's.
  void estimate(const rbm::Batch& batch, rbm::Step& step) override {
    step.gradient().add(batch);

    auto chains = step.chains_from(batch);
    const arma::vec share = arma::ones(chains.size()) / static_cast<double>(k_);
    for (size_t t = 0; t < k_; ++t) {
      step.advance(chains, 1);
      step.gradient().subtract(chains, {.factors = share});
    }

    // A metric appears in the training log and in reports.
    step.metric("chain_free_energy", arma::accu(chains.free_energy(RBM_VISIBLE)),
                static_cast<double>(chains.size()));
  }

 private:
  size_t k_;
};

RBM_PLUGIN(@CLASS@)
