// A host in C++: trains on rows in its own memory with an estimator of its own, follows progress,
// cancels, saves, loads and scores.   Usage: host_cpp MODEL_FILE
#include <iostream>
#include <rbm/plugin.hpp>
#include <rbm/rbm.hpp>

/// CD-k whose chains lengthen as training goes on and the model mixes more slowly.
class GrowingCd : public rbm::GradientEstimator {
 public:
  static constexpr auto name = "growing_cd";
  static constexpr auto summary = "CD-k, with one more step every 500 updates";

  void estimate(const rbm::Batch& batch, rbm::Step& step) override {
    auto chains = step.chains_from(batch);
    step.advance(chains, 1 + step.index() / 500);
    step.gradient().add(batch);
    step.gradient().subtract(chains);
  }
};

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: host_cpp MODEL_FILE");
  rbm::Context context;
  context.register_plugin(rbm::plugin_table<GrowingCd>());

  // Every 4 x 4 image of vertical bars. The library reads this vector in place.
  std::vector<float> bars;
  for (int row = 0; row < 16; ++row) {
    for (int pixel = 0; pixel < 16; ++pixel) bars.push_back((row >> pixel % 4) & 1);
  }
  const rbm::Data data = context.view(bars.data(), 16, 16);
  const rbm::Options options = {{"hidden", "8"}, {"estimator", "growing_cd"}, {"log_entries", "3"}};

  // cancel() may also come from another thread or a signal handler.
  context.on_progress([&](const rbm_progress&) { context.cancel(); });
  try {
    context.train(data, options);
  } catch (const rbm::Error& error) {
    if (error.status() != RBM_CANCELLED) throw;
    std::cout << "cancelled the first run\n";
  }

  context.on_progress([](const rbm_progress& progress) {
    if (progress.entry) std::cout << progress.entry << '\n';
  });
  context.save(context.train(data, options).model, argv[1]);

  const rbm::Model model = context.load(argv[1]);
  std::cout << "free energy of the first row: " << context.score(model, data).values()[0] << '\n'
            << "log-likelihood: " << context.evaluate(model, data).number("log_likelihood") << '\n';
} catch (const std::exception& error) {
  std::cerr << "host_cpp: " << error.what() << '\n';
  return 1;
}
