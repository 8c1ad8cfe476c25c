#include "compute/blas.hpp"

#include <cblas.h>

#include <mutex>

#include "compute/panels.hpp"

namespace rbmkit {
namespace {

std::mutex blas_mutex;
int blas_holds = 0;
int host_blas_threads = 1;

}  // namespace

void hold_blas_threads() {
  const std::lock_guard lock(blas_mutex);
  if (blas_holds++ > 0) return;
  host_blas_threads = openblas_get_num_threads();
  if (host_blas_threads != 1) openblas_set_num_threads(1);
}

void release_blas_threads() {
  const std::lock_guard lock(blas_mutex);
  if (--blas_holds == 0 && host_blas_threads != 1) openblas_set_num_threads(host_blas_threads);
}

void multiply_dense(const DenseView& left, size_t rows, size_t inner, const float* panel,
                    size_t width, bool accumulate, float* out) {
  // The serial build of OpenBLAS gives wrong results when two threads call it at once.
  static const bool serial = openblas_get_parallel() == OPENBLAS_SEQUENTIAL;
  std::unique_lock lock(blas_mutex, std::defer_lock);
  if (serial) lock.lock();
  const auto size = [](size_t value) { return static_cast<blasint>(value); };
  const size_t padded = (width + 15) / 16 * 16;
  // Below a million multiply-adds OpenBLAS has kernels that do not repack their arguments, which
  // on a panel is a third faster.
  constexpr size_t kBlock = 112;
  for (size_t k = 0; k < inner; k += kBlock) {
    const float* block = left.values + (left.transposed ? k * left.stride : k);
    cblas_sgemm(CblasRowMajor, left.transposed ? CblasTrans : CblasNoTrans, CblasNoTrans,
                size(rows), size(padded), size(std::min(kBlock, inner - k)), 1, block,
                size(left.stride), panel + k * kPanel, size(kPanel), accumulate || k > 0 ? 1 : 0,
                out, size(kPanel));
  }
}

}  // namespace rbmkit
