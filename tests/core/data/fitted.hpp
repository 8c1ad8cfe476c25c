#pragma once

#include <functional>
#include <string>
#include <vector>

#include "data/schema.hpp"
#include "io/table.hpp"

namespace testing {

/// Knows the built-in units' domains, and "flag", a third party's name for units of 0 and 1.
rbm_unit_info describe_test_unit(const std::string& spec);

rbmkit::Table parsed(const std::string& text, const rbmkit::Collective& collective = {});
/// A table without names that keeps its own copy of the values.
rbmkit::Table matrix(size_t columns, std::vector<float> values);
rbmkit::Table byte_matrix(size_t columns, std::vector<uint8_t> values);
/// `header`, then line(0) to line(count - 1).
std::string lines(const std::string& header, int count,
                  const std::function<std::string(int)>& line);

std::vector<float> states_of(const rbmkit::Dataset& data, size_t row);

/// A table with the schema, notices and rows that training would get from it.
struct Fitted {
  explicit Fitted(rbmkit::Table from, const rbmkit::NamedTexts& options = {},
                  const rbmkit::Collective& collective = {});
  explicit Fitted(const std::string& text, const rbmkit::NamedTexts& options = {})
      : Fitted(parsed(text), options) {}

  /// The SPEC of a column's unit; empty if it was left out.
  std::string unit(const std::string& column) const;
  /// The first row's states in a later file.
  std::vector<float> later(const std::string& text) const;
  std::string later_error(const std::string& text) const;

  rbmkit::Table table;
  std::string notices;
  rbmkit::Schema schema;
  std::unique_ptr<rbmkit::Dataset> data;
};

std::string fit_error(const std::string& text, const rbmkit::NamedTexts& options = {});

}  // namespace testing
