// What is computed row by row: gaps, weights, pseudo-likelihood and reconstruction.
#include "evaluate/rows.hpp"

#include <doctest/doctest.h>

#include <cmath>

#include "data/schema.hpp"
#include "evaluate/exact_gradient.hpp"
#include "evaluate/free_energies.hpp"
#include "evaluate/metrics.hpp"
#include "oracle.hpp"
#include "support/files.hpp"

using namespace rbmkit;
using namespace testing;

namespace {

std::vector<BlockSpec> mixed_blocks() {
  return {{"bernoulli", 3}, {"categorical:states=3", 2}, {"gaussian", 2}, {"relu", 1}};
}

double true_pseudo_likelihood(const Model& model, const std::vector<Row>& rows) {
  const Oracle oracle(model.network);
  double sum = 0;
  for (const Row& row : rows) sum += oracle.pseudo_likelihood(row);
  return sum / static_cast<double>(rows.size());
}

/// A model without weights or biases, which preprocesses as training on `table` would.
Model blank_model(Bench& bench, const std::string& unit, const Table& table, NamedTexts options) {
  Model model = bench.random_model({{unit, table.columns()}}, {"bernoulli", 1}, 0, 0);
  model.network.parameters.clear();
  options.emplace_back("visible", unit);
  const auto describe = [&](const std::string& spec) {
    return describe_unit(bench.context.registry, spec);
  };
  model.schema = std::make_shared<Schema>(Schema::fit(
      table, {}, Options("train", schema_options(), options), describe, bench.context.host));
  return model;
}

}  // namespace

TEST_CASE("gaps are summed out: exactly where they or the hidden layer can be listed") {
  Bench bench;
  for (const BlockSpec& hidden : {BlockSpec{"bernoulli", 4}, BlockSpec{"gaussian", 1}}) {
    CAPTURE(hidden.spec);
    const Model model =
        bench.random_model(mixed_blocks(), hidden, hidden.variables > 1 ? 0.6 : 0.3);
    std::vector<Row> rows = draw_rows(bench, model, 40);
    hide_cells(rows, 0.25);
    rows.emplace_back(8, NAN);
    const Table table = table_of(rows);
    const auto data = prepare(bench.context, model, table);
    const Network network = with_base(bench.context, model, *data);
    Engine engine(bench.context, network);
    const RowFreeEnergies energies = row_free_energies(engine, *data, {});

    const Oracle oracle(network);
    size_t estimated = 0;
    for (size_t i = 0; i < rows.size(); ++i) {
      const bool real_gap = std::isnan(rows[i][5] + rows[i][6] + rows[i][7]);
      CHECK(energies.estimated[i] == (real_gap && hidden.spec == "gaussian"));
      CHECK(std::abs(energies.values[i] + oracle.log_marginal(rows[i])) <
            (energies.estimated[i] ? 0.15 : 1e-3));
      estimated += energies.estimated[i];
    }
    CHECK(bench.evaluate(model, table, {{"ais_steps", "100"}})["estimated_rows"] == estimated);
  }
}

TEST_CASE("the exact gradient with gaps and weights is the marginal likelihood's") {
  Bench bench;
  Model model = bench.random_model(mixed_blocks(), {"bernoulli", 3}, 0.6);
  std::vector<Row> rows = draw_rows(bench, model, 6);
  hide_cells(rows, 0.2);
  const std::vector<double> weights{1, 2, 0, 0.5, 3, 1.5};
  const Table table = table_of(rows, weights);
  const auto data = prepare(bench.context, model, table);
  Network& network = model.network;
  Engine engine(bench.context, network);
  Chains batch(network);
  engine.load(batch, *data, 0, rows.size(), {});
  Gradient gradient(engine);
  exact_gradient(engine, batch, gradient);

  for (const Network::Tensor& tensor : network.tensors()) {
    if ((tensor.flags & RBM_TENSOR_TRAINABLE) == 0) continue;
    Row values(tensor.size), slopes(tensor.size);
    network.read(network.parameters, tensor.name, values.data());
    network.read(gradient.total(), tensor.name, slopes.data());
    for (size_t i = 0; i < tensor.size; i += 1 + tensor.size / 4) {
      const auto likelihood_at = [&](float step) {
        Network moved = network;
        Row changed = values;
        changed[i] += step;
        moved.write(moved.parameters, tensor.name, changed.data());
        const Oracle oracle(moved);
        double sum = -oracle.log_z();
        for (size_t r = 0; r < rows.size(); ++r)
          sum += weights[r] / 8 * oracle.log_marginal(rows[r]);
        return sum;
      };
      INFO(tensor.name, " ", i);
      CHECK(std::abs(slopes[i] - (likelihood_at(0.01F) - likelihood_at(-0.01F)) / 0.02) < 1e-3);
    }
  }
}

TEST_CASE("a weight of 2 is a repeated row, and 0 an absent one") {
  Bench bench;
  const Model model = bench.random_model({{"bernoulli", 7}}, {"bernoulli", 5}, 1);
  const std::vector<Row> rows = draw_rows(bench, model, 3);
  const Json weighted = bench.evaluate(model, table_of(rows, {2, 0, 1}));
  const Json repeated = bench.evaluate(model, table_of({rows[0], rows[0], rows[2]}));
  for (const char* key : {"log_likelihood", "pseudo_likelihood"}) {
    CHECK(weighted[key].get<double>() == doctest::Approx(repeated[key].get<double>()));
  }
  CHECK(contains(error_of([&] { bench.evaluate(model, table_of(rows, {0, 0, 0})); }), "weight"));
}

