#include "train/batches.hpp"

#include <cmath>
#include <numeric>

#include "lab.hpp"

namespace rbmkit {

TEST_CASE("13 rows at batch 10: each epoch has every row once, in a new order") {
  const GlobalRows rows = deal_rows(13, Collective());
  Batches batches(rows, 10, Key{1});
  std::array<GlobalRows, 2> epochs;
  for (uint64_t update = 0; update < 4; ++update) {
    batches.select(update);
    CHECK(batches.total_count() == (update % 2 == 0 ? 10 : 3));
    for (const size_t row : batches.rows()) epochs[update / 2].push_back(row);
  }
  CHECK(epochs[0] != epochs[1]);
  for (const GlobalRows& seen : epochs) {
    CHECK(std::is_permutation(seen.begin(), seen.end(), rows.begin(), rows.end()));
  }
}

TEST_CASE("shuffling makes every order equally likely") {
  constexpr int kEpochs = 6000;
  const GlobalRows rows = deal_rows(3, Collective());
  Batches batches(rows, 3, Key{2});
  std::map<size_t, int> orders;
  for (int epoch = 0; epoch < kEpochs; ++epoch) {
    batches.select(epoch);
    ++orders[3 * batches.rows()[0] + batches.rows()[1]];
  }
  CHECK(orders.size() == 6);
  for (const auto& [order, count] : orders) {
    CHECK(std::abs(count - kEpochs / 6) < 4 * std::sqrt(kEpochs * 5.0 / 36));
  }
}

// From zero parameters and rows of ones, an update raises each visible bias by half the rate,
// unless a phase is divided by the wrong count.
TEST_CASE("each phase is divided by its own count") {
  constexpr size_t kColumns = 900;
  constexpr double kRate = 1e-4;
  Lab lab;
  const Model start = lab.blank(kColumns, 2);
  const auto check = [&](size_t rows, const char* batch, const std::string& estimator) {
    CAPTURE(estimator);
    const Trained trained = lab.train(table_of(rows, kColumns, [](size_t, size_t) { return 1; }),
                                      {{"estimator", estimator},
                                       {"batch_size", batch},
                                       {"epochs", "1"},
                                       {"optimizer", "sgd"},
                                       {"learning_rate", "1e-4"},
                                       {"centering", "false"}},
                                      nullptr, &start);
    CHECK(number_at(trained, "updates") == 2);
    const std::vector<float> bias = tensor_of(trained.model, "visible.bias");
    const double error = 0.5 * std::sqrt((1.0 / 7 + 1.0 / 3) / kColumns);  // at the fewest chains
    CHECK(std::abs(std::accumulate(bias.begin(), bias.end(), 0.0) / kColumns / kRate - 1) <
          4 * error);
  };
  SUBCASE("13 rows at batch 10") {
    for (const char* estimator : {"cd", "acd:l=3", "pcd:chains=7", "exact"})
      check(13, "10", estimator);
  }
  SUBCASE("10 chains with batch 100") { check(200, "100", "pcd:chains=10"); }
}

TEST_CASE("column statistics take weights and gaps into account") {
  Lab lab;
  for (const Table& whole : {noisy_patterns(41, 70), one_factor(41, 3)}) {
    const Table table = with_gaps_and_weights(whole);
    const Model model =
        lab.train(table, {{"epochs", "1"}, {"standardize", "false"}, {"hidden", "1"}}).model;
    const ColumnStatistics found = column_statistics(lab.context, model.network.visible(),
                                                     *prepare(lab.context, model, table));
    for (size_t column = 0; column < table.columns(); ++column) {
      const auto mean_of = [&](const std::function<double(double)>& f) {
        double sum = 0, weight = 0;
        for (size_t row = 0; row < table.rows(); ++row) {
          if (std::isnan(table.value(row, column))) continue;
          sum += table.weights()[row] * f(table.value(row, column));
          weight += table.weights()[row];
        }
        return sum / weight;
      };
      const double mean = mean_of([](double x) { return x; });
      CHECK(found.mean[column] == doctest::Approx(mean));
      CHECK(found.variance[column] ==
            doctest::Approx(mean_of([&](double x) { return (x - mean) * (x - mean); })));
    }
  }
}

TEST_CASE("under exact, in one full batch, weight 2 equals a repeated row") {
  Lab lab;
  const Table rows = noisy_patterns(6, 5);
  const Table weighted = table_of(
      6, 5, [&](size_t row, size_t column) { return rows.value(row, column); }, {2, 1, 1, 2, 1, 1});
  const NamedTexts options{{"estimator", "exact"},
                           {"epochs", "50"},
                           {"hidden", "3"},
                           {"optimizer", "sgd"},
                           {"momentum", "0.5"}};
  const Model model = lab.train(weighted, options).model;
  CHECK(distance(model, lab.train(rows_of(rows, {0, 0, 1, 2, 3, 3, 4, 5}), options).model) < 1e-5);
  CHECK(distance(model, lab.train(rows, options).model) > 0.1);
}

TEST_CASE("a batch whose weights are all zero makes no update, momentum included") {
  Lab lab;
  const Table rows = noisy_patterns(4, 5);
  const auto cell = [&](size_t row, size_t column) { return rows.value(row, column); };
  const Table padded = table_of(4, 5, cell, {1, 0, 0, 0});
  const Model start = lab.train(rows, {{"epochs", "20"}, {"hidden", "3"}}).model;
  for (const NamedTexts& optimizer :
       {NamedTexts{{"optimizer", "sgd"}, {"momentum", "0.9"}}, NamedTexts{}}) {
    const NamedTexts options = optimizer + NamedTexts{{"estimator", "exact"},
                                                      {"batch_size", "1"},
                                                      {"epochs", "5"},
                                                      {"l2", "0.1"},
                                                      {"schedule", "constant"}};
    const Model alone = lab.train(rows_of(rows, {0}), options, nullptr, &start).model;
    CHECK(distance(alone, start) > 0.01);
    CHECK(distance(alone, lab.train(padded, options, nullptr, &start).model) == 0);
  }
  CHECK(lab.status(table_of(4, 5, cell, {0, 0, 0, 0}), {}) == RBM_INVALID);
}

}  // namespace rbmkit
