#pragma once

#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "io/table.hpp"
#include "model/model.hpp"

namespace testing {

using Json = nlohmann::json;
using Row = std::vector<float>;

/// A context with the built-in plugins, which keeps what it is told.
struct Bench {
  explicit Bench(size_t threads = 1);

  /// A bare model with normal weights and biases of these deviations.
  rbmkit::Model random_model(const std::vector<rbmkit::BlockSpec>& visible,
                             const rbmkit::BlockSpec& hidden, double weights, double biases = 0.5);
  /// One of tests/reference, and its rows.
  rbmkit::Model reference_model(const std::string& name);
  rbmkit::Table read(const std::string& path);

  Json evaluate(const rbmkit::Model& model, const rbmkit::Table& table,
                const rbmkit::NamedTexts& options = {});
  Json diagnose(const rbmkit::Model& model, const rbmkit::Table& table,
                const rbmkit::NamedTexts& options);

  rbmkit::Context context;
  std::string notices, warnings;
};

Json expected(const std::string& model);
std::string reference_rows(const std::string& model);

/// NaN is a gap. `weights` may be empty.
rbmkit::Table table_of(const std::vector<Row>& rows, const std::vector<double>& weights = {});
/// Rows that the model finds plausible, in the data's terms: a category is its index.
std::vector<Row> draw_rows(Bench& bench, const rbmkit::Model& model, size_t count);
/// Hides each cell with this probability.
void hide_cells(std::vector<Row>& rows, double share);

}  // namespace testing
