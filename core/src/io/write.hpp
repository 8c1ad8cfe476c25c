#pragma once

#include <string>

#include "io/table.hpp"
#include "support/options.hpp"

namespace rbmkit {

OptionList write_options();

/// Writes CSV, TSV, .npy, FASTA or a PNG grid, as the option "format" or else the path's ending
/// says, gzipped if the path ends in .gz. "-" is standard output. With neither to go by, an
/// alignment is written as FASTA and anything else as CSV.
void write_table(const Table& table, const std::string& path, const Options& options);

}  // namespace rbmkit
