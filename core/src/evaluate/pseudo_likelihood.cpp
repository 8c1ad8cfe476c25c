#include <algorithm>
#include <cmath>

#include "evaluate/conditionals.hpp"
#include "evaluate/metrics.hpp"
#include "evaluate/rows.hpp"

namespace rbmkit {
namespace {

/// How much of the data the time allows: each row with probability `row_share`, and `cells` of its
/// variables. Fewer cells come first, since every row brings new information.
struct Visit {
  double row_share = 1;
  size_t cells = 0;
};

Visit plan_visit(const Conditionals::Tables& tables, double rows, bool gaps, double seconds) {
  constexpr double kFewestRows = 64, kGapFillCost = 30;
  const auto variables = static_cast<double>(tables.network.visible().variables());
  const double per_row = Conditionals::row_cost(tables) * (gaps ? kGapFillCost : 1);
  const double per_cell = Conditionals::cell_cost(tables);
  const double affordable = std::max(seconds / rows - per_row, per_row) / per_cell;
  const double cells = std::min(variables, std::ceil(affordable));
  const double row_count = std::max(kFewestRows, seconds / (per_row + cells * per_cell));
  const bool short_of_time = seconds / rows < 2 * per_row;
  return {short_of_time ? std::min(1.0, row_count / rows) : 1, static_cast<size_t>(cells)};
}

/// A batch's rows, and what Conditionals::set_row() needs of them.
struct RowFields {
  std::vector<float> states, hidden, visible;

  void measure(Engine& engine, Chains& batch, bool with_visible) {
    states.resize(batch.size() * batch.columns(RBM_VISIBLE));
    hidden.resize(batch.size() * batch.columns(RBM_HIDDEN));
    visible.resize(states.size());
    fill_gaps(engine, batch);
    batch.read(RBM_VISIBLE, states.data());
    if (with_visible) {
      engine.conditional(batch, RBM_HIDDEN, RBM_MEAN, hidden.data());
      batch.write(RBM_HIDDEN, hidden.data());
      engine.conditional(batch, RBM_VISIBLE, RBM_FIELD, visible.data());
    }
    engine.conditional(batch, RBM_HIDDEN, RBM_FIELD, hidden.data());
  }
};

}  // namespace

PseudoLikelihood pseudo_likelihood(Engine& engine, const Dataset& data, Key key, double seconds) {
  Context& context = engine.context();
  const Collective& collective = context.host.collective;
  const size_t variables = data.variables(), columns = data.columns();
  const size_t hidden_columns = engine.network().hidden().columns();
  const Conditionals::Tables tables(engine.network());
  const Rows rows(engine, data);
  const auto total_rows = static_cast<double>(std::max<uint64_t>(rows.total(), 1));
  const Visit visit =
      plan_visit(tables, total_rows, collective.total(data.has_missing() ? 1 : 0) > 0, seconds);
  const double cell_share = static_cast<double>(visit.cells) / static_cast<double>(variables);

  std::vector<size_t> chosen = rows.all();
  const Key choice = key.with("choice"), offsets = key.with("offsets"), draws = key.with("draws");
  std::erase_if(chosen, [&](size_t row) { return rows.lot(row, choice) > visit.row_share; });

  WeightedMean mean;
  RowFields fields;
  std::vector<double> sums;
  rows.for_each_batch(chosen, key, [&](Chains& batch, std::span<const size_t> some) {
    fields.measure(engine, batch, tables.draws);
    sums.assign(some.size(), 0);
    const size_t parts = std::min(context.pool.threads(), some.size());
    context.pool.run(parts, [&](size_t part) {
      Conditionals conditionals(tables);
      for (size_t i = part; i < some.size(); i += parts) {
        conditionals.set_row(&fields.states[i * columns], &fields.hidden[i * hidden_columns],
                             &fields.visible[i * columns], draws.with(batch.ids[i]));
        // Evenly spaced from a random start, so that every variable has the same chance.
        const size_t offset = offsets.with(batch.ids[i]).value % variables;
        double sum = 0;
        for (size_t cell = 0; cell < visit.cells; ++cell) {
          const size_t variable = (offset + cell * variables / visit.cells) % variables;
          if (!batch.missing.empty() && batch.missing[i * variables + variable]) continue;
          sum += conditionals.log_probability(variable);
        }
        sums[i] = sum;
      }
    });
    for (size_t i = 0; i < some.size(); ++i) {
      mean.add(sums[i] / cell_share + data.log_jacobian(some[i]), batch.weights[i]);
    }
  });
  mean.sum_over(collective);
  const double row_share = collective.total(static_cast<double>(chosen.size())) / total_rows;
  return {mean.mean(), row_share * cell_share};
}

}  // namespace rbmkit
