#include <rbm/plugin.hpp>

/// Parallel tempering (Desjardins et al. 2010). Each chain has companions at evenly spaced, lower
/// betas, which cross between modes more easily. Neighbours i and j exchange their states with
/// probability min(1, exp(F_i(v_i) + F_j(v_j) - F_i(v_j) - F_j(v_i))).
class ParallelTempering : public rbm::Sampler {
 public:
  static constexpr auto name = "pt";
  static constexpr auto summary = "Parallel tempering, for models with separate modes";
  static constexpr rbm_option options[] = {
      rbm::integer_option("replicas", "10", 2, 1000, "Temperatures, the target's included"),
      rbm::real_option("min_beta", "0", 0, 1, "Beta of the hottest replica; 0 is the base model")};

  explicit ParallelTempering(const rbm::Setup& setup)
      : betas_(arma::linspace<arma::fvec>(1, static_cast<float>(setup.real("min_beta")),
                                          setup.count("replicas"))) {}

  void advance(rbm::Chains& chains, size_t steps, const rbm::Target& target,
               rbm::Step& step) override {
    std::vector<rbm::Chains> replicas;
    std::vector<rbm::Target> targets{target};
    for (size_t i = 1; i < betas_.n_elem; ++i) {
      replicas.push_back(chains.replica(i - 1));
      targets.push_back(target.tempered(arma::fvec(chains.size()).fill(betas_[i])));
    }
    const auto rung = [&](size_t i) -> rbm::Chains& { return i == 0 ? chains : replicas[i - 1]; };

    // The hidden layer is summed out of the exchanges, so the sweeps, which redraw it, come last.
    for (size_t t = 0; t < steps; ++t) {
      step.check_cancelled();
      for (size_t i = replicas.size(); i > 0; --i) {
        const size_t swaps = exchange(rung(i - 1), targets[i - 1], rung(i), targets[i]);
        step.metric("swap_rate_" + std::to_string(i), static_cast<double>(swaps),
                    static_cast<double>(chains.size()));
      }
      for (size_t i = 0; i < targets.size(); ++i) rung(i).sweep(1, targets[i]);
    }
  }

 private:
  /// Returns how many chains were exchanged.
  static size_t exchange(rbm::Chains& cold, const rbm::Target& cold_target, rbm::Chains& hot,
                         const rbm::Target& hot_target) {
    const auto gain_from_cooling = [&](const rbm::Chains& chains) -> arma::vec {
      return chains.free_energy(RBM_VISIBLE, hot_target) -
             chains.free_energy(RBM_VISIBLE, cold_target);
    };
    const arma::vec log_ratio = gain_from_cooling(hot) - gain_from_cooling(cold);
    const rbm::Flags accepted = arma::log(cold.uniform()) < log_ratio;
    cold.swap(hot, accepted);
    return arma::accu(accepted);
  }

  arma::fvec betas_;
};

RBM_PLUGIN(ParallelTempering)
