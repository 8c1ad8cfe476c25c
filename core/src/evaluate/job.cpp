#include "evaluate/job.hpp"

#include "io/table.hpp"
#include "support/error.hpp"

namespace rbmkit {

std::unique_ptr<Dataset> prepare_rows(Context& context, const Model& model, const Table& table) {
  std::unique_ptr<Dataset> data = prepare(context, model, table);
  double weight = 0;
  for (size_t row = 0; row < data->rows(); ++row) weight += data->weight(row);
  if (context.host.collective.total(weight) == 0) {
    invalid("{} has no rows to average over.\nGive at least one, with a weight above zero.",
            table.source());
  }
  return data;
}

}  // namespace rbmkit
