// Evaluation on several threads, and on threads that play several machines.
#include <doctest/doctest.h>

#include "fixtures.hpp"
#include "support/ranks.hpp"

using namespace rbmkit;
using namespace testing;

namespace {

Model shared_model(Bench& bench) {
  return bench.random_model({{"bernoulli", 20}, {"gaussian", 2}}, {"bernoulli", 15}, 0.3);
}

/// Each machine's result, when the rows are dealt in rounds until each has its count.
std::vector<Json> evaluate_apart(const std::vector<Row>& rows, const std::vector<size_t>& counts,
                                 const NamedTexts& options) {
  std::vector<std::vector<Row>> shares(counts.size());
  for (size_t next = 0, rank = 0; next < rows.size(); rank = (rank + 1) % counts.size()) {
    if (shares[rank].size() < counts[rank]) shares[rank].push_back(rows[next++]);
  }
  std::vector<Json> results(counts.size());
  Ranks::run(counts.size(), [&](const rbm_collective& collective) {
    Bench bench;
    const Model model = shared_model(bench);
    bench.context.host.collective = Collective(collective);
    const std::vector<Row>& share = shares[collective.rank];
    Table::Parts empty;
    empty.columns = rows[0].size();
    results[collective.rank] =
        bench.evaluate(model, share.empty() ? Table(empty) : table_of(share), options);
  });
  return results;
}

}  // namespace

TEST_CASE("evaluation does not depend on the number of threads or machines") {
  Bench bench, threaded(3);
  const Model model = shared_model(bench);
  std::vector<Row> rows = draw_rows(bench, model, 23);
  hide_cells(rows, 0.02);
  rows[5][20] = rows[16][21] = NAN;

  for (const char* method : {"ais", "exact"}) {
    const NamedTexts options{
        {"method", method}, {"ais_steps", "60"}, {"ais_chains", "31"}, {"reverse_rows", "9"}};
    Json alone = bench.evaluate(model, table_of(rows), options);
    Json beside = threaded.evaluate(model, table_of(rows), options);
    alone.erase("compute_seconds");
    beside.erase("compute_seconds");
    CHECK(alone == beside);
    CHECK(alone["estimated_rows"] > 0);

    for (const std::vector<size_t>& counts : {std::vector<size_t>{12, 11}, {4, 0, 19}}) {
      for (const Json& result : evaluate_apart(rows, counts, options)) {
        for (const auto& entry : alone.items()) {
          if (!entry.value().is_number()) continue;
          INFO(entry.key(), " on ", counts.size(), " machines");
          CHECK(result[entry.key()].get<double>() ==
                doctest::Approx(entry.value().get<double>()).epsilon(1e-4));
        }
      }
    }
  }
}
