#include <doctest/doctest.h>

#include <cmath>

#include "plain.hpp"
#include "train/optimizer.hpp"

using namespace rbmkit;
using plain::Rig;
using plain::Row;
using plain::state_of;

namespace {

constexpr const char* kTypes[] = {"bernoulli", "spin", "categorical:states=3",
                                  "gaussian:learn_sigma=true", "relu:learn_sigma=true"};

/// The largest distance of `found` from the central differences of `objective`.
template <class Objective>
double distance_from_differences(Rig& rig, const std::vector<float>& found,
                                 const Objective& objective) {
  const std::vector<float> centre = rig.flat(rig.network.parameters);
  double worst = 0;
  for (size_t i = 0; i < centre.size(); ++i) {
    std::vector<float> moved = centre;
    const float above = moved[i] = centre[i] + 5e-4F;
    rig.set(moved);
    const double high = objective();
    moved[i] = centre[i] - 5e-4F;
    rig.set(moved);
    const double error = std::abs((high - objective()) / (above - moved[i]) - found[i]);
    worst = std::max(worst, std::isnan(error) ? HUGE_VAL : error);
  }
  rig.set(centre);
  return worst;
}

/// Marks variable v of row i as a gap where (i + 2 v) % 5 < 2, except in row 0.
void punch_gaps(Chains& rows) {
  const size_t variables = rows.network().visible().variables();
  for (size_t at = 0; at < rows.size() * variables; ++at) {
    rows.missing.push_back(at >= variables && (at / variables + 2 * (at % variables)) % 5 < 2);
    rows.clamped.push_back(!rows.missing.back());
  }
}

double mean_log_likelihood(const Network& network, const Chains& rows) {
  const size_t variables = network.visible().variables();
  double sum = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    std::vector<uint8_t> gaps(variables);
    if (!rows.missing.empty()) std::copy_n(&rows.missing[i * variables], variables, gaps.begin());
    sum += rows.weights[i] * plain::log_marginal(network, state_of(rows, RBM_VISIBLE, i), gaps);
  }
  return sum / rows.total_weight - plain::log_partition(network);
}

plain::Specs table_layer() {
  return {{"categorical:states=3", 1},
          {"gaussian:learn_sigma=true", 1},
          {"bernoulli", 2},
          {"relu:learn_sigma=true", 1}};
}

}  // namespace

TEST_CASE("every pairing of unit types has the statistics that finite differences give") {
  for (const std::string visible : kTypes) {
    for (const std::string hidden : kTypes) {
      CAPTURE(visible);
      CAPTURE(hidden);
      Rig rig({{visible, 3}}, {{hidden, 2}}, 0.25F);
      Chains chains = rig.draw(3);
      chains.weights = {1, 2, 0.5};
      chains.total_weight = 3.5;
      const double factors[] = {1, -1, 2};
      for (const rbm_layer given : {RBM_VISIBLE, RBM_HIDDEN}) {
        Gradient gradient(rig.engine);
        gradient.add(chains, given, -2, factors);
        CHECK(distance_from_differences(rig, rig.flat(gradient.total()), [&] {
                double sum = 0;
                for (size_t i = 0; i < 3; ++i) {
                  sum += factors[i] * chains.weights[i] *
                         plain::free_energy(rig.network, given, state_of(chains, given, i));
                }
                return 2 * sum / 3.5;
              }) < 5e-5);
      }
      // The whole gradient, wherever one layer can be listed.
      Rig small({{visible, 3}}, {{hidden, 1}}, 0.25F);
      if (std::isinf(std::min(small.network.visible().state_count(),
                              small.network.hidden().state_count())))
        continue;
      Chains rows = small.draw(2);
      Stepper stepper(small.engine, "gibbs", "exact", Key{1});
      CHECK(distance_from_differences(small, small.flat(stepper.estimate(0, rows).total()), [&] {
              return mean_log_likelihood(small.network, rows);
            }) < 5e-5);
    }
  }
}

TEST_CASE("with gaps, the exact gradient is the marginal likelihood's") {
  // The first lists hidden states for its continuous gaps; the second lists the gaps.
  for (const plain::Specs& visible : {table_layer(), plain::Specs{{"bernoulli", 5}}}) {
    Rig rig(visible, {{"bernoulli", 3}}, 0.8F);
    Chains rows = rig.draw(6);
    rows.weights[2] = 3;
    rows.total_weight = 8;
    punch_gaps(rows);
    Stepper stepper(rig.engine, "gibbs", "exact", Key{1});
    CHECK(distance_from_differences(rig, rig.flat(stepper.estimate(0, rows).total()),
                                    [&] { return mean_log_likelihood(rig.network, rows); }) < 5e-5);
  }
}

TEST_CASE("with gaps, a sampled gradient has the exact one as its mean") {
  Rig rig(table_layer(), {{"bernoulli", 3}}, 0.8F);
  Chains rows = rig.draw(6);
  punch_gaps(rows);
  const std::vector<uint8_t> clamps = rows.clamped;
  Stepper exact(rig.engine, "gibbs", "exact", Key{1});
  const std::vector<float> expected = rig.flat(exact.estimate(0, rows).total());
  Stepper sampled(rig.engine, "gibbs", "cd:k=20", Key{2});
  constexpr int kRepeats = 1000;
  std::vector<double> sums(expected.size());
  std::vector<double> squares(expected.size());
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    rows.clamped = clamps;
    const std::vector<float> found = rig.flat(sampled.estimate(repeat, rows).total());
    for (size_t i = 0; i < found.size(); ++i) {
      sums[i] += found[i] - expected[i];
      squares[i] += std::pow(found[i] - expected[i], 2);
    }
  }
  for (size_t i = 0; i < sums.size(); ++i) CHECK(std::abs(sums[i]) < 4 * std::sqrt(squares[i]));
}

