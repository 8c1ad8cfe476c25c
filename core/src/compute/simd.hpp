#pragma once

#include <string>

namespace rbmkit {

/// The instruction set that the kernels run with, such as "AVX2".
std::string simd_target();

}  // namespace rbmkit
