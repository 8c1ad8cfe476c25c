#pragma once

#ifdef __SSE__
#include <xmmintrin.h>
#endif

namespace rbmkit {

/// Treats numbers below 1e-38 as zero while it lives. The moments of a weight that gets no gradient
/// decay into that range, where x86 arithmetic is about a hundred times slower.
class FlushDenormals {
#ifdef __SSE__
 public:
  FlushDenormals() { _mm_setcsr(saved_ | kFlushInputsAndResults); }
  ~FlushDenormals() { _mm_setcsr(saved_); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
  static constexpr unsigned kFlushInputsAndResults = 0x8040;
  unsigned saved_ = _mm_getcsr();
#endif
};

}  // namespace rbmkit
