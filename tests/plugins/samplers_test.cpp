#include <doctest/doctest.h>

#include "fixture.hpp"

namespace {

using rbmkit::Trial;
constexpr size_t kSamplerChains = 2000;

/// The share of chains in each visible state, after `steps` from all zeros.
std::vector<double> frequencies(Trial& trial, rbmkit::Stepper& stepper, size_t steps) {
  rbmkit::Chains chains(trial.network);
  trial.engine.create(chains, kSamplerChains, rbmkit::Key{2});
  std::vector<float> states(kSamplerChains * Trial::kVisible);
  chains.write(RBM_VISIBLE, states.data());
  stepper.advance(chains, steps);
  chains.read(RBM_VISIBLE, states.data());
  std::vector<double> shares(1 << Trial::kVisible);
  for (size_t first = 0; first < states.size(); first += Trial::kVisible) {
    size_t index = 0;
    for (size_t i = 0; i < Trial::kVisible; ++i)
      index += static_cast<size_t>(states[first + i]) << i;
    shares[index] += 1.0 / kSamplerChains;
  }
  return shares;
}

double binomial_error(double share) { return std::sqrt(share * (1 - share) / kSamplerChains); }

}  // namespace

TEST_CASE_FIXTURE(testing::BuiltIns, "gibbs chains reach the enumerated distribution") {
  Trial trial(suite, 2);
  const std::vector<double> expected = testing::visible_distribution(trial.network);
  const auto chi_squared_after = [&](size_t steps) {
    rbmkit::Stepper stepper(trial.engine, "gibbs", "", suite.key);
    const std::vector<double> found = frequencies(trial, stepper, steps);
    double sum = 0;
    for (size_t v = 0; v < found.size(); ++v)
      sum += std::pow(found[v] - expected[v], 2) / expected[v];
    return kSamplerChains * sum;
  };
  constexpr double kOnceInTenThousand = 44.3;  // with 15 degrees of freedom
  CHECK(chi_squared_after(1) > kOnceInTenThousand);
  CHECK(chi_squared_after(50) < kOnceInTenThousand);
}

TEST_CASE_FIXTURE(testing::BuiltIns, "pt weighs two separate modes rightly, and gibbs does not") {
  // All off and all on have the same energy, but for a tilt of the visible biases towards all on.
  Trial trial(suite, 0);
  rbmkit::Network& network = trial.network;
  constexpr float kWeight = 6;
  network.write(network.parameters, "weights", std::vector<float>(12, kWeight).data());
  network.parameters.change_values(RBM_VISIBLE).assign(Trial::kVisible, -kWeight * 1.5F + 0.25F);
  network.parameters.change_values(RBM_HIDDEN).assign(Trial::kHidden, -kWeight * 2);
  const double expected = testing::visible_distribution(network).back();
  REQUIRE(expected == doctest::Approx(1 / (1 + std::exp(-1))).epsilon(0.01));

  rbmkit::Stepper gibbs(trial.engine, "gibbs", "", suite.key);
  rbmkit::Stepper pt(trial.engine, "pt:replicas=6", "", suite.key);
  const double by_gibbs = frequencies(trial, gibbs, 600).back();
  const double by_pt = frequencies(trial, pt, 100).back();
  INFO("exact ", expected, ", pt ", by_pt, ", gibbs ", by_gibbs);
  CHECK(std::abs(by_pt - expected) < 4 * binomial_error(expected));
  CHECK(by_gibbs < 0.05);

  const auto rates = pt.take_metrics();
  CHECK(rates.size() == 5);
  CHECK(rates.at("swap_rate_1") > 0.8);
  CHECK(rates.at("swap_rate_4") < rates.at("swap_rate_1"));
}

TEST_CASE_FIXTURE(testing::BuiltIns, "pt always swaps replicas of equal beta") {
  Trial trial(suite, 2);
  rbmkit::Stepper pt(trial.engine, "pt:replicas=2,min_beta=1", "", suite.key);
  frequencies(trial, pt, 2);
  CHECK(pt.take_metrics().at("swap_rate_1") == 1);
}
