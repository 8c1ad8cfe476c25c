#pragma once

#include "model/network.hpp"

namespace rbmkit {

/// Whether the precision matrix over both layers' unbounded units is positive definite.
bool tails_are_integrable(const Network& network);

/// For two quadratic layers: log Z, less what it would be with zero weights.
double quadratic_coupling(const Network& network);

}  // namespace rbmkit
