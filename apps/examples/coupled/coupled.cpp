#include <rbm/plugin.hpp>

/// Unbiased contrastive divergence (Qiu, Zhang & Wang 2020). Two Gibbs chains X and Y start at each
/// data row, with X one step ahead, and are coupled so that they soon meet and then stay together.
/// Y_t is distributed as X_t is, so the expectation of
///
///   s(X_k) + sum over t > k of (s(X_t) - s(Y_{t-1}))
///
/// telescopes to the model's, and the terms vanish from the meeting on.
class Coupled : public rbm::GradientEstimator {
 public:
  static constexpr auto name = "coupled";
  static constexpr auto summary = "Unbiased contrastive divergence by coupled chains";
  static constexpr rbm_option options[] = {
      rbm::integer_option("k", "1", 1, 1e6, "Least length of a chain"),
      rbm::integer_option("max_steps", "1000", 1, 1e9,
                          "Coupled steps after which a pair is given up, which leaves a bias")};

  explicit Coupled(const rbm::Setup& setup)
      : k_(setup.count("k")), max_steps_(setup.count("max_steps")) {}

  void estimate(const rbm::Batch& batch, rbm::Step& step) override {
    auto x = step.chains_from(batch), y = step.chains_from(batch);
    y.sweep(k_ - 1);
    x.copy(y);
    x.sweep(1);
    step.gradient().add(batch);
    step.gradient().subtract(x);

    size_t steps = k_ * batch.size();
    for (size_t t = 0; t < max_steps_ && x.size() > 0; ++t) {
      steps += x.size();
      draw_coupled(RBM_HIDDEN, x, y, step);
      draw_coupled(RBM_VISIBLE, x, y, step);
      step.gradient().subtract(x);
      step.gradient().add(y);
    }
    const auto rows = static_cast<double>(batch.size());
    step.metric("stopping_time", static_cast<double>(steps), rows);
    step.metric("truncated", static_cast<double>(x.size()), rows);
  }

 private:
  /// Two conditionals that differ by rounding alone would never end the rejection loop. Whatever
  /// they are, a pair gets this far with a probability below 1 / (e kMostProposals).
  static constexpr int kMostProposals = 100000;

  /// Draws `layer` in both sets from a maximal coupling of their conditionals p and q, and drops
  /// the pairs that meet. They meet with probability min(1, q / p) at X's draw; otherwise Y's draw
  /// comes from what is left of q, by rejection.
  static void draw_coupled(rbm_layer layer, rbm::Chains& x, rbm::Chains& y, rbm::Step& step) {
    const auto rejected_by = [layer](const rbm::Chains& other, rbm::Chains& drawn) -> rbm::Flags {
      const arma::vec log_ratio = drawn.log_density(layer, other) - drawn.log_density(layer, drawn);
      return arma::log(drawn.uniform()) > log_ratio;
    };
    x.sample(layer);
    const arma::uvec apart = arma::find(rejected_by(y, x));
    auto proposal = y.select(apart);
    x = x.select(apart);
    y = y.select(apart);

    rbm::Flags waiting(apart.n_elem, arma::fill::ones);
    for (int i = 0; i < kMostProposals && arma::any(waiting); ++i) {
      step.check_cancelled();
      proposal.sample(layer);
      y.copy(proposal, waiting);
      waiting %= 1 - rejected_by(x, proposal);
    }
  }

  size_t k_, max_steps_;
};

RBM_PLUGIN(Coupled)
