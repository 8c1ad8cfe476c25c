#pragma once

#include <array>
#include <string>
#include <vector>

#include "infer/infer.hpp"

namespace testing {

/// A random model of the columns pet (cat, dog, fox), tame (no, yes) and mass (mean 40, deviation
/// 10), which leaves out the column id, with its answers worked out from the energy alone.
class Mixed {
 public:
  struct Cells {
    int pet = -1, tame = -1;  ///< -1 is a gap
    double mass = -1;
  };
  struct Answer {
    double free_energy = 0;
    std::array<double, 3> pet{};
    double tame = 0, mass = 0, mass_variance = 0;
    std::vector<double> hidden;
  };

  explicit Mixed(size_t hidden, size_t threads = 1);

  /// Sums over the gaps, by quadrature for the mass.
  Answer given(const Cells& cells) const;

  rbmkit::Table read(const std::string& text);
  rbmkit::Table score(const std::string& text, const rbmkit::NamedTexts& options = {});
  rbmkit::Table transform(const std::string& text, const rbmkit::NamedTexts& options = {});
  rbmkit::Table impute(const std::string& text, const rbmkit::NamedTexts& options = {});
  rbmkit::Table sample(const rbmkit::NamedTexts& options, const std::string& start = "");

  /// Replaces the model by an untrained one of other data.
  void refit(const rbmkit::Table& table, size_t hidden, const rbmkit::NamedTexts& options = {});

 private:
  rbmkit::Context context_;
  std::unique_ptr<rbmkit::Model> model_;
  std::vector<float> weights_, visible_bias_, hidden_bias_;
};

/// The names of a table's columns, or the texts of one row, between commas.
std::string names_of(const rbmkit::Table& table);
std::string row_of(const rbmkit::Table& table, size_t row);
/// The share of rows whose cell reads `text`.
double share_of(const rbmkit::Table& table, size_t column, const std::string& text);
double mean_of(const rbmkit::Table& table, size_t column);

}  // namespace testing
