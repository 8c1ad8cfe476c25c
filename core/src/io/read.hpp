#pragma once

#include <rbm/rbm.h>

#include <string>
#include <string_view>

#include "io/table.hpp"
#include "support/host.hpp"
#include "support/options.hpp"

namespace rbmkit {

OptionList read_options();

/// Reads any supported format, told by its contents; "-" is standard input. Under a collective it
/// keeps the rows g with g % size == rank, and every rank gets the same columns and labels.
Table read_table(const std::string& path, const Options& options, Host& host);
/// The same for a file's bytes; `name` stands for the path in messages.
Table parse_table(std::string_view bytes, const std::string& name, const Options& options,
                  Host& host);

/// Checks a host's table and wraps it. Values, indices and weights are not copied.
Table view_table(const rbm_table& table);

}  // namespace rbmkit