TEST_CASE("the pseudo-likelihood of listed states is exact") {
  Bench bench;
  const auto check = [&](const std::vector<BlockSpec>& visible, const BlockSpec& hidden,
                         double scale) {
    INFO(visible[0].spec, " with ", hidden.spec, " at ", scale);
    const Model model = bench.random_model(visible, hidden, scale);
    std::vector<Row> rows = draw_rows(bench, model, 5);
    rows[0][0] = rows[1][1];
    const Json result = bench.evaluate(model, table_of(rows));
    CHECK(result["pseudo_likelihood_coverage"] == 1);
    CHECK(result["pseudo_likelihood"].get<double>() ==
          doctest::Approx(true_pseudo_likelihood(model, rows)).epsilon(1e-4));
  };
  for (const double scale : {0.5, 3.0, 20.0}) check({{"bernoulli", 7}}, {"bernoulli", 5}, scale);
  check({{"spin", 5}, {"categorical:states=4", 2}, {"bernoulli", 1}}, {"spin", 3}, 1);
  check({{"categorical:states=3", 4}}, {"gaussian", 1}, 0.7);
}

TEST_CASE("the logistic pseudo-likelihood holds across panels of hidden units") {
  Bench bench;
  const Model model = bench.random_model({{"bernoulli", 3}}, {"bernoulli", 131}, 0.3);
  const Row row{1, 0, 1};
  const auto likelihood = [&](const Row& of) -> double {
    return bench.evaluate(model, table_of({of}))["log_likelihood"];
  };
  double wanted = 0;
  for (size_t i = 0; i < row.size(); ++i) {
    Row flipped = row;
    flipped[i] = 1 - row[i];
    wanted -= std::log1p(std::exp(likelihood(flipped) - likelihood(row)));
  }
  CHECK(std::abs(bench.evaluate(model, table_of({row}))["pseudo_likelihood"].get<double>() -
                 wanted) < 1e-4);
}

TEST_CASE("the pseudo-likelihood of real values agrees with quadrature") {
  Bench bench;
  const Model model = bench.random_model(mixed_blocks(), {"bernoulli", 4}, 1);
  const std::vector<Row> rows = draw_rows(bench, model, 200);
  // 600 estimated cells that scatter by about 0.12 each give a standard error of 0.015 a row.
  CHECK(std::abs(bench.evaluate(model, table_of(rows))["pseudo_likelihood"].get<double>() -
                 true_pseudo_likelihood(model, rows)) < 0.06);
}

TEST_CASE("a pseudo-likelihood from some of the cells is unbiased") {
  Bench bench;
  const Model model = bench.random_model({{"bernoulli", 100}}, {"bernoulli", 6}, 0.5);
  const Table table = table_of(draw_rows(bench, model, 300));
  const auto data = prepare(bench.context, model, table);
  Engine engine(bench.context, model.network);
  const double whole = pseudo_likelihood(engine, *data, {}, 10).value;
  const std::vector<double> each = row_pseudo_likelihoods(engine, *data, {}, 10);
  CHECK(mean_over_rows({}, *data, each).mean() == doctest::Approx(whole));
  WeightedMean estimates;
  for (uint64_t trial = 0; trial < 100; ++trial) {
    const PseudoLikelihood part = pseudo_likelihood(engine, *data, Key{trial}, 2e-4);
    CHECK(part.coverage < 0.2);
    estimates.add(part.value, 1);
  }
  CHECK(std::abs(estimates.mean() - whole) < 4 * estimates.standard_error());
}

TEST_CASE("without weights, reconstruction and pseudo-likelihood skip gaps in closed form") {
  Bench bench;
  const Model model = bench.random_model({{"bernoulli", 4}}, {"bernoulli", 2}, 0, 0);
  const Json result = bench.evaluate(model, table_of({{1, 0, 0, 1}, {NAN, 1, NAN, 0}}));
  CHECK(result["reconstruction_error"].get<double>() == doctest::Approx(3 * 0.25));
  CHECK(result["pseudo_likelihood"].get<double>() == doctest::Approx(-3 * std::log(2)));
  CHECK(result["log_likelihood"].get<double>() == doctest::Approx(-3 * std::log(2)));
  CHECK(result["log_likelihood_se"].get<double>() == doctest::Approx(std::log(2)));
}

TEST_CASE("likelihoods are densities in the data's own units") {
  Bench bench;
  const Table table = table_of({{90, 4.5F}, {110, 3.5F}});
  const Json result = bench.evaluate(blank_model(bench, "gaussian", table, {}), table);
  // Each cell is one deviation from its column's mean, and the deviations are 10 and 0.5.
  const double wanted = -1 - std::log(2 * M_PI * 10 * 0.5);
  CHECK(result["log_likelihood"].get<double>() == doctest::Approx(wanted));
  CHECK(result["pseudo_likelihood"].get<double>() == doctest::Approx(wanted).epsilon(0.03));
}

TEST_CASE("the score of grey values is not called a likelihood") {
  Bench bench;
  const Table grey = table_of({{0, 0.5F}, {1, 0}});
  const Model model = blank_model(bench, "bernoulli", grey, {{"binarize", "grey"}});
  CHECK(bench.evaluate(model, table_of({{0, 1}}))["is_likelihood"] == true);
  CHECK(bench.warnings.empty());
  CHECK(bench.evaluate(model, grey)["is_likelihood"] == false);
  CHECK(contains(bench.warnings, "not likelihoods"));
}
