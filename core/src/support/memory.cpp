#include "support/memory.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "support/error.hpp"

namespace rbmkit {
namespace {

double memory_limit() {
  double limit =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit set{};
    if (getrlimit(resource, &set) == 0 && set.rlim_cur != RLIM_INFINITY) {
      limit = std::min(limit, static_cast<double>(set.rlim_cur));
    }
  }
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    double bytes = 0;
    if (std::ifstream(path) >> bytes) limit = std::min(limit, bytes);
  }
  return limit;
}

}  // namespace

void require_memory(double bytes, std::string_view what) {
  constexpr double kAlwaysFits = 32e6;  // spares small requests the system calls
  if (bytes <= kAlwaysFits) return;
  const double limit = memory_limit();
  if (bytes <= limit) return;
  invalid(
      "{} would need {:.3g} GB of memory, and this process may use {:.3g} GB.\n"
      "Make the job smaller, or run it with more memory.",
      what, bytes / 1e9, limit / 1e9);
}

}  // namespace rbmkit
