#include <rbm/plugin.hpp>

/// Gibbs sampling that draws each layer several times a step. Put your own transition in advance();
/// rbm/sdk/chains.hpp lists what it can call.
class @CLASS@ : public rbm::Sampler {
 public:
  static constexpr auto name = "@NAME@";
  static constexpr auto summary = "Several Gibbs sweeps a step";
  static constexpr rbm_option options[] = {
      rbm::integer_option("sweeps", "2", 1, 1e6, "Gibbs sweeps in each step")};

  explicit @CLASS@(const rbm::Setup& setup) : sweeps_(setup.count("sweeps")) {}

  /// Every transition must leave `target` invariant, so pass it to whatever takes one. sample()
  /// leaves clamped variables alone; if you write() states yourself, consult chains.clamped().
  void advance(rbm::Chains& chains, size_t steps, const rbm::Target& target,
               rbm::Step& step) override {
    for (size_t t = 0; t < steps * sweeps_; ++t) {
      step.check_cancelled();
      chains.sample(RBM_HIDDEN, target);
      chains.sample(RBM_VISIBLE, target);
    }
  }

 private:
  size_t sweeps_;
};

RBM_PLUGIN(@CLASS@)