TEST_CASE("the statistics of many chains are the plain sums, at any density and thread count") {
  for (const float bias : {-30.0F, -3.0F, 0.0F, 30.0F}) {
    std::vector<float> first;
    for (const size_t threads : {1, 3}) {
      CAPTURE(bias);
      Rig rig({{"bernoulli", 1030}}, {{"bernoulli", 130}}, 0.05F, threads);
      std::ranges::fill(rig.network.parameters.change_values(RBM_VISIBLE), bias);
      const Chains chains = rig.draw(1600);  // more tiles than wait for their products at once
      Gradient gradient(rig.engine);
      gradient.add(chains, RBM_VISIBLE, 1);
      const std::vector<float> found = rig.flat(gradient.total());
      if (!first.empty()) {
        CHECK(found == first);
        continue;
      }
      first = found;
      std::vector<float> visible(chains.size() * 1030);
      std::vector<float> means(chains.size() * 130);
      chains.read(RBM_VISIBLE, visible.data());
      rig.engine.conditional(chains, RBM_HIDDEN, RBM_MEAN, means.data());
      for (const size_t v : {0, 63, 64, 1023, 1024, 1029}) {
        for (const size_t h : {0, 64, 129}) {
          double sum = 0;
          for (size_t i = 0; i < chains.size(); ++i)
            sum += visible[i * 1030 + v] * means[i * 130 + h];
          // Each of 1600 float additions may round by half a unit in the last place of 1.
          CHECK(std::abs(found[v * 130 + h] - sum / 1600) < 1600 * 0x1p-25);
        }
      }
    }
  }
}

TEST_CASE("a centred update follows Melchior et al.'s equations") {
  constexpr size_t kVisible = 7;
  constexpr size_t kHidden = 65;
  constexpr double kRate = 0.1;
  for (const std::string type : {"bernoulli", "gaussian"}) {
    Rig rig({{type, kVisible}}, {{"bernoulli", kHidden}}, 0.2F);
    const Chains data = rig.draw(1);
    const Chains model = rig.draw(2);
    const std::vector<double> visible_offset{0.1, 0.9, 0.5, 0.3, 0, 1, 0.7};
    std::vector<float> means(3 * kHidden);
    rig.engine.conditional(data, RBM_HIDDEN, RBM_MEAN, means.data());
    rig.engine.conditional(model, RBM_HIDDEN, RBM_MEAN, &means[kHidden]);
    const Row states[] = {state_of(data, RBM_VISIBLE, 0), state_of(model, RBM_VISIBLE, 0),
                          state_of(model, RBM_VISIBLE, 1)};
    const double signs[] = {1, -0.5, -0.5};

    std::vector<float> expected = rig.flat(rig.network.parameters);
    float* visible_bias = &expected[kVisible * kHidden];
    float* hidden_bias = &expected[expected.size() - kHidden];
    for (size_t i = 0; i < 3; ++i) {
      for (size_t v = 0; v < kVisible; ++v) {
        const double variance = type == "gaussian" ? std::exp(2 * visible_bias[kVisible + v]) : 1;
        visible_bias[v] += kRate * signs[i] * states[i][v] / variance;
        for (size_t h = 0; h < kHidden; ++h) {
          // The first batch's means are the hidden offsets.
          const double step = kRate * signs[i] * (states[i][v] - visible_offset[v]) *
                              (means[i * kHidden + h] - means[h]);
          expected[v * kHidden + h] += step;
          visible_bias[v] -= variance * step * means[h];
          hidden_bias[h] -= step * visible_offset[v];
        }
      }
      for (size_t h = 0; h < kHidden; ++h)
        hidden_bias[h] += kRate * signs[i] * means[i * kHidden + h];
    }

    Gradient gradient(rig.engine);
    gradient.add_data(data, RBM_VISIBLE, 1, nullptr, nullptr);
    gradient.add(model, RBM_VISIBLE, -1);
    Optimizer(rig.network, {.adam = false}, visible_offset).update(gradient, kRate);
    const std::vector<float> found = rig.flat(rig.network.parameters);
    for (size_t i = 0; i < found.size(); ++i) CHECK(std::abs(found[i] - expected[i]) < 1e-5);
  }
}

TEST_CASE("Adam's first steps have the size of the rate, and momentum accumulates") {
  for (const bool adam : {true, false}) {
    Rig rig({{"bernoulli", 3}}, {{"bernoulli", 2}}, 0.2F);
    const std::vector<float> start = rig.flat(rig.network.parameters);
    Optimizer optimizer(rig.network, {.adam = adam, .momentum = 0.5F, .centering = false}, {});
    Gradient gradient(rig.engine);
    const std::vector<float> slopes(6, -3);
    for (const auto& tensor : rig.network.tensors())
      rig.network.write(gradient.total(), tensor.name, slopes.data());
    optimizer.update(gradient, 0.01F);
    optimizer.update(gradient, 0.01F);
    const std::vector<float> found = rig.flat(rig.network.parameters);
    for (size_t i = 0; i < found.size(); ++i)
      CHECK(std::abs(found[i] - start[i] - (adam ? -0.02 : -0.075)) < 1e-6);
  }
}
