#pragma once

#include <cstddef>

namespace rbmkit {

/// OpenBLAS's results change with its thread count, which is process-wide. The first hold sets it
/// to one, and the last release gives the host's value back.
void hold_blas_threads();
void release_blas_threads();

/// A C-order matrix whose rows are `stride` apart, or its transpose.
struct DenseView {
  const float* values;
  size_t stride;
  bool transposed;
};

/// out (+)= left * panel, for a `rows` x `inner` left and panels of `width` columns.
void multiply_dense(const DenseView& left, size_t rows, size_t inner, const float* panel,
                    size_t width, bool accumulate, float* out);

}  // namespace rbmkit
