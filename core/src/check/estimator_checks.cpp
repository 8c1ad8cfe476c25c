#include <algorithm>
#include <cmath>

#include "check/trial.hpp"
#include "evaluate/error_moments.hpp"
#include "evaluate/exact_gradient.hpp"
#include "support/error.hpp"

namespace rbmkit {
namespace {

constexpr auto kTrialSampler = "gibbs";

/// Chains mix in about a step at the trial's weights, so even CD-1 comes close. The allowance is
/// for methods that are biased on purpose, as fast weights are; a wrong sign, scale or phase is not
/// within it.
std::string check_error(Trial& trial, const std::vector<float>& row_weights) {
  constexpr size_t kRepeats = 1000, kBurnIn = 100;
  constexpr double kMostRelativeBias = 0.25;

  Gradient exact(trial.engine);
  trial.load(row_weights);
  exact_gradient(trial.engine, trial.batch, exact);
  const Parameters truth = exact.total();

  Stepper stepper(trial.engine, kTrialSampler, trial.suite.spec(), trial.suite.key);
  ErrorMoments moments(trial.suite.context.pool, truth, kRepeats);
  for (size_t index = 0; index < kBurnIn + kRepeats; ++index) {
    const Parameters& estimate = trial.estimate(stepper, index, row_weights);
    if (index >= kBurnIn) moments.add(estimate);
  }
  const ErrorMoments::Summary summary = moments.summary();
  const auto relative = [&](double square) {
    return std::sqrt(std::max(square, 0.0) / truth.dot(truth));
  };
  const auto [bias, error] = summary.bias_squared;
  if (relative(bias - 3 * error) > kMostRelativeBias) {
    fail(
        "the mean estimate is {:.0f}% away from the exact gradient, on a model that mixes at "
        "once.\nCheck the sign, the scale, both phases and the rows' weights.",
        100 * relative(bias));
  }
  return fmt::format("bias {:.1f}% and noise {:.0f}% of the exact gradient's length",
                     100 * relative(bias), 100 * relative(summary.variance.value));
}

std::string check_persistence(Trial& trial) {
  constexpr uint64_t kLast = 4;
  Stepper used(trial.engine, kTrialSampler, trial.suite.spec(), trial.suite.key);
  Stepper fresh(trial.engine, kTrialSampler, trial.suite.spec(), trial.suite.key);
  if (used.estimator_capabilities() & RBM_ESTIMATOR_PERSISTENT) return "it is declared persistent";
  for (uint64_t index = 0; index < kLast; ++index) trial.estimate(used, index);
  const Parameters expected = trial.estimate(used, kLast);
  if (Trial::identical(expected, trial.estimate(fresh, kLast))) return "estimates are independent";
  fail(
      "an estimate depends on earlier ones.\nDeclare RBM_ESTIMATOR_PERSISTENT, so that it is "
      "given a burn-in when measured.");
}

std::string check_batch_sizes(Trial& trial) {
  Stepper stepper(trial.engine, kTrialSampler, trial.suite.spec(), trial.suite.key);
  uint64_t index = 0;
  for (const size_t rows : {10, 1, 200, 3}) {
    trial.estimate(stepper, index++, std::vector<float>(rows, 1));
  }
  return "it follows a batch size that changes";
}

std::string check_real_units(Suite& suite) {
  Trial trial(suite, 0.5F, "gaussian:learn_sigma=true");
  Stepper stepper(trial.engine, kTrialSampler, suite.spec(), suite.key);
  try {
    for (uint64_t index = 0; index < 3; ++index) trial.estimate(stepper, index);
  } catch (const Error& error) {
    if (error.status() != RBM_INVALID) throw;
    return fmt::format("it refuses them: {}", error.what());
  }
  return "the gradient is finite with gaussian units";
}

}  // namespace

void check_estimator(Suite& suite) {
  Trial trial(suite, 0.5F);
  if (!suite.run("gradient", [&] { return check_error(trial, {1, 1, 1, 1, 1}); })) return;
  suite.run("row weights", [&] { return check_error(trial, {0.5F, 8, 0, 2, 0.5F}); });
  suite.run("batch sizes", [&] { return check_batch_sizes(trial); });
  suite.run("real units", [&] { return check_real_units(suite); });
  trial.check_repeatability(kTrialSampler, suite.spec());
  if (suite.findings.back().passed) {
    suite.run("persistence", [&] { return check_persistence(trial); });
  }
}

}  // namespace rbmkit
