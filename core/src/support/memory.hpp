#pragma once

#include <string_view>

namespace rbmkit {

/// Refuses, before anything is allocated, a job that needs more than the machine, the control group
/// or the address-space limit allows. `what` names it: "784 x 500 weights".
void require_memory(double bytes, std::string_view what);

}  // namespace rbmkit
