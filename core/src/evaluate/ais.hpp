#pragma once

#include <vector>

#include "evaluate/rows.hpp"

namespace rbmkit {

/// The steps + 1 values of beta from 0 to 1, spaced as by Salakhutdinov & Murray (2008), whose
/// 14,500 steps are 500 up to 0.5, 4,000 up to 0.9 and 10,000 up to 1.
std::vector<float> ais_schedule(size_t steps);

/// Carries chains from betas.front() to betas.back(), with a Gibbs sweep at each value between, and
/// returns the logarithms of their importance weights. Progress is reported if `task` is given.
std::vector<double> anneal(Engine& engine, Chains& chains, std::span<const float> betas,
                           const char* task = nullptr);

/// Annealed importance sampling (Neal 2001): the logarithms of `count` unbiased estimates of Z. The
/// machines share the chains, and each gets all the values.
std::vector<double> ais(Engine& engine, size_t steps, size_t count, Key key,
                        const char* task = nullptr);

struct ReverseAis {
  /// What takes the place of log Z in the likelihood of each chosen row.
  WeightedMean log_z;
  size_t rows = 0;
};

/// Reverse AIS (Burda, Grosse & Salakhutdinov 2015) from at most `most_rows` random rows, which
/// share `chains` chains but get one each at least. Taking a row's free energy out of its estimate
/// is that paper's control variate: it is known for all rows, and carries most of their variation.
ReverseAis reverse_ais(Engine& engine, const Dataset& data, size_t steps, size_t chains,
                       size_t most_rows, Key key, const char* task = nullptr);

}  // namespace rbmkit
