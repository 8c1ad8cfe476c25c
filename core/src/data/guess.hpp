#pragma once

#include <string>
#include <vector>

#include "data/summary.hpp"

namespace rbmkit {

/// Whole numbers are taken for categories only up to this many different values.
inline constexpr size_t kMostNumberCategories = 12;

/// What a column seems to hold. Each kind can hold the values of those before it, signs apart.
enum class Kind : uint8_t { kBinary, kSign, kCategory, kReal };

/// What is known about the columns that are candidates for a model.
struct Survey {
  std::vector<size_t> columns;
  std::vector<Moments> moments;  ///< these three have an entry for every column of the table
  std::vector<Tally> tallies;
  /// For a column that is real only because those like it are: the least scale it should get.
  std::vector<double> least_scale;
};

/// Why a column is no use to a model, such as "identifier" or "date"; null if it may be of use.
const char* reason_to_leave_out(const Table& table, const Survey& survey, size_t column);

/// A kind for each column of the table, set for the survey's. Columns that are plainly alike, such
/// as pixels, get one kind and one set of categories, so that later files fit too.
std::vector<Kind> guess_kinds(const Table& table, Survey& survey);

}  // namespace rbmkit
