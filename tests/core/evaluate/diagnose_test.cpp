#include <doctest/doctest.h>

#include <boost/random/normal_distribution.hpp>
#include <cmath>

#include "evaluate/error_moments.hpp"
#include "evaluate/rows.hpp"
#include "fixtures.hpp"
#include "support/files.hpp"

using namespace rbmkit;
using namespace testing;

namespace {

/// Within four standard errors, which must themselves be small enough to mean something.
void check_figure(const Json& estimator, const char* key, double wanted, double largest_error) {
  INFO(estimator["spec"].get<std::string>(), " ", std::string(key));
  const double error = estimator[key + std::string("_se")];
  CHECK(error < largest_error);
  CHECK(std::abs(estimator[key].get<double>() - wanted) < 4 * error);
}

Json diagnose_reference(Bench& bench, const std::string& name, const NamedTexts& options) {
  return bench.diagnose(bench.reference_model(name), bench.read(reference_rows(name)), options);
}

}  // namespace

TEST_CASE("diagnose finds CD's enumerated bias and variance") {
  for (const char* name : {"bernoulli_weak", "bernoulli_strong"}) {
    Bench bench;
    const Json result = diagnose_reference(
        bench, name, {{"estimator", "cd:k=10"}, {"estimator", "cd:k=1"}, {"estimator", "cd:k=2"}});
    REQUIRE(result["estimators"].size() == 3);
    CHECK(result["estimators"][0]["spec"] == "cd:k=10");
    for (const Json& estimator : result["estimators"]) {
      const Json truth = expected(name)["estimator_error"][estimator["spec"].get<std::string>()];
      const double bias = truth["bias_squared"], variance = truth["variance"];
      check_figure(estimator, "bias_squared", bias, 0.001 + 0.03 * std::sqrt(bias));
      check_figure(estimator, "variance", variance, 0.02);
      check_figure(estimator, "mean_squared_error", bias + variance, 0.03);
    }
    CHECK(bench.warnings.empty());
  }
}

TEST_CASE("Ma & Wang's theorem 5: ACD-k-l has CD-k's bias and 1/l of its variance") {
  Bench bench;
  for (const int k : {1, 2}) {
    const Json cd = expected("bernoulli_strong")["estimator_error"]["cd:k=" + std::to_string(k)];
    for (const int l : {2, 10}) {
      const std::string spec = "acd:k=" + std::to_string(k) + ",l=" + std::to_string(l);
      const Json acd =
          diagnose_reference(bench, "bernoulli_strong", {{"estimator", spec}})["estimators"][0];
      check_figure(acd, "bias_squared", cd["bias_squared"], 0.015);
      check_figure(acd, "variance", cd["variance"].get<double>() / l, 0.02 / l);
    }
  }
}

TEST_CASE("the exact estimator has no error, and a burnt-in PCD no bias") {
  Bench bench;
  const Json exact =
      diagnose_reference(bench, "gaussian", {{"estimator", "exact"}, {"repeats", "3"}});
  CHECK(exact["estimators"][0]["mean_squared_error"] < 1e-9);
  CHECK(exact["estimators"][0]["burn_in"] == 0);

  const Json pcd = diagnose_reference(bench, "bernoulli_strong",
                                      {{"estimator", "pcd:k=1,chains=10"}})["estimators"][0];
  check_figure(pcd, "bias_squared", 0, 0.003);
  // Ten chains at equilibrium, as CD-10's are.
  const Json cd = expected("bernoulli_strong")["estimator_error"]["cd:k=10"];
  check_figure(pcd, "variance", cd["variance"], 0.03);
  CHECK(pcd["burn_in"] == 1000);
  CHECK(pcd["autocorrelation_time"] > 1.1);
  CHECK(bench.warnings.empty());
}

TEST_CASE("diagnose passes on metrics, and warns of repeats too few for a persistent estimator") {
  Bench bench;
  const Json result = diagnose_reference(
      bench, "bernoulli_strong",
      {{"estimator", "pcd:k=1,chains=10"}, {"sampler", "pt:replicas=3"}, {"repeats", "40"}});
  CHECK(result["estimators"][0]["metrics"].size() == 2);
  CHECK(contains(bench.warnings, "Raise --repeats"));
}

