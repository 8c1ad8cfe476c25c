#include "oracle.hpp"

#include <cmath>

namespace testing {

using namespace rbmkit;

Oracle::Atom Oracle::atom(rbm_layer side, size_t variable, float cell) const {
  const Layer& layer = network_.layer(side);
  const Block* block = layer.blocks().data();
  while (variable >= block->first_variable + block->variables) ++block;
  const size_t width = block->info.columns_per_variable;
  const size_t column = block->first_column + (variable - block->first_variable) * width +
                        (width == 1 ? 0 : static_cast<size_t>(cell));
  Row state(layer.columns()), energies(layer.variables());
  state[column] = width == 1 ? cell : 1;
  layer.energy(network_.parameters.values(side).data(), state.data(), 1, energies.data());
  return {column, state[column], -energies[variable]};
}

std::vector<Oracle::Variable> Oracle::list(rbm_layer side) const {
  constexpr int kIntervals = 64;
  std::vector<Variable> variables;
  for (const Block& block : network_.layer(side).blocks()) {
    const rbm_unit_info& info = block.info;
    for (size_t index = block.first_variable; index < block.first_variable + block.variables;
         ++index) {
      Variable& atoms = variables.emplace_back();
      for (size_t state = 0; state < info.state_count; ++state) {
        atoms.push_back(
            atom(side, index, info.columns_per_variable == 1 ? info.states[state] : state));
      }
      const double low = info.domain == RBM_DOMAIN_REAL ? -12 : 0, step = (12 - low) / kIntervals;
      for (int i = 0; info.state_count == 0 && i < kIntervals; ++i) {
        atoms.push_back(atom(side, index, low + i * step));
        const double simpson = i == 0 ? 1 : 2 + 2 * (i % 2);
        atoms.back().log_mass += std::log(simpson * step / 3);
      }
    }
  }
  return variables;
}

Oracle::Oracle(const Network& network) : network_(network), visible_(list(RBM_VISIBLE)) {
  hidden_.push_back({0, std::vector<double>(network.visible().columns()), {}});
  for (const Variable& variable : list(RBM_HIDDEN)) {
    std::vector<HiddenState> longer;
    for (const HiddenState& shorter : hidden_) {
      for (const Atom& each : variable) {
        HiddenState& state = longer.emplace_back(shorter);
        state.log_mass += each.log_mass;
        for (size_t i = 0; i < state.field.size(); ++i) {
          state.field[i] += each.value * network.parameters.weights().at(i, each.column);
        }
      }
    }
    hidden_.swap(longer);
  }
  for (HiddenState& state : hidden_) {
    for (const Variable& variable : visible_) {
      double sum = 0;
      for (const Atom& each : variable) {
        sum += std::exp(each.log_mass + each.value * state.field[each.column]);
      }
      state.gap_terms.push_back(std::log(sum));
    }
  }
}

double Oracle::log_marginal(const Row& row) const {
  std::vector<double> terms;
  terms.reserve(hidden_.size());
  for (const HiddenState& state : hidden_) terms.push_back(state.log_mass);
  for (size_t i = 0; i < row.size(); ++i) {
    const bool gap = std::isnan(row[i]);
    const Atom cell = gap ? Atom{} : atom(RBM_VISIBLE, i, row[i]);
    for (size_t h = 0; h < hidden_.size(); ++h) {
      const HiddenState& state = hidden_[h];
      terms[h] += gap ? state.gap_terms[i] : cell.log_mass + cell.value * state.field[cell.column];
    }
  }
  long double sum = 0;
  for (const double term : terms) sum += std::exp(static_cast<long double>(term));
  return static_cast<double>(std::log(sum));
}

double Oracle::pseudo_likelihood(const Row& row) const {
  double sum = static_cast<double>(row.size()) * log_marginal(row);
  for (size_t i = 0; i < row.size(); ++i) {
    Row rest = row;
    rest[i] = NAN;
    sum -= log_marginal(rest);
  }
  return sum;
}

}  // namespace testing
