#include <rbm/plugin.hpp>

/// Block Gibbs sampling: h ~ p(h | v), then v ~ p(v | h).
class Gibbs : public rbm::Sampler {
 public:
  static constexpr auto name = "gibbs";
  static constexpr auto summary = "Block Gibbs sampling, one layer after the other";

  void advance(rbm::Chains& chains, size_t steps, const rbm::Target& target,
               rbm::Step& /*step*/) override {
    chains.sweep(steps, target);
  }
};

RBM_PLUGIN(Gibbs)
