// Part of kernels.cpp: passes over float arrays, and the update of the weights.

template <class Function>
HWY_INLINE void map_with(const float* in, size_t count, float* out, Function function) {
  const auto apply = [&](const float* from, float* to) HWY_ATTR {
    const Vec x = hn::LoadU(kF, from);
    hn::StoreU(hn::IfThenElse(hn::IsNaN(x), x, function(x)), kF, to);
  };
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) apply(in + i, out + i);
  if (i == count) return;
  float rest[kLanes] = {};
  std::copy_n(in + i, count - i, rest);
  apply(rest, rest);
  std::copy_n(rest, count - i, out + i);
}

void map(int32_t function, const float* in, size_t count, float* out) {
  if (function == RBM_MAP_EXP) {
    map_with(in, count, out, [](Vec x) HWY_ATTR {
      const Vec inside = exp_bounded(hn::Min(hn::Max(x, splat(-87)), splat(88.5F)));
      return hn::IfThenElse(hn::Gt(x, splat(88.5F)), splat(HUGE_VALF),
                            hn::IfThenZeroElse(hn::Lt(x, splat(-87)), inside));
    });
  } else if (function == RBM_MAP_LOG) {
    map_with(in, count, out, [](Vec x) HWY_ATTR {
      const Vec outside = hn::IfThenElse(hn::Eq(x, splat(0)), splat(-HUGE_VALF), splat(NAN));
      const Vec inside = hn::IfThenElse(hn::IsInf(x), x, hn::Log(kF, x));
      return hn::IfThenElse(hn::Gt(x, splat(0)), inside, outside);
    });
  } else if (function == RBM_MAP_SIGMOID) {
    map_with(in, count, out, [](Vec x) HWY_ATTR { return sigmoid(x); });
  } else {
    map_with(in, count, out, [](Vec x) HWY_ATTR {
      return hn::Add(hn::Max(x, splat(0)), hn::Log1p(kF, exp_minus_abs(x)));
    });
  }
}

bool all_finite(const float* values, size_t count) {
  // A float's magnitude orders as its bits do, with infinity and NaN on top.
  auto largest = hn::Zero(kI);
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    largest = hn::Max(largest, hn::BitCast(kI, hn::Abs(hn::LoadU(kF, values + i))));
  }
  return hn::AllTrue(kI, hn::Lt(largest, hn::Set(kI, 0x7F800000))) &&
         std::all_of(values + i, values + count, [](float value) { return std::isfinite(value); });
}

void combine(float a, const float* x, float b, const float* y, size_t count, float* out) {
  [[maybe_unused]] const FlushDenormals flush;
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const Vec scaled = hn::Mul(splat(b), hn::LoadU(kF, y + i));
    hn::StoreU(hn::MulAdd(splat(a), hn::LoadU(kF, x + i), scaled), kF, out + i);
  }
  for (; i < count; ++i) out[i] = a * x[i] + b * y[i];
}

/// A kLanes x kLanes block: 4 x 4 transposes within 128 bits, stored 128 bits at a time or, for the
/// longest vectors, after a transpose of those pieces.
HWY_INLINE void transpose_block(const float* in, float* out) {
#if HWY_TARGET == HWY_SCALAR
  *out = *in;
#else
  const hn::Repartition<uint64_t, Floats> pairs;
  Vec columns[kLanes];  // 128-bit piece k of columns[4 g + j]: column 4 k + j of rows 4 g to 4 g +
                        // 3
#pragma GCC unroll 4
  for (size_t g = 0; g < kLanes; g += 4) {
    const auto row = [&](size_t r) HWY_ATTR { return hn::Load(kF, in + (g + r) * kPanel); };
    const auto a = hn::BitCast(pairs, hn::InterleaveLower(kF, row(0), row(1)));
    const auto b = hn::BitCast(pairs, hn::InterleaveLower(kF, row(2), row(3)));
    const auto c = hn::BitCast(pairs, hn::InterleaveUpper(kF, row(0), row(1)));
    const auto d = hn::BitCast(pairs, hn::InterleaveUpper(kF, row(2), row(3)));
    columns[g] = hn::BitCast(kF, hn::InterleaveLower(pairs, a, b));
    columns[g + 1] = hn::BitCast(kF, hn::InterleaveUpper(pairs, a, b));
    columns[g + 2] = hn::BitCast(kF, hn::InterleaveLower(pairs, c, d));
    columns[g + 3] = hn::BitCast(kF, hn::InterleaveUpper(pairs, c, d));
  }
#pragma GCC unroll 4
  for (size_t j = 0; j < 4; ++j) {
    const auto store = [&](size_t k, Vec v)
                           HWY_ATTR { hn::Store(v, kF, out + (4 * k + j) * kPanel); };
#if HWY_TARGET <= HWY_AVX3
    const __m512 low01 = _mm512_shuffle_f32x4(columns[j].raw, columns[4 + j].raw, 0x44);
    const __m512 low23 = _mm512_shuffle_f32x4(columns[8 + j].raw, columns[12 + j].raw, 0x44);
    const __m512 high01 = _mm512_shuffle_f32x4(columns[j].raw, columns[4 + j].raw, 0xEE);
    const __m512 high23 = _mm512_shuffle_f32x4(columns[8 + j].raw, columns[12 + j].raw, 0xEE);
    store(0, Vec{_mm512_shuffle_f32x4(low01, low23, 0x88)});
    store(1, Vec{_mm512_shuffle_f32x4(low01, low23, 0xDD)});
    store(2, Vec{_mm512_shuffle_f32x4(high01, high23, 0x88)});
    store(3, Vec{_mm512_shuffle_f32x4(high01, high23, 0xDD)});
#elif HWY_TARGET == HWY_AVX2
    store(0, hn::ConcatLowerLower(kF, columns[4 + j], columns[j]));
    store(1, hn::ConcatUpperUpper(kF, columns[4 + j], columns[j]));
#else
    store(0, columns[j]);
#endif
  }
#endif
}