TEST_CASE("a model too large to enumerate gets its variance alone") {
  Bench bench;
  const Model model = bench.random_model({{"bernoulli", 40}}, {"bernoulli", 40}, 0, 0);
  const Table table = table_of(draw_rows(bench, model, 10));
  const Json cd =
      bench.diagnose(model, table, {{"estimator", "cd"}, {"repeats", "500"}})["estimators"][0];
  CHECK(cd["bias_squared"].is_null());
  CHECK(cd["mean_squared_error"].is_null());
  // Fair coins: 1/4 for each visible bias and 1/16 for each weight, over ten rows.
  check_figure(cd, "variance", (40.0 / 4 + 1600.0 / 16) / 10, 0.2);
  CHECK(contains(bench.warnings, "40 x 40"));
}

TEST_CASE("diagnose refuses a missing or unknown estimator") {
  Bench bench;
  CHECK(contains(error_of([&] { diagnose_reference(bench, "gaussian", {}); }), "--estimator"));
  const NamedTexts late{{"estimator", "cd"}, {"estimator", "nonesuch"}, {"repeats", "1000000000"}};
  CHECK(contains(error_of([&] { diagnose_reference(bench, "gaussian", late); }), "nonesuch"));
}

TEST_CASE("the squared bias is corrected for few repeats") {
  // Uncorrected, the mean of 5 unit normals would add 0.2 to the true 0.25.
  Pool pool(1);
  const Parameters truth(1, 1, 1, 1);
  Parameters estimate = truth;
  RandomEngine random(Key{7});
  boost::random::normal_distribution<float> normal(0.5F);
  WeightedMean bias;
  for (int trial = 0; trial < 2000; ++trial) {
    ErrorMoments moments(pool, truth, 5);
    for (int repeat = 0; repeat < 5; ++repeat) {
      estimate.change_values(RBM_VISIBLE)[0] = normal(random);
      moments.add(estimate);
    }
    bias.add(moments.summary().bias_squared.value, 1);
  }
  CHECK(bias.standard_error() < 0.02);
  CHECK(std::abs(bias.mean() - 0.25) < 4 * bias.standard_error());
}

TEST_CASE("error moments of a correlated series are unbiased, with honest standard errors") {
  // x <- 0.8 x + noise in 4 dimensions, with variance 1 in each, around a bias of 0.3.
  constexpr int kTrials = 60;
  Pool pool(1);
  const Parameters truth(1, 1, 4, 1);
  Parameters estimate = truth;
  RandomEngine random(Key{6});
  boost::random::normal_distribution<float> normal;
  WeightedMean bias, variance, claimed_error, time;
  Row noise(4);
  for (int trial = 0; trial < kTrials; ++trial) {
    ErrorMoments moments(pool, truth, 2000);
    for (int step = 0; step < 2000; ++step) {
      for (size_t i = 0; i < noise.size(); ++i) {
        noise[i] = 0.8F * noise[i] + 0.6F * normal(random);
        estimate.change_values(RBM_VISIBLE)[i] = 0.3F + noise[i];
      }
      moments.add(estimate);
    }
    const ErrorMoments::Summary summary = moments.summary();
    bias.add(summary.bias_squared.value, 1);
    variance.add(summary.variance.value, 1);
    claimed_error.add(summary.bias_squared.standard_error, 1);
    time.add(summary.autocorrelation_time, 1);
  }
  CHECK(std::abs(bias.mean() - 0.36) < 4 * bias.standard_error());
  CHECK(std::abs(variance.mean() - 4) < 4 * variance.standard_error());
  // A deviation from 60 trials is good to 9%. Ignoring the correlation would give a third.
  CHECK(claimed_error.mean() / (bias.standard_error() * std::sqrt(kTrials)) ==
        doctest::Approx(1).scale(0).epsilon(0.3));
  CHECK(time.mean() == doctest::Approx(1.8 / 0.2).epsilon(0.15));
}
