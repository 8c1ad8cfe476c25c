#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

// docs/data.md states each of these.
namespace rbmkit::limits {

inline constexpr uint64_t kRows = 2'000'000'000;
inline constexpr uint64_t kColumns = 10'000'000;
inline constexpr size_t kLineBytes = 64'000'000;
inline constexpr size_t kNpyHeaderBytes = 65'535;
inline constexpr size_t kAxes = 32;
inline constexpr size_t kTensorHeaderBytes = 100'000'000;
inline constexpr size_t kTensorHeaderItems = 1'000'000;
/// Models compute in float32.
inline constexpr double kMagnitude = std::numeric_limits<float>::max();

/// A gzip file may unpack to kUnpackedBytes, or to kUnpackRatio times its size if that is more.
inline constexpr uint64_t kUnpackedBytes = 500'000'000;
inline constexpr uint64_t kUnpackRatio = 200;

}  // namespace rbmkit::limits
