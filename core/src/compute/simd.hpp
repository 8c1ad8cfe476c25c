#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace rbmkit {

/// The instruction set that the kernels run with, such as "AVX2".
std::string simd_target();
/// Highway's numbers for every target that is built and that this CPU can run.
std::vector<int64_t> simd_targets();

}  // namespace rbmkit
