#include <future>

#include "lab.hpp"

namespace rbmkit {

TEST_SUITE_BEGIN("concurrent contexts");

TEST_CASE("contexts that share data and a model run at once, with the results they have alone") {
  const Table binary = noisy_patterns(250, 260), real = one_factor(250, 260);
  // Wide enough for each context to share its work between two threads.
  const NamedTexts options{
      {"hidden", "200"}, {"batch_size", "100"}, {"epochs", "1"}, {"validation_fraction", "0.1"}};
  const Model initial = Lab().train(binary, options).model;
  const auto job = [&](size_t index) {
    const NamedTexts own{{"estimator", kEstimators[index]}};
    const bool bits = index % 2 == 0;
    return model_to_bytes(
        Lab(2)
            .train(bits ? binary : real, options + own, nullptr, bits ? &initial : nullptr)
            .model);
  };
  std::array<std::future<std::string>, 4> running;
  for (size_t i = 0; i < running.size(); ++i) running[i] = std::async(std::launch::async, job, i);
  for (const auto& each : running) each.wait();
  for (size_t i = 0; i < running.size(); ++i) CHECK((running[i].get() == job(i)));
}

TEST_CASE("another thread cancels a run, and the context then trains again") {
  const Table data = noisy_patterns(30, 7);
  const auto cancel_during = [&](const char* estimator) {
    Lab lab;
    std::promise<void> started;
    lab.on_progress = [&, first = true](const rbm_progress&) mutable {
      if (std::exchange(first, false)) started.set_value();
      return false;
    };
    auto run = std::async(std::launch::async, [&] {
      return lab.status(data, {{"epochs", "1000000000"}, {"estimator", estimator}});
    });
    started.get_future().wait();
    lab.context.host.cancel();
    CHECK(run.get() == RBM_CANCELLED);
    CHECK(lab.status(data, {{"epochs", "2"}}) == RBM_OK);
  };
  cancel_during("cd");
  cancel_during("cd:k=1000000000");
}

TEST_SUITE_END();

}  // namespace rbmkit