void transpose(const float* in, size_t rows, size_t columns, float* out) {
  const size_t whole_rows = rows - rows % kLanes;
  const size_t whole_columns = columns - columns % kLanes;
  for (size_t r = 0; r < whole_rows; r += kLanes) {
    for (size_t c = 0; c < whole_columns; c += kLanes) {
      transpose_block(in + r * kPanel + c, out + c * kPanel + r);
    }
  }
  for (size_t r = 0; r < rows; ++r) {
    for (size_t c = r < whole_rows ? whole_columns : 0; c < columns; ++c) {
      out[c * kPanel + r] = in[r * kPanel + c];
    }
  }
}

/// To float accuracy after one Newton step, and several times faster than a root and a division.
HWY_INLINE Vec reciprocal_root(Vec x) {
#if HWY_TARGET <= HWY_SSE4
  const Vec guess = hn::ApproximateReciprocalSqrt(x);
  return hn::Mul(guess, hn::NegMulAdd(hn::Mul(x, guess), hn::Mul(guess, splat(0.5F)), splat(1.5F)));
#else
  return hn::Div(splat(1), hn::Sqrt(x));
#endif
}

template <int kMoments, bool kCentered>
void update_with(const WeightUpdate& update) {
  const WeightUpdate u = update;  // a copy that the stores cannot alias
  const bool decayed = u.l1 != 0 || u.l2 != 0;
  for (size_t i = 0; i < u.rows; ++i) {
    Vec row_correction = hn::Zero(kF);
    for (size_t c = 0, at = i * kPanel; c < u.width; c += kLanes, at += kLanes) {
      const Vec weight = hn::Load(kF, u.weights + at);
      Vec g = hn::Load(kF, u.gradient + at);
      if constexpr (kCentered) {
        g = hn::NegMulAdd(splat(u.row_offset[i]), hn::Load(kF, u.column_linear + c), g);
        g = hn::NegMulAdd(splat(u.row_linear[i]), hn::Load(kF, u.column_offset + c), g);
      }
      if (decayed) {
        const Vec pull =
            hn::IfThenZeroElse(hn::Eq(weight, splat(0)), hn::CopySign(splat(u.l1), weight));
        g = hn::Sub(g, hn::MulAdd(splat(u.l2), weight, pull));
      }
      Vec direction = g;
      if constexpr (kMoments > 0) {
        const Vec fresh = kMoments == 2 ? hn::Mul(g, splat(1 - u.first_decay)) : g;
        direction = hn::MulAdd(splat(u.first_decay), hn::Load(kF, u.first_moment + at), fresh);
        hn::Store(direction, kF, u.first_moment + at);
      }
      if constexpr (kMoments == 2) {
        const Vec fresh = hn::Mul(hn::Mul(g, g), splat(1 - u.second_decay));
        const Vec second =
            hn::MulAdd(splat(u.second_decay), hn::Load(kF, u.second_moment + at), fresh);
        hn::Store(second, kF, u.second_moment + at);
        direction =
            hn::Mul(direction, reciprocal_root(hn::Add(second, splat(u.epsilon * u.epsilon))));
      }
      const Vec step = hn::Mul(direction, splat(u.rate));
      hn::Store(hn::Add(weight, step), kF, u.weights + at);
      if constexpr (kCentered) {
        row_correction = hn::MulAdd(step, hn::Load(kF, u.column_offset + c), row_correction);
        const Vec so_far = hn::Load(kF, u.column_correction + c);
        hn::Store(hn::MulAdd(step, splat(u.row_offset[i]), so_far), kF, u.column_correction + c);
      }
    }
    if constexpr (kCentered) u.row_correction[i] = sum_of(row_correction);
  }
}

void update_weights(const WeightUpdate& update) {
  [[maybe_unused]] const FlushDenormals flush;
  const bool centered = update.row_offset != nullptr;
  if (update.second_moment) {
    (centered ? update_with<2, true> : update_with<2, false>)(update);
  } else if (update.first_moment) {
    (centered ? update_with<1, true> : update_with<1, false>)(update);
  } else {
    (centered ? update_with<0, true> : update_with<0, false>)(update);
  }
}
