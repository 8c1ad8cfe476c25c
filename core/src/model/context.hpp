#pragma once

#include "compute/pool.hpp"
#include "plugin/registry.hpp"
#include "support/host.hpp"

namespace rbmkit {

/// What every job runs with.
struct Context {
  explicit Context(Registry plugins, size_t threads = 0, bool manage_blas = true)
      : registry(std::move(plugins)), pool(threads, manage_blas) {}

  Registry registry;
  Pool pool;
  Host host;
};

}  // namespace rbmkit
